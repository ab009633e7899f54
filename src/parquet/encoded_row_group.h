#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/parquet/column_encoder.h"

namespace varlake {

class ParkedColumn;
struct FilePlan;

struct EncodedRowGroup final : EncodedRows {
  /// Of `columns`.
  std::shared_ptr<const FilePlan> plan;
  int64_t rows = 0;
  /// By leaf, without the parked ones.
  std::vector<EncodedChunk> columns;
  /// By index into `columns`.
  std::map<int, std::string> bloom_filters;
  /// Null, or further leaves, which come after the first `before_parked` of `columns`.
  std::shared_ptr<const ParkedColumn> parked;
  int before_parked = 0;
};

}  // namespace varlake
