#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "varlake/hudi/file_slice.h"
#include "varlake/table/read/batch_stream.h"
#include "varlake/table/snapshot.h"

namespace varlake {

/// What the commits of one change feed share.
struct ChangeSource {
  /// Has the schema of the images, a timeline with the archive, and no slices.
  Snapshot table;
  std::map<hudi::FileGroupId, hudi::FileGroup> file_groups;
  /// See ChangeSchema().
  std::shared_ptr<arrow::Schema> schema;
  /// For one task.
  int64_t memory_budget = 0;
};

/// The tasks whose batches, in order, are the changes of one commit. `source` must outlive them.
///
/// Each file group that the commit touched is compared with what it was just before, so nothing
/// depends on CDC logging. A change file that has both images only saves that work.
Result<std::vector<BatchStream::Task>> CommitChangeTasks(const ChangeSource& source,
                                                         const hudi::Instant& commit);

}  // namespace varlake
