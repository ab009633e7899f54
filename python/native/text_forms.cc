#include "text_forms.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <numeric>
#include <vector>

#include "varlake/encoding/flat.h"
#include "varlake/lazy_encodings.h"

namespace varlake::python {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

/// With an entry for each row, since finding the repeats would cost what it could save.
Result<ArrayPtr> AsDictionary(const ArrayPtr& text, const std::shared_ptr<arrow::DataType>& type) {
  std::vector<int32_t> rows(text->length());
  std::iota(rows.begin(), rows.end(), 0);
  ARROW_ASSIGN_OR_RAISE(auto validity, lazy::ValidityOf(*text));
  const auto codes = std::make_shared<arrow::Int32Array>(
      text->length(), arrow::Buffer::FromVector(std::move(rows)), std::move(validity));
  return std::make_shared<arrow::DictionaryArray>(type, codes, text);
}

Result<ArrayPtr> AsPlain(const ArrayPtr& coded) {
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr text, lazy::FromArrow(coded));
  return text->Flatten();
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> WithTextAsIn(
    const std::shared_ptr<arrow::Schema>& schema, const arrow::RecordBatch& batch) {
  arrow::ArrayVector columns = batch.columns();
  for (int i = 0; ArrayPtr& column : columns) {
    const auto& type = schema->field(i++)->type();
    if (column->type_id() == type->id()) continue;
    ARROW_ASSIGN_OR_RAISE(
        column, type->id() == arrow::Type::STRING ? AsPlain(column) : AsDictionary(column, type));
  }
  return arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(columns));
}

}  // namespace varlake::python
