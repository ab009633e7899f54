#include "varlake/hudi/archive_file.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <array>

#include "varlake/parquet/reader.h"
#include "varlake/util/binary_column.h"

namespace varlake::hudi {
namespace {

enum Column : uint8_t { kTime, kCompletionTime, kAction, kMetadata, kPlan, kVersion };

constexpr int32_t kRecordVersion = 1;
constexpr size_t kRowGroupBytes = size_t{64} << 20;

const std::shared_ptr<arrow::Schema>& FileSchema() {
  static const auto schema = arrow::schema({
      arrow::field("instantTime", arrow::utf8()),
      arrow::field("completionTime", arrow::utf8()),
      arrow::field("action", arrow::utf8()),
      arrow::field("metadata", arrow::binary()),
      arrow::field("plan", arrow::binary()),
      arrow::field("version", arrow::int32(), /*nullable=*/false),
  });
  return schema;
}

Result<std::vector<ArchivedInstant>> ToInstants(const arrow::RecordBatch& batch,
                                                std::span<const ColumnUse> uses) {
  std::vector<BinaryColumn> columns;
  for (const ColumnUse& use : uses) {
    const auto column = batch.GetColumnByName(use.column[0]);
    if (column == nullptr) return Status::Invalid("the column ", use.column[0], " is missing");
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), BinaryColumn::Make(column));
  }
  std::vector<ArchivedInstant> instants;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const auto text = [&](size_t column) {
      const bool is_there = column < columns.size() && !columns[column].IsNull(row);
      return is_there ? std::string(columns[column][row]) : std::string();
    };
    // A commit from before an upgrade may have no completion time.
    const std::string completion = text(kCompletionTime);
    const auto instant = Instant::FromFileName(fmt::format(
        "{}_{}.{}", text(kTime), completion.empty() ? text(kTime) : completion, text(kAction)));
    if (instant) instants.push_back({*instant, text(kMetadata), text(kPlan)});
  }
  return instants;
}

Result<std::shared_ptr<arrow::RecordBatch>> ToBatch(std::span<const ArchivedInstant> instants) {
  std::array<arrow::BinaryBuilder, kVersion> builders;
  arrow::Int32Builder versions;
  for (const auto& [instant, metadata, plan] : instants) {
    const std::array<std::string_view, kVersion> values = {
        instant.time, instant.completion_time, ToString(instant.action), metadata, plan};
    for (size_t i = 0; i < values.size(); ++i) {
      ARROW_RETURN_NOT_OK(values[i].empty() ? builders[i].AppendNull()
                                            : builders[i].Append(values[i]));
    }
    ARROW_RETURN_NOT_OK(versions.Append(kRecordVersion));
  }
  arrow::ArrayVector columns;
  for (int i = 0; i < kVersion; ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, builders[i].Finish());
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), bytes->View(FileSchema()->field(i)->type()));
  }
  ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), versions.Finish());
  return arrow::RecordBatch::Make(FileSchema(), std::ssize(instants), std::move(columns));
}

}  // namespace

Status ReadArchiveFile(const FileRange& file, ArchiveContent content,
                       const std::function<Status(std::span<ArchivedInstant>)>& visit) {
  std::vector<ColumnUse> uses;
  for (int i = 0; i <= kAction + static_cast<int>(content); ++i) {
    uses.push_back({.column = {FileSchema()->field(i)->name()}});
  }
  ARROW_ASSIGN_OR_RAISE(const ParquetFile parquet,
                        OpenParquet(file, std::make_shared<ReadMeter>()));
  for (const RowGroupPtr& row_group : parquet.row_groups) {
    ARROW_ASSIGN_OR_RAISE(
        const auto reader,
        WithContext(row_group->Read(uses, row_group->BatchRows(uses)), file.path));
    for (const auto& next : *reader) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, WithContext(next, file.path));
      ARROW_ASSIGN_OR_RAISE(auto instants, WithContext(ToInstants(*batch, uses), file.path));
      ARROW_RETURN_NOT_OK(visit(instants));
    }
  }
  return Status::OK();
}

Result<std::unique_ptr<ArchiveFileWriter>> ArchiveFileWriter::Create(Storage& storage,
                                                                     const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(auto plan, PlanParquetFile(FileSchema(), {}));
  ARROW_ASSIGN_OR_RAISE(auto file, storage.Create(path));
  return std::make_unique<ArchiveFileWriter>(std::move(plan), std::move(file));
}

ArchiveFileWriter::ArchiveFileWriter(std::unique_ptr<PlannedFile> plan,
                                     std::shared_ptr<arrow::io::OutputStream> file)
    : plan_(std::move(plan)), file_(std::move(file)), writer_(plan_->NewWriter(file_)) {}

Status ArchiveFileWriter::Append(std::span<const ArchivedInstant> instants) {
  if (row_group_ == nullptr) row_group_ = plan_->NewEncoder();
  ARROW_ASSIGN_OR_RAISE(const auto batch, ToBatch(instants));
  ARROW_RETURN_NOT_OK(row_group_->Append(*batch));
  for (const ArchivedInstant& instant : instants) {
    row_group_bytes_ += instant.metadata.size() + instant.plan.size();
  }
  return row_group_bytes_ >= kRowGroupBytes ? EndRowGroup() : Status::OK();
}

Status ArchiveFileWriter::EndRowGroup() {
  if (row_group_ == nullptr) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto encoded, std::exchange(row_group_, nullptr)->Finish());
  row_group_bytes_ = 0;
  return writer_->Append(*encoded);
}

Result<int64_t> ArchiveFileWriter::Finish() {
  ARROW_RETURN_NOT_OK(EndRowGroup());
  ARROW_RETURN_NOT_OK(writer_->Finish());
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->Tell());
  ARROW_RETURN_NOT_OK(file_->Close());
  return size;
}

}  // namespace varlake::hudi
