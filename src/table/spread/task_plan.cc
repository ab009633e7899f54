#include "varlake/table/spread/task_plan.h"

#include <algorithm>

#include "varlake/table/files/row_plan.h"
#include "varlake/table/upkeep/rewriting.h"
#include "varlake/table/write/commit_files.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

/// About how many times their size on disk rows take when staged.
constexpr int64_t kGrowth = 4;
/// Making a file at all costs about as much as encoding this.
constexpr int64_t kWorkPerFile = int64_t{64} << 10;

}  // namespace

int64_t WorkPerTask(int64_t all_work, int64_t file_bytes, int slots) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  file_bytes = std::min(file_bytes, kHuge);
  return std::clamp(all_work / slots + 1, file_bytes / 4, file_bytes * kGrowth);
}

int64_t WorkToRewrite(const hudi::FileSlice& slice) {
  return kWorkPerFile + kGrowth * (BaseBytes(slice) + LogBytes(slice));
}

TaskPlan::TaskPlan(const Snapshot& table, const Routing& routing, std::span<const RowChunk> chunks,
                   int64_t file_bytes, int slots)
    : table_(table),
      routing_(routing),
      chunks_left_(chunks),
      rows_left_(routing.destination_of_row),
      shares_(routing.DestinationOfSlice(table.slices.size())) {
  VisitStretches(chunks, rows_left_, [&](const RowChunk& chunk, std::span<const int32_t> rows) {
    shares_[rows[0]].bytes += std::ssize(rows) * chunk.row_bytes();
  });
  int64_t all_work = 0;
  for (size_t i = 0; i < shares_.size(); ++i) all_work += WorkOf(i);
  const int64_t most = WorkPerTask(all_work, file_bytes, slots);

  int64_t room = 0;
  for (size_t i = 0; i < shares_.size(); ++i) {
    const int64_t work = WorkOf(i);
    if (work == 0) continue;
    Share& share = shares_[i];
    if (i < routing.partitions.size()) share.task_count = 1 + (share.bytes - 1) / most;
    const bool joins_last = share.task_count == 1 && work <= room;
    share.first_task = static_cast<int32_t>(tasks_.size()) - (joins_last ? 1 : 0);
    tasks_.resize(share.first_task + share.task_count);
    for (size_t task = share.first_task; task < tasks_.size(); ++task) {
      tasks_[task].number = static_cast<int64_t>(task);
      Assign(i, tasks_[task]);
    }
    room = (joins_last ? room : most) - work;
  }
}

int64_t TaskPlan::WorkOf(size_t destination) const {
  const int64_t bytes = shares_[destination].bytes;
  if (destination < routing_.partitions.size()) return bytes == 0 ? 0 : bytes + kWorkPerFile;
  const size_t slice = destination - routing_.partitions.size();
  if (!routing_.edits[slice].changes_rows()) return 0;
  const bool gets_log = GetsLog(table_, routing_.edits[slice]);
  return bytes + (gets_log ? kWorkPerFile : WorkToRewrite(table_.slices[slice]));
}

void TaskPlan::Assign(size_t destination, WriteTask& task) const {
  task.destinations.push_back(static_cast<int32_t>(destination));
  if (destination < routing_.partitions.size()) {
    task.partitions.push_back(routing_.partitions[destination]);
    return;
  }
  task.slices.push_back(table_.slices[destination - routing_.partitions.size()]);
  task.edits.push_back(routing_.edits[destination - routing_.partitions.size()]);
}

std::string TaskPlan::RouteOfNext(size_t chunk_count) {
  MessageWriter out(RouteRun::kKind);
  RouteRun run;
  for (const RowChunk& chunk : chunks_left_.first(chunk_count)) {
    const int64_t row_bytes = chunk.row_bytes();
    for (const int32_t destination : rows_left_.first(chunk.rows)) {
      int32_t task = kNowhere;
      if (destination != kNowhere) {
        Share& share = shares_[destination];
        task = share.first_task +
               static_cast<int32_t>(Int128{share.bytes_routed} * share.task_count / share.bytes);
        share.bytes_routed += row_bytes;
      }
      if (task != run.task || destination != run.destination) {
        if (run.rows != 0) run.Put(out);
        run = {.task = task, .destination = destination};
      }
      ++run.rows;
    }
    rows_left_ = rows_left_.subspan(chunk.rows);
  }
  chunks_left_ = chunks_left_.subspan(chunk_count);
  if (run.rows != 0) run.Put(out);
  return out.Finish();
}

}  // namespace varlake
