#include "varlake/table/hudi_sinks.h"

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <optional>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/log_writer.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/util/binary_column.h"

namespace varlake {
namespace {

using ArrayResult = Result<std::shared_ptr<arrow::Array>>;

ArrayResult Constant(std::string_view value, const std::shared_ptr<arrow::Array>& zeros) {
  BinaryColumnBuilder builder;
  builder.Append(value);
  ARROW_ASSIGN_OR_RAISE(const auto dictionary, builder.Finish(arrow::utf8()));
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), arrow::utf8()),
                                                  zeros, dictionary);
}

ArrayResult SequenceNumbers(std::string_view instant, int32_t task, int64_t first, int64_t count) {
  const std::string prefix = fmt::format("{}_{}_", instant, task);
  BinaryColumnBuilder numbers;
  numbers.bytes().Reserve(count * (prefix.size() + 8));
  for (int64_t row = first; row < first + count; ++row) {
    const fmt::format_int digits(row);
    numbers.bytes().Append(prefix);
    numbers.Append({digits.data(), digits.size()});
  }
  return numbers.Finish(arrow::utf8());
}

class HudiSink : public FileSink {
 public:
  /// `name_in_rows` is the value of _hoodie_file_name.
  HudiSink(const CommitTarget& target, hudi::WriteStat stat, std::string name_in_rows)
      : target_(target), stat_(std::move(stat)), name_in_rows_(std::move(name_in_rows)) {}

  Status Create(const std::string& name) {
    stat_.path = JoinPath(stat_.partition, name);
    return target_.transaction->CreateFile(stat_.partition, name).Value(&file_);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Complete(std::shared_ptr<arrow::RecordBatch> rows,
                                                       int32_t row_group,
                                                       int64_t first_row) const override {
    const std::string& instant = target_.transaction->instant_time();
    const int64_t count = rows->num_rows();
    ByteBuffer zero_bytes;
    zero_bytes.AppendZeros(count * sizeof(int32_t));
    const auto zeros = std::make_shared<arrow::Int32Array>(count, zero_bytes.Finish());
    const bool has_key = rows->column_name(0) == hudi::kRecordKeyColumn;

    arrow::ArrayVector columns(hudi::kMetaColumns.size());
    ARROW_ASSIGN_OR_RAISE(columns[0], Constant(instant, zeros));
    ARROW_ASSIGN_OR_RAISE(columns[1], SequenceNumbers(instant, row_group, first_row, count));
    // Hudi generates keys of the same form as sequence numbers.
    columns[2] = has_key ? rows->column(0) : columns[1];
    ARROW_ASSIGN_OR_RAISE(columns[3], Constant(stat_.partition, zeros));
    ARROW_ASSIGN_OR_RAISE(columns[4], Constant(name_in_rows_, zeros));
    columns.insert(columns.end(), rows->columns().begin() + (has_key ? 1 : 0),
                   rows->columns().end());

    arrow::FieldVector fields = target_.schema->fields();
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = fields[i]->WithType(columns[i]->type());
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(columns));
  }

 protected:
  Status Close() {
    ARROW_ASSIGN_OR_RAISE(stat_.file_size, file_->Tell());
    ARROW_RETURN_NOT_OK(file_->Close());
    stat_.num_writes = stat_.num_inserts + stat_.num_updates;
    target_.transaction->AddStat(stat_);
    return Status::OK();
  }

  const CommitTarget& target_;
  hudi::WriteStat stat_;
  std::shared_ptr<arrow::io::OutputStream> file_;

 private:
  const std::string name_in_rows_;
};

class BaseFileSink : public HudiSink {
 public:
  using HudiSink::HudiSink;

  Status Append(const std::shared_ptr<const FilePlan>& plan, const EncodedRowGroup& row_group,
                int64_t rows) override {
    if (!writer_) writer_.emplace(plan, file_);
    stat_.num_inserts += rows;
    return writer_->Append(row_group);
  }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(writer_->Finish());
    return Close();
  }

 private:
  std::optional<ParquetWriter> writer_;
};

class LogFileSink : public HudiSink {
 public:
  LogFileSink(const CommitTarget& target, const hudi::FileSlice& slice,
              std::span<const hudi::DeletedKey> deletes)
      : HudiSink(target,
                 {.partition = slice.partition,
                  .file_id = slice.file_id,
                  .previous_commit = target.transaction->instant_time(),
                  .num_deletes = std::ssize(deletes),
                  .log = hudi::WriteStat::Log{}},
                 slice.file_id),
        deletes_(deletes) {}

  Status Append(const std::shared_ptr<const FilePlan>& plan, const EncodedRowGroup& row_group,
                int64_t rows) override {
    if (rows == 0) return Status::OK();
    stat_.num_updates += rows;
    ARROW_ASSIGN_OR_RAISE(const auto block, arrow::io::BufferOutputStream::Create());
    ParquetWriter writer(plan, block);
    ARROW_RETURN_NOT_OK(writer.Append(row_group));
    ARROW_RETURN_NOT_OK(writer.Finish());
    ARROW_ASSIGN_OR_RAISE(const auto content, block->Finish());
    return hudi::AppendParquetBlock(*file_, Header(), {&content, 1});
  }

  Status Finish() override {
    if (!deletes_.empty()) {
      ARROW_RETURN_NOT_OK(hudi::AppendDeleteBlock(*file_, Header(), stat_.partition, deletes_));
    }
    return Close();
  }

 private:
  hudi::BlockHeader Header() const {
    return {.instant_time = target_.transaction->instant_time(), .schema = target_.avro_schema};
  }

  std::span<const hudi::DeletedKey> deletes_;
};

}  // namespace

Result<std::unique_ptr<FileSink>> OpenBaseFile(const CommitTarget& target,
                                               const std::string& partition) {
  const hudi::BaseFileName name{.file_id = hudi::NewFileId(),
                                .instant_time = target.transaction->instant_time()};
  auto sink = std::make_unique<BaseFileSink>(
      target, hudi::WriteStat{.partition = partition, .file_id = name.file_id}, name.ToString());
  ARROW_RETURN_NOT_OK(sink->Create(name.ToString()));
  return sink;
}

Result<std::unique_ptr<FileSink>> OpenLogFile(const CommitTarget& target,
                                              const hudi::FileSlice& slice,
                                              std::span<const hudi::DeletedKey> deletes) {
  const hudi::LogFileName name{.file_id = slice.file_id,
                               .instant_time = target.transaction->instant_time()};
  auto sink = std::make_unique<LogFileSink>(target, slice, deletes);
  ARROW_RETURN_NOT_OK(sink->Create(name.ToString()));
  return sink;
}

}  // namespace varlake
