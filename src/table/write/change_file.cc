#include "varlake/table/write/change_file.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <optional>

#include "varlake/hudi/avro_encoder.h"
#include "varlake/hudi/cdc.h"
#include "varlake/hudi/log_writer.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

/// Pairs old and new rows by key. Only keys are held in memory.
class ChangeWriter {
 public:
  ChangeWriter(const ChangeLog& log, size_t destination, hudi::AvroBlockWriter& out)
      : log_(log), destination_(destination), out_(out) {}

  Status Write(std::span<const RowChunk> old_rows) {
    if (!old_rows.empty()) ARROW_RETURN_NOT_OK(IndexNewRows());
    for (const RowChunk& chunk : old_rows) {
      ARROW_ASSIGN_OR_RAISE(const auto rows, chunk.load());
      ARROW_RETURN_NOT_OK(AddUpdatesAndDeletes(*rows));
    }
    return log_.new_rows->Visit(destination_, [&](const AvroSpool::Record& record) {
      const std::optional<uint32_t> id = keys_.Find(record.key);
      if (id && is_update_[*id]) return Status::OK();
      return Add({.operation = "i", .key = record.key, .after = record.datum});
    });
  }

 private:
  Status IndexNewRows() {
    return log_.new_rows->Visit(destination_, [&](const AvroSpool::Record& record) {
      if (keys_.Intern(record.key) < images_.size()) return Status::OK();
      images_.push_back(record.extent);
      is_update_.push_back(false);
      return Status::OK();
    });
  }

  Status AddUpdatesAndDeletes(const arrow::RecordBatch& rows) {
    ARROW_ASSIGN_OR_RAISE(const auto encoder, hudi::AvroRowEncoder::Make(*log_.image_type, rows));
    ARROW_ASSIGN_OR_RAISE(
        const BinaryColumn keys,
        BinaryColumn::Make(rows.GetColumnByName(std::string(hudi::kRecordKeyColumn))));
    hudi::AvroWriter before;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      before.Clear();
      if (log_.mode != hudi::CdcMode::kOpKeyOnly) ARROW_RETURN_NOT_OK(encoder.Encode(row, before));
      hudi::CdcRecord record{.operation = "d", .key = keys[row], .before = before.view()};
      std::shared_ptr<arrow::Buffer> after;
      // Of several stored rows with one key, one is updated and the others go.
      if (const std::optional<uint32_t> id = keys_.Find(record.key); id && !is_update_[*id]) {
        is_update_[*id] = true;
        record.operation = "u";
        if (log_.mode == hudi::CdcMode::kDataBeforeAfter) {
          ARROW_ASSIGN_OR_RAISE(after, log_.new_rows->Read(images_[*id]));
          record.after = std::string_view(*after);
        }
      }
      ARROW_RETURN_NOT_OK(Add(record));
    }
    return Status::OK();
  }

  Status Add(hudi::CdcRecord record) {
    record.instant_time = log_.transaction->instant_time();
    datum_.Clear();
    hudi::EncodeCdcRecord(log_.mode, record, datum_);
    return out_.Add(datum_.view());
  }

  const ChangeLog& log_;
  const size_t destination_;
  hudi::AvroBlockWriter& out_;
  StringInterner keys_;
  /// By the number of a new row's key.
  std::vector<SpillFile::Extent> images_;
  std::vector<bool> is_update_;
  hudi::AvroWriter datum_;
};

}  // namespace

Status WriteChangeFile(const ChangeLog& log, std::span<const RowChunk> old_rows, size_t destination,
                       hudi::WriteStat& stat) {
  const std::string& instant = log.transaction->instant_time();
  const std::string name = hudi::CdcFileName(stat.file_id, instant);
  ARROW_ASSIGN_OR_RAISE(const std::string schema, hudi::CdcSchema(log.mode, log.avro_schema));
  ARROW_ASSIGN_OR_RAISE(const auto file, log.transaction->CreateFile(stat.partition, name));
  hudi::AvroBlockWriter blocks(*file, hudi::BlockType::kCdc,
                               {.instant_time = instant, .schema = schema});
  ARROW_RETURN_NOT_OK(ChangeWriter(log, destination, blocks).Write(old_rows));
  ARROW_RETURN_NOT_OK(blocks.Flush());
  ARROW_ASSIGN_OR_RAISE(stat.cdc_files[JoinPath(stat.partition, name)], file->Tell());
  return file->Close();
}

}  // namespace varlake
