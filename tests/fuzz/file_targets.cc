#include <arrow/record_batch.h>

#include "fuzz/fuzz.h"
#include "varlake/parquet/reader.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/vortex/reader.h"

namespace varlake::fuzz {
namespace {

/// A few bytes may soundly stand for any number of rows.
constexpr int64_t kMostRows = 500;

Status ReadUse(const RowGroup& rows, const ColumnUse& use, bool is_variant) {
  rows.RangeOf(use);
  const int64_t batch_rows = std::min(rows.BatchRows({&use, 1}), kMostRows);
  ARROW_ASSIGN_OR_RAISE(const auto reader, rows.ReadEncoded({&use, 1}, batch_rows));
  ARROW_ASSIGN_OR_RAISE(const StoredBatch batch, reader->Next());
  arrow::ArrayVector columns = batch.flat->columns();
  for (const EncodedColumn& column : batch.encoded) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), column.values->Flatten());
  }
  for (const auto& column : columns) {
    Require(column->Validate());
    // It visits every offset and index, where the sanitizer can see that.
    ARROW_RETURN_NOT_OK(column->ValidateFull());
    if (is_variant) ARROW_RETURN_NOT_OK(ToJson(*column));
  }
  return Status::OK();
}

Status ReadFirstRows(const Result<ColumnarFile>& file) {
  ARROW_RETURN_NOT_OK(file.status());
  if (file->row_groups.empty() || file->row_groups[0]->num_rows() == 0) return Status::OK();
  const RowGroup& rows = *file->row_groups[0];
  for (const auto& field : file->schema->fields()) {
    ARROW_UNUSED(ReadUse(rows, {{field->name()}}, IsVariant(*field)));
    if (IsVariant(*field)) ARROW_UNUSED(ReadUse(rows, {{field->name()}, {"a"}}, false));
  }
  return Status::OK();
}

FileRange AsRange(std::string_view bytes) {
  return {LocalStorage(), AsFile(bytes), 0, std::ssize(bytes)};
}

}  // namespace

Status FuzzVortex(std::string_view bytes) {
  return ReadFirstRows(OpenVortex(AsRange(bytes), std::make_shared<ReadMeter>()));
}

Status FuzzParquet(std::string_view bytes) {
  return ReadFirstRows(OpenParquet(AsRange(bytes), std::make_shared<ReadMeter>()));
}

}  // namespace varlake::fuzz
