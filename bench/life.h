#pragma once

#include <span>
#include <string>

#include "jobs.h"

// Jobs on tables that the driver has prepared, and whose answers it checks. Wall times are named
// after their table's folder.

namespace varlake::bench {

using Paths = std::span<const std::string>;

/// Takes a table and an input in turn, and writes each input once.
arrow::Result<Samples> Writes(const Setting& setting, Paths tables_and_inputs);

/// Holds the whole result in memory, as rivals do.
arrow::Result<Samples> Scans(const Setting& setting, const std::string& select,
                             const std::string& where, Paths tables);

/// Up to where a scan knows its schema and files.
arrow::Result<Samples> Opens(const Setting& setting, Paths tables);

/// The bytes that a scan of whole rows reads, and the table's total.
arrow::Result<Samples> BytesRead(const Setting& setting, const std::string& table,
                                 const std::string& where);

}  // namespace varlake::bench
