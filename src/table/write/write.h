#pragma once

#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/ingest/documents.h"
#include "varlake/table.h"
#include "varlake/util/error.h"

namespace varlake {

class Coordinator;
class Resumption;
struct WriteInput;

/// As much of a write's input as goes into one commit.
struct InputPart {
  ReadLimit limit;
  /// Null unless the write resumes.
  Resumption* resumption = nullptr;
  /// No document came before. If none comes at all, the write still creates or overwrites.
  bool is_first = true;
  /// Null unless other processes have the rows.
  Coordinator* coordinator = nullptr;
};

Result<WriteSummary> WritePart(const hudi::TableLocation& table, const WriteInput& input,
                               const InputPart& part);

/// Write(), for a table on any storage.
Result<WriteSummary> WriteTable(const hudi::TableLocation& table,
                                const std::vector<std::string>& inputs,
                                const WriteOptions& options);

/// Delete(), likewise.
Result<WriteSummary> DeleteFromTable(const hudi::TableLocation& table, const std::string& where,
                                     const WriteOptions& options);

}  // namespace varlake
