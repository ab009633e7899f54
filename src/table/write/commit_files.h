#pragma once

#include <string>

#include "varlake/hudi/transaction.h"
#include "varlake/table/write/write_commit.h"

namespace varlake {

/// Whether an edit goes into a log. Any other that changes rows gives its slice a new base file.
bool GetsLog(const Snapshot& table, const SliceEdit& edit);

/// Writes a change's base files, logs and change files. New keys may be sent into small file
/// groups, which then shows in the change's edits; its rows are used up. `avro_schema` is the
/// change's.
Status WriteCommitFiles(const WriteTarget& target, const std::string& avro_schema,
                        TableChange& change, hudi::Transaction& transaction);

}  // namespace varlake
