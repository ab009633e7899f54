#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// Gives some rows when asked, on any thread and any number of times.
using Piece = std::function<Result<std::shared_ptr<arrow::RecordBatch>>()>;

/// Rows that wait to be written, with Variants unshredded. Never empty.
struct RowChunk {
  /// All of its rows count as equally large.
  int64_t row_bytes() const { return 1 + bytes / rows; }

  int64_t rows = 0;
  /// About what they take in memory.
  int64_t bytes = 0;
  /// Whether loading them costs next to nothing.
  bool in_memory = false;
  /// Whether it costs too much for a sample. Never for the first chunk.
  bool is_costly = false;
  Piece load;
  /// Shared by neighbours that are cheap to load only whole and in order, as a stored row group's
  /// batches are. It gives their first rows, which stand in for all of them in a sample.
  std::shared_ptr<const Piece> head;
};

}  // namespace varlake
