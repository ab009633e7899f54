#pragma once

#include <memory>

#include "varlake/table/snapshot.h"
#include "varlake/table/write/row_source.h"

namespace varlake {

/// Gives each field that a change event left out as unchanged the value that its key had before:
/// in the latest earlier event that has one, or in the table. Only the last event of a key needs
/// that. Where there is no such value, it warns.
///
/// `source` is over `staged`. `table` has the types of the source, and the caller holds its lock.
Status FillUnchangedValues(StagedInput& staged, const RowSource& source,
                           const std::shared_ptr<const Snapshot>& table,
                           const WriteOptions& options);

}  // namespace varlake
