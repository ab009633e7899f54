#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/table.h"
#include "varlake/table/files/file_sink.h"
#include "varlake/table/files/row_plan.h"

namespace varlake {

/// A look-up by key reads the key column of one row group.
inline constexpr int64_t kMostRowGroupRows = 200'000;

/// As staged.
int64_t UsualRowGroupBytes(const Resources& resources);

/// What was settled beforehand for a destination that shares a file.
struct HeadStart {
  /// The same for all in that file.
  Layouts layouts;
  /// If set, it takes the place of the file's own.
  std::function<Result<std::unique_ptr<RowEncoder>>()> encoder;
};

struct Distribution {
  std::vector<RowChunk> chunks;
  /// An index into `destinations`, or kNowhere.
  std::vector<int32_t> destination_of_row;
  std::vector<DestinationLimits> destinations;
  /// Starts another file of a destination. Called from several threads at once.
  std::function<Result<std::unique_ptr<FileSink>>(size_t destination)> open;
  /// Of the files, and so of what FileSink::Complete() gives.
  std::shared_ptr<arrow::Schema> schema;
  /// The other Variants get a layout from a sample of each file's own rows.
  Layouts forced_layouts;
  /// By destination.
  std::map<size_t, HeadStart> head_starts;
  ExpectedReads reads;
  Resources resources;
  std::function<void(const Progress&)> on_progress;
};

/// The layouts of a file, from a sample that is spread over its pieces. Neighbours that are the
/// same piece are loaded once, and weigh as many. `all_rows` is searched for a pinned path that
/// the sample lacks.
Result<Layouts> ChooseLayouts(const arrow::Schema& schema, const Layouts& forced,
                              const std::vector<const Piece*>& pieces,
                              const std::vector<const Piece*>& all_rows = {}, int threads = 1);

/// Writes rows to their files, on all threads and with only a few files open at a time.
Status Distribute(Distribution distribution);

}  // namespace varlake
