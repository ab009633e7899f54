#pragma once

#include <memory>

#include "varlake/inspect.h"
#include "varlake/table/inspect/commit_record.h"
#include "varlake/table/snapshot.h"

namespace varlake {

/// Reads every row of the snapshot's files, replaced ones too: validates each Variant, looks for
/// keys that are there twice, and compares the current rows with the options' input. Fills in the
/// report's counts.
Status CheckRows(const std::shared_ptr<const Snapshot>& table, const CommitRecord& record,
                 const VerifyOptions& options, Findings& findings, VerifyReport& report);

}  // namespace varlake
