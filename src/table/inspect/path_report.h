#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/shredding/infer.h"
#include "varlake/table/inspect/leaf_columns.h"
#include "varlake/table/inspect/path_tree.h"

namespace varlake {

/// What is known of a source beside its values.
struct PathContext {
  /// By place: inference, run on a sample of each Variant.
  std::map<std::string, LayoutSampler> inference;
  /// The layouts that are not left to inference.
  Layouts forced;
  LeafColumns leaves;
  /// False for JSON, whose columns are those that a write would make.
  bool is_stored = true;
};

/// The rows that Paths() gives.
Result<std::shared_ptr<arrow::RecordBatch>> ReportPaths(const PathNode& root,
                                                        const PathContext& context);

}  // namespace varlake
