#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/table_config.h"

// A partition is named by its folder relative to the base path: "" in an unpartitioned table.

namespace varlake::hudi {

inline constexpr std::string_view kPartitionMetadataFile = ".hoodie_partition_metadata";

/// Hive's escaping, as Hudi applies it: `a/b` gives `a%2Fb`, "" gives `__HIVE_DEFAULT_PARTITION__`.
std::string EscapePartitionValue(std::string_view value);

/// The partition of a row, given the text of its partition fields ("" for null). Fails where the
/// table's settings would let a value lead out of the table or into `.hoodie`.
Result<std::string> PartitionPath(const TableConfig& config, std::span<const std::string> values);

/// Whether a relative path stays among the table's data: no empty, `.`, `..` or `.hoodie` step.
bool IsDataPath(std::string_view relative);

struct PartitionListing {
  std::string partition;
  std::vector<FileEntry> files;
};

/// Every folder that holds partition metadata, with its files, sorted by name.
Result<std::vector<PartitionListing>> ListPartitions(const TableLocation& table);

/// Creates the folder and its metadata, unless they exist.
Status CreatePartition(const TableLocation& table, std::string_view partition,
                       std::string_view instant_time);

}  // namespace varlake::hudi
