#include "varlake/table/spread/tasks.h"

#include <arrow/record_batch.h>

#include <cstring>

#include "varlake/util/bytes.h"

namespace varlake {
namespace {

constexpr std::string_view kReport = "report";
constexpr std::string_view kResult = "result";

void PutEdit(const SliceEdit& edit, MessageWriter& out) {
  out.Long(std::ssize(edit.superseded));
  for (int64_t last = 0; const int64_t position : edit.superseded) {
    out.Long(position - std::exchange(last, position));
  }
  out.Long(std::ssize(edit.deletes));
  for (const hudi::DeletedKey& deleted : edit.deletes) out.Bytes(deleted.key);
  out.Long(edit.updates);
  out.Long(edit.inserts);
  out.Boolean(edit.spares_a_double);
}

SliceEdit TakeEdit(MessageReader& in) {
  SliceEdit edit;
  edit.superseded.resize(in.Count());
  for (uint64_t last = 0; int64_t& position : edit.superseded) {
    position = static_cast<int64_t>(last += in.Long());
  }
  edit.deletes.resize(in.Count());
  for (hudi::DeletedKey& deleted : edit.deletes) deleted.key = in.Text();
  edit.updates = in.Long();
  edit.inserts = in.Long();
  edit.spares_a_double = in.Boolean();
  return edit;
}

}  // namespace

Result<std::string> PartReport::Encode() const {
  MessageWriter out(kReport);
  out.Long(std::ssize(chunks));
  for (const Chunk& chunk : chunks) {
    out.Long(chunk.staged_bytes);
    ARROW_RETURN_NOT_OK(out.Batch(*chunk.path_values));
  }
  out.Long(text_bytes);
  out.Long(std::ssize(seen));
  static_assert(std::is_trivially_copyable_v<SeenKinds>);
  for (const SeenKinds& kinds : seen) out.Raw(BytesOf(kinds));
  out.Texts(warnings);
  return out.Finish();
}

Result<PartReport> PartReport::Decode(std::string_view message) {
  MessageReader in(message);
  PartReport report;
  report.chunks.resize(in.Expect(kReport).Count());
  for (Chunk& chunk : report.chunks) {
    chunk.staged_bytes = in.Long();
    ARROW_ASSIGN_OR_RAISE(chunk.path_values, in.Batch());
  }
  report.text_bytes = in.Long();
  report.seen.resize(in.Count());
  for (SeenKinds& kinds : report.seen) {
    const std::string_view bytes = in.Take(sizeof(kinds));
    if (in.ok()) std::memcpy(&kinds, bytes.data(), sizeof(kinds));
  }
  report.warnings = in.Texts();
  ARROW_RETURN_NOT_OK(in.Finish());
  return report;
}

void RouteRun::Put(MessageWriter& out) const {
  out.Long(rows);
  out.Long(task);
  out.Long(destination);
}

Result<std::string> WriteTask::Encode() const {
  MessageWriter out(kKind);
  out.Bytes(instant);
  out.Long(number);
  out.Bytes(avro_schema);
  ARROW_ASSIGN_OR_RAISE(const auto no_rows, arrow::RecordBatch::MakeEmpty(schema));
  ARROW_RETURN_NOT_OK(out.Batch(*no_rows));
  out.Texts(partitions);
  out.Slices(slices);
  for (const SliceEdit& edit : edits) PutEdit(edit, out);
  for (const int32_t destination : destinations) out.Long(destination);
  return out.Finish();
}

Result<WriteTask> WriteTask::Decode(MessageReader& in) {
  WriteTask task{.instant = in.Expect(kKind).Text(), .number = in.Long(), .avro_schema = in.Text()};
  ARROW_ASSIGN_OR_RAISE(const auto no_rows, in.Batch());
  task.schema = no_rows->schema();
  task.partitions = in.Texts();
  task.slices = in.Slices();
  task.edits.resize(task.slices.size());
  for (SliceEdit& edit : task.edits) edit = TakeEdit(in);
  task.destinations.resize(task.partitions.size() + task.slices.size());
  for (int32_t& destination : task.destinations) destination = in.Int();
  ARROW_RETURN_NOT_OK(in.Finish());
  return task;
}

std::string CompactionTask::Encode() const {
  MessageWriter out(kKind);
  out.Bytes(instant);
  out.Slices(slices);
  return out.Finish();
}

Result<CompactionTask> CompactionTask::Decode(MessageReader& in) {
  CompactionTask task{.instant = in.Expect(kKind).Text(), .slices = in.Slices()};
  ARROW_RETURN_NOT_OK(in.Finish());
  return task;
}

Result<std::string> TaskResult::Encode() const {
  MessageWriter out(kResult);
  out.Bytes(attempt);
  ARROW_ASSIGN_OR_RAISE(const std::string content,
                        hudi::SerializeCommitMetadata(files, hudi::Action::kDeltaCommit));
  out.Bytes(content);
  return out.Finish();
}

Result<TaskResult> TaskResult::Decode(std::string_view message) {
  MessageReader in(message);
  TaskResult result{.attempt = in.Expect(kResult).Text()};
  const std::string_view content = in.Bytes();
  ARROW_RETURN_NOT_OK(in.Finish());
  ARROW_ASSIGN_OR_RAISE(result.files, hudi::ParseCommitMetadata(content));
  return result;
}

std::string NameOfPart(int64_t part) { return "partition " + std::to_string(part); }

}  // namespace varlake
