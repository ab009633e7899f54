#pragma once

#include "varlake/table/snapshot.h"
#include "varlake/table/table_spec.h"

// Tables that another engine created. Their properties and schema stand in for remembered options.

namespace varlake {

/// Without `document_schema`, which follows the table.
TableSpec ForeignSpec(const Snapshot& table);

/// Refuses, by name, a table whose record keys or partitions would not be spelled as Java does.
Status CheckKeysAreJavas(const Snapshot& table, const TableSpec& spec);

}  // namespace varlake
