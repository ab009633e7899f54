#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/util/error.h"

// Spark, DuckDB and pyarrow keep a dataset's partition columns only in folder names, as in
// `day=2024-11-21/`.

namespace varlake {

/// By column. Nothing stands for NULL.
using FolderValues = std::map<std::string, std::optional<std::string>>;

/// Adds the value that a folder's name gives, if it gives one.
void AddFolderValue(std::string_view folder_name, FolderValues& values);

/// The columns of all the files' folders that `stored` lacks: bigint where every value is an
/// integer in its usual spelling, and else string.
arrow::FieldVector FolderColumns(const std::vector<FolderValues>& files,
                                 const arrow::Schema& stored);

/// A file's rows with those columns added, for reading and for skipping.
Result<std::vector<RowGroupPtr>> WithFolderColumns(std::vector<RowGroupPtr> row_groups,
                                                   const arrow::FieldVector& columns,
                                                   const FolderValues& values);

}  // namespace varlake
