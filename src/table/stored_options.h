#pragma once

#include <optional>

#include "varlake/hudi/table_location.h"
#include "varlake/shredding/layout.h"
#include "varlake/table.h"

// The file in which a table remembers those options that hoodie.properties has no place for.

namespace varlake {

Status SaveOptions(const hudi::TableLocation& table, const WriteOptions& options);

/// Nothing for a table that another engine created.
Result<std::optional<WriteOptions>> LoadOptions(const hudi::TableLocation& table);

/// The layouts that are forced in one run, whose own entries beat the table's `remembered` ones.
Result<Layouts> LayoutsOfRun(const std::vector<std::string>& shredding,
                             const WriteOptions& remembered, const arrow::Schema& schema);

}  // namespace varlake
