#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "varlake/table/files/row_chunk.h"
#include "varlake/table/spread/tasks.h"

namespace varlake {

/// Deals a routed write's files into tasks of about equal work. A slice goes to one task, and so do
/// the new rows of a partition unless they are work for several.
class TaskPlan {
 public:
  /// Only the sizes of `chunks` count. The arguments must outlive the plan.
  TaskPlan(const Snapshot& table, const Routing& routing, std::span<const RowChunk> chunks,
           int64_t file_bytes, int slots);

  /// With their destinations and numbers.
  std::vector<WriteTask>& tasks() { return tasks_; }

  /// The route of the next part of the input, which has so many chunks.
  std::string RouteOfNext(size_t chunk_count);

 private:
  /// A destination's rows go in their order to `task_count` tasks from `first_task`.
  struct Share {
    int64_t bytes = 0;
    int64_t bytes_routed = 0;
    int32_t first_task = 0;
    int64_t task_count = 1;
  };

  int64_t WorkOf(size_t destination) const;
  void Assign(size_t destination, WriteTask& task) const;

  const Snapshot& table_;
  const Routing& routing_;
  std::span<const RowChunk> chunks_left_;
  std::span<const int32_t> rows_left_;
  std::vector<Share> shares_;
  std::vector<WriteTask> tasks_;
};

/// The work for one task, in staged bytes: enough for a full file, or else a slot's share, but not
/// so little that files are tiny.
int64_t WorkPerTask(int64_t all_work, int64_t file_bytes, int slots);

/// The work of reading and writing all of a slice.
int64_t WorkToRewrite(const hudi::FileSlice& slice);

}  // namespace varlake
