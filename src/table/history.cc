#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/table_builder.h>

#include <array>
#include <optional>

#include "varlake/changes.h"
#include "varlake/table/time_travel.h"

namespace varlake {
namespace {

constexpr std::array kTextColumns = {"instant", "completed", "action", "state", "operation"};
constexpr std::array kCountColumns = {"inserted", "updated", "deleted", "files", "bytes"};

std::shared_ptr<arrow::Schema> HistorySchema() {
  arrow::FieldVector fields;
  for (const char* name : kTextColumns) fields.push_back(arrow::field(name, arrow::utf8()));
  for (const char* name : kCountColumns) fields.push_back(arrow::field(name, arrow::int64()));
  fields.push_back(arrow::field("archived", arrow::boolean()));
  return arrow::schema(fields);
}

/// In the order of kCountColumns.
Result<std::array<int64_t, kCountColumns.size()>> CountsOf(const hudi::CommitMetadata& commit) {
  std::array<int64_t, kCountColumns.size()> counts{};
  // A table service counts the rows that it moved, which it did not change.
  const int64_t changes = commit.is_table_service() ? 0 : 1;
  for (const hudi::WriteStat& stat : commit.stats) {
    const int64_t start = std::max<int64_t>(stat.log ? stat.log->offset : 0, 0);
    const std::array<int64_t, kCountColumns.size()> more = {
        stat.num_inserts * changes, stat.num_updates * changes, stat.num_deletes * changes, 1,
        std::max(stat.file_size, start) - start};
    for (size_t i = 0; i < counts.size(); ++i) {
      if (__builtin_add_overflow(counts[i], more[i], &counts[i])) {
        return Status::Invalid("its counts overflow");
      }
    }
  }
  return counts;
}

Status AppendInstant(const hudi::Timeline& timeline, const hudi::Instant& instant,
                     arrow::RecordBatchBuilder& rows) {
  const bool has_counts = instant.is_write() && instant.is_completed();
  hudi::CommitMetadata commit;
  if (has_counts) {
    ARROW_ASSIGN_OR_RAISE(commit, timeline.ReadCommit(instant));
  }
  const std::array<std::string_view, kTextColumns.size()> texts = {
      instant.time, instant.completion_time, ToString(instant.action), ToString(instant.state),
      commit.operation};
  int column = 0;
  for (const std::string_view text : texts) {
    auto* builder = rows.GetFieldAs<arrow::StringBuilder>(column++);
    ARROW_RETURN_NOT_OK(text.empty() ? builder->AppendNull() : builder->Append(text));
  }
  ARROW_ASSIGN_OR_RAISE(const auto counts, WithContext(CountsOf(commit), timeline.PathOf(instant)));
  for (const int64_t count : counts) {
    auto* builder = rows.GetFieldAs<arrow::Int64Builder>(column++);
    ARROW_RETURN_NOT_OK(has_counts ? builder->Append(count) : builder->AppendNull());
  }
  return rows.GetFieldAs<arrow::BooleanBuilder>(column)->Append(timeline.IsArchived(instant));
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> History(const std::string& table) {
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline active, OpenTimeline(table));
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, active.WithArchive());
  ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::RecordBatchBuilder::Make(
                                             HistorySchema(), arrow::default_memory_pool()));
  for (const hudi::Instant& instant : timeline.instants()) {
    ARROW_RETURN_NOT_OK(AppendInstant(timeline, instant, *rows));
  }
  return rows->Flush();
}

}  // namespace varlake
