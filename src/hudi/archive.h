#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/instant.h"
#include "varlake/hudi/table_config.h"
#include "varlake/hudi/table_location.h"

// The history of timeline layout 2: completed instants in Parquet files, which a manifest lists
// and which merge level by level.

namespace varlake::hudi {

struct ArchivedInstant {
  Instant instant;
  /// What its completed file held: for a write, see ParseCommitMetadata().
  std::string metadata;
  /// What its requested file held, if that was a plan.
  std::string plan;
};

/// Each includes those before it.
enum class ArchiveContent : uint8_t { kTimesOnly, kMetadata, kPlans };

/// The archived instants that completed at or after `since`, each once, by requested time. Layout 1
/// gives none. An instant can be both here and still on the active timeline, so load that first:
/// then none is missed.
Result<std::vector<ArchivedInstant>> ReadArchive(const TableLocation& table,
                                                 const TableConfig& config, ArchiveContent content,
                                                 std::string_view since = "");

/// Adds those instants that the history lacks, in one step. The caller keeps other writers out.
Status AppendToArchive(const TableLocation& table, const TableConfig& config,
                       std::span<const ArchivedInstant> instants);

}  // namespace varlake::hudi
