#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/changes.h"
#include "varlake/table/spread/split.h"

namespace varlake {

/// A scan as parts that other processes read.
struct SplitPlan {
  /// A split for each file slice of one snapshot, or for each plain file. Heeds the options that
  /// ScanSource::Open() does.
  static Result<SplitPlan> OfScan(const std::vector<std::string>& sources,
                                  const ScanOptions& options);

  /// A split for each commit, or under `latest_state` for each slice that the commits touched.
  static Result<SplitPlan> OfChanges(const std::string& table, const ChangesOptions& options);

  /// With Hudi's meta columns, if it is a table's.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<Split> splits;
};

}  // namespace varlake
