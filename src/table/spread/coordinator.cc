#include "varlake/table/spread/coordinator.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <tuple>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/spread/task_plan.h"
#include "varlake/table/spread/worker.h"
#include "varlake/table/write/file_sizing.h"
#include "varlake/table/write/write.h"
#include "varlake/table/write/write_input.h"
#include "varlake/table/writer_turn.h"

namespace varlake {

Result<WriteSummary> Coordinator::Write(const std::string& table, const std::string& no_rows,
                                        const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  ARROW_ASSIGN_OR_RAISE(const WriteInput input, OpenPart(location, no_rows, "the rows", options));
  return WritePart(location, input, {.coordinator = this});
}

Status Coordinator::Gather(const WriteTarget& target, StagedInput& staged) {
  constexpr size_t kMostWarnings = 100;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto message, workers_.reports());
    if (!message) break;
    ARROW_ASSIGN_OR_RAISE(PartReport report, PartReport::Decode(*message));
    if (report.seen.size() != staged.seen.size()) {
      return Status::Invalid(target.location.base_path, " was created meanwhile; write again");
    }
    for (size_t i = 0; i < report.seen.size(); ++i) {
      report.seen[i].MoveToInput(part_names_.size());
      staged.seen[i].Merge(report.seen[i]);
    }
    part_names_.push_back(NameOfPart(std::ssize(part_names_)));
    chunks_of_part_.push_back(report.chunks.size());
    for (const auto& [staged_bytes, values] : report.chunks) {
      StagedChunk& chunk = staged.chunks.emplace_back();
      ARROW_ASSIGN_OR_RAISE(chunk.path_values, staged.value_store.Put(*values));
      chunk.num_rows = values->num_rows();
      chunk.first_row = std::exchange(staged.num_rows, staged.num_rows + chunk.num_rows);
      bytes_of_chunk_.push_back(staged_bytes);
    }
    staged.text_bytes += report.text_bytes;
    for (const std::string& warning : report.warnings) {
      if (staged.warnings.size() == kMostWarnings) break;
      if (std::ranges::count(staged.warnings, warning) == 0) staged.warnings.push_back(warning);
    }
  }
  if (staged.num_rows == 0 || target.options.operation == WriteOperation::kDelete) {
    return Status::OK();
  }
  for (size_t i = 0; i < staged.seen.size(); ++i) {
    auto warning = staged.seen[i].Warning(target.spec.columns[i]);
    if (warning) staged.warnings.push_back(*std::move(warning));
  }
  return Status::OK();
}

Status Coordinator::WriteFiles(const WriteTarget& target, const std::string& avro_schema,
                               TableChange& change, hudi::Transaction& transaction) const {
  const Snapshot& table = *target.table;
  const int64_t file_bytes = target.options.file_bytes.value_or(kDefaultFileBytes);
  for (size_t i = 0; i < change.chunks.size(); ++i) change.chunks[i].bytes = bytes_of_chunk_[i];
  if (target.options.operation != WriteOperation::kOverwrite) {
    FileSizer sizer(change.chunks, static_cast<FileFormat>(table.config().base_format),
                    hudi::WithMetaColumns(*change.schema), target.forced_layouts, file_bytes,
                    change.routing);
    sizer.AssumeNoCompression();
    ARROW_RETURN_NOT_OK(sizer.FillSmallFiles(table, change.routing));
  }
  TaskPlan plan(table, change.routing, change.chunks, file_bytes, workers_.slots);
  std::vector<std::string> routes;
  // A delete writes no row.
  for (size_t part = 0; part < chunks_of_part_.size() && !change.chunks.empty(); ++part) {
    routes.push_back(plan.RouteOfNext(chunks_of_part_[part]));
  }
  std::vector<std::string> tasks;
  for (WriteTask& task : plan.tasks()) {
    task.instant = transaction.instant_time();
    task.schema = change.schema;
    task.avro_schema = avro_schema;
    ARROW_ASSIGN_OR_RAISE(tasks.emplace_back(), std::exchange(task, {}).Encode());
  }
  return Run(table, routes, tasks, transaction);
}

Status Coordinator::CompactSlices(const Snapshot& table,
                                  std::span<const hudi::FileSlice* const> slices,
                                  hudi::Transaction& transaction) const {
  int64_t all_work = 0;
  for (const hudi::FileSlice* slice : slices) all_work += WorkToRewrite(*slice);
  // However tasks are cut, the files are the same.
  const int64_t most =
      std::min(all_work / workers_.slots, WorkPerTask(all_work, kDefaultFileBytes, workers_.slots));
  std::vector<std::string> tasks;
  CompactionTask task{.instant = transaction.instant_time()};
  int64_t work = 0;
  for (const hudi::FileSlice* slice : slices) {
    task.slices.push_back(*slice);
    work += WorkToRewrite(*slice);
    if (work < most - most / 8 && slice != slices.back()) continue;
    tasks.push_back(task.Encode());
    task.slices.clear();
    work = 0;
  }
  return Run(table, {}, tasks, transaction);
}

Status Coordinator::Run(const Snapshot& table, const std::vector<std::string>& routes,
                        const std::vector<std::string>& tasks,
                        hudi::Transaction& transaction) const {
  if (tasks.empty()) return Status::OK();
  const hudi::TableLocation& location = table.timeline.table();
  const auto run = [&] {
    ARROW_ASSIGN_OR_RAISE(const auto results, workers_.run(routes, tasks));
    if (results.size() != tasks.size()) {
      return Status::Invalid("the workers gave ", results.size(), " results for ", tasks.size(),
                             " tasks");
    }
    std::map<std::string, hudi::CommitMetadata> parts;
    for (const std::string& message : results) {
      ARROW_ASSIGN_OR_RAISE(TaskResult result, TaskResult::Decode(message));
      parts[AttemptsPath(location, result.attempt)] = std::move(result.files);
    }
    return transaction.Adopt(parts);
  };
  const Status status = run();
  // An attempt that lost may still be writing. What it leaves goes the next time.
  std::ignore = location.storage->RemoveTree(AttemptsPath(location));
  return status;
}

}  // namespace varlake
