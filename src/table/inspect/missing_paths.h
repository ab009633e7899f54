#pragma once

#include <span>
#include <string>
#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/table/read/scan_source.h"

namespace varlake {

/// A warning for each Variant path among the uses that no stored row has, with the nearest that one
/// has. `meter` is the source's; a path that it has seen as a column costs nothing more.
///
/// Others are sought until their first value. The search is given up in silence if it grows much
/// larger than the scan was, or fails.
std::vector<std::string> WarnOfMissingPaths(const ScanSource& source, const ReadMeter& meter,
                                            std::span<const ColumnUse> uses);

/// The same for expressions that an operation other than a scan applies to a table.
std::vector<std::string> WarnOfMissingPaths(const std::shared_ptr<const Snapshot>& table,
                                            std::span<const ExpressionPtr> expressions);

}  // namespace varlake
