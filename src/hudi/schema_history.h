#pragma once

#include "varlake/hudi/table_location.h"

namespace varlake::hudi {

/// Under schema-on-read, Hudi matches columns by id. Matching them by name gives the same rows only
/// if no column was renamed, or dropped and added again; other histories are refused.
Status CheckSchemaHistory(const TableLocation& table);

}  // namespace varlake::hudi
