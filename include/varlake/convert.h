#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/table.h"

namespace varlake {

struct ConvertOptions {
  DocumentOptions documents;
  Resources resources;
};

struct ConvertSummary {
  int64_t rows = 0;
  /// Whatever could not be stored exactly as it was given.
  std::vector<std::string> warnings;
};

/// \brief Convert between JSON Lines, Parquet and Vortex, by the extensions `.parquet`, `.vortex`,
/// `.jsonl`, `.ndjson` and `.json`.
///
/// The output is replaced in one step, and only on success. A file whose one column is a Variant
/// becomes bare documents; any other becomes an object a row.
VARLAKE_EXPORT arrow::Result<ConvertSummary> Convert(const std::string& input,
                                                     const std::string& output,
                                                     const ConvertOptions& options = {});

}  // namespace varlake
