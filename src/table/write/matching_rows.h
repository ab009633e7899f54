#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "varlake/table/write/routing.h"

namespace varlake {

/// The edits that delete the current rows for which `where` is true. If asked for, each row leaves
/// a tombstone with its own ordering value.
Result<Routing> RouteDeletes(const std::shared_ptr<const Snapshot>& table, std::string_view where,
                             bool leaves_tombstones, const Resources& resources);

Result<int64_t> CountRows(const std::shared_ptr<const Snapshot>& table, const Resources& resources);

}  // namespace varlake
