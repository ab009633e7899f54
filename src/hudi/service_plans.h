#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "varlake/hudi/file_slice.h"
#include "varlake/hudi/properties.h"

// What the requested file of a compaction or a clustering holds.

namespace varlake::hudi {

Result<std::string> SerializeCompactionPlan(const std::vector<const FileSlice*>& slices,
                                            const Properties& extra);

/// Each group's slices are of one partition, and are sorted together.
Result<std::string> SerializeClusteringPlan(
    const TableLocation& table, const std::vector<std::vector<const FileSlice*>>& groups,
    std::string_view sort_by, const Properties& extra);

/// Partition and file id of the file groups that pending compactions and log compactions name.
Result<std::set<std::pair<std::string, std::string>>> GroupsInPendingCompactions(
    const Timeline& timeline);

/// A file's address as plans have it: absolute, and with a scheme.
std::string UriInPlan(const TableLocation& table, std::string_view partition,
                      std::string_view name);

}  // namespace varlake::hudi
