#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "varlake/table/write/routing.h"

namespace varlake {

/// The edits, by slice, that delete the current rows for which `where` is true.
Result<std::vector<SliceEdit>> EditsToDelete(const std::shared_ptr<const Snapshot>& table,
                                             std::string_view where, const Resources& resources);

Result<int64_t> CountRows(const std::shared_ptr<const Snapshot>& table, const Resources& resources);

}  // namespace varlake
