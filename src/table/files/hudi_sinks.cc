#include "varlake/table/files/hudi_sinks.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/log_writer.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/storage/buffer_list.h"
#include "varlake/table/files/commit_sink.h"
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

ArrayResult SequenceNumbers(std::string_view instant, int64_t task, int64_t first, int64_t count) {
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

class BaseFileSink : public CommitSink {
 public:
  using CommitSink::CommitSink;

  FileFormat format() const override { return static_cast<FileFormat>(target_.base_format); }

  Status Append(const PlannedFile& plan, const EncodedRows& row_group, int64_t rows) override {
    if (!writer_) writer_ = plan.NewWriter(file_);
    stat_.num_inserts += rows;
    return writer_->Append(row_group);
  }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(writer_->Finish());
    return Close();
  }

 private:
  std::unique_ptr<FileWriter> writer_;
};

std::string LogName(const CommitTarget& target, const hudi::FileSlice& slice) {
  return hudi::LogFileName{.file_id = slice.file_id,
                           .instant_time = target.transaction->instant_time()}
      .ToString();
}

hudi::WriteStat StatOfLog(const CommitTarget& target, const hudi::FileSlice& slice) {
  hudi::WriteStat stat{.partition = slice.partition,
                       .file_id = slice.file_id,
                       .previous_commit = target.transaction->instant_time(),
                       .log = hudi::WriteStat::Log{}};
  if (!target.logs_changes) return stat;
  hudi::WriteStat::Log& log = *stat.log;
  // Java's change feed replays the log over the slice that the stat names.
  stat.previous_commit = slice.base_instant_time;
  if (slice.base_file) log.base_file = slice.base_file->name;
  for (const hudi::DataFile& file : slice.log_files) log.log_files.push_back(file.name);
  log.log_files.push_back(LogName(target, slice));
  return stat;
}

class LogFileSink : public CommitSink {
 public:
  LogFileSink(const CommitTarget& target, const hudi::FileSlice& slice,
              std::span<const hudi::DeletedKey> deletes)
      : CommitSink(target, StatOfLog(target, slice), slice.file_id), deletes_(deletes) {
    stat_.num_deletes = std::ssize(deletes);
  }

  FileFormat format() const override { return FileFormat::kParquet; }

  Status AppendAvro(AvroSpool& rows, size_t destination) {
    hudi::AvroBlockWriter blocks(*file_, hudi::BlockType::kAvroData, Header());
    ARROW_RETURN_NOT_OK(rows.Visit(destination, [&](const AvroSpool::Record& record) {
      ++stat_.num_updates;
      return blocks.Add(record.datum);
    }));
    return blocks.Flush();
  }

  Status Append(const PlannedFile& plan, const EncodedRows& row_group, int64_t rows) override {
    if (rows == 0) return Status::OK();
    stat_.num_updates += rows;
    const auto block = std::make_shared<BufferList>();
    const auto writer = plan.NewWriter(block);
    ARROW_RETURN_NOT_OK(writer->Append(row_group));
    ARROW_RETURN_NOT_OK(writer->Finish());
    return hudi::AppendParquetBlock(*file_, Header(), block->buffers());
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

Result<std::shared_ptr<arrow::RecordBatch>> AddMetaColumns(const arrow::RecordBatch& rows,
                                                           const arrow::Schema& schema,
                                                           const RowOrigin& origin) {
  const int64_t count = rows.num_rows();
  ByteBuffer zero_bytes;
  zero_bytes.AppendZeros(count * sizeof(int32_t));
  const auto zeros = std::make_shared<arrow::Int32Array>(count, zero_bytes.Finish());

  arrow::ArrayVector columns(hudi::kMetaColumns.size());
  int next = 0;
  if (rows.column_name(0) == hudi::kCommitTimeColumn) {
    columns[0] = rows.column(next++);
    columns[1] = rows.column(next++);
  } else {
    ARROW_ASSIGN_OR_RAISE(columns[0], Constant(origin.instant, zeros));
    ARROW_ASSIGN_OR_RAISE(columns[1],
                          SequenceNumbers(origin.instant, origin.task, origin.first_row, count));
  }
  // Hudi generates keys of the same form as sequence numbers.
  columns[2] = rows.column_name(next) == hudi::kRecordKeyColumn ? rows.column(next++) : columns[1];
  ARROW_ASSIGN_OR_RAISE(columns[3], Constant(origin.partition, zeros));
  ARROW_ASSIGN_OR_RAISE(columns[4], Constant(origin.file_name, zeros));
  columns.insert(columns.end(), rows.columns().begin() + next, rows.columns().end());

  arrow::FieldVector fields = schema.fields();
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = fields[i]->WithType(columns[i]->type());
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(columns));
}

Result<std::unique_ptr<FileSink>> OpenBaseFile(const CommitTarget& target,
                                               const std::string& partition) {
  const hudi::BaseFileName name{.file_id = hudi::NewFileId(),
                                .instant_time = target.transaction->instant_time(),
                                .format = target.base_format};
  auto sink = std::make_unique<BaseFileSink>(
      target, hudi::WriteStat{.partition = partition, .file_id = name.file_id}, name.ToString());
  ARROW_RETURN_NOT_OK(sink->Create(name.ToString()));
  return sink;
}

Status AnnounceLogs(const CommitTarget& target, std::span<const hudi::FileSlice> slices,
                    std::span<const size_t> logged) {
  std::multimap<std::string, std::string> names;
  for (const size_t i : logged) names.emplace(slices[i].partition, LogName(target, slices[i]));
  return target.transaction->Announce(names);
}

Result<std::unique_ptr<FileSink>> OpenLogFile(const CommitTarget& target,
                                              const hudi::FileSlice& slice,
                                              std::span<const hudi::DeletedKey> deletes) {
  auto sink = std::make_unique<LogFileSink>(target, slice, deletes);
  ARROW_RETURN_NOT_OK(sink->Create(LogName(target, slice)));
  return sink;
}

Status WriteAvroLog(const CommitTarget& target, const hudi::FileSlice& slice, AvroSpool& rows,
                    size_t destination, std::span<const hudi::DeletedKey> deletes) {
  LogFileSink sink(target, slice, deletes);
  ARROW_RETURN_NOT_OK(sink.Create(LogName(target, slice)));
  ARROW_RETURN_NOT_OK(sink.AppendAvro(rows, destination));
  return sink.Finish();
}

}  // namespace varlake
