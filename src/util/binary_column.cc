#include "varlake/util/binary_column.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "varlake/util/take_bytes.h"

namespace varlake {

bool BinaryColumn::Supports(const arrow::DataType& type) {
  const arrow::Type::type id =
      type.id() == arrow::Type::DICTIONARY
          ? static_cast<const arrow::DictionaryType&>(type).value_type()->id()
          : type.id();
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
         id == arrow::Type::FIXED_SIZE_BINARY;
}

Result<BinaryColumn> BinaryColumn::Make(std::shared_ptr<arrow::Array> array) {
  if (!Supports(*array->type())) {
    return Status::TypeError("expected bytes or text but found ", *array->type());
  }
  BinaryColumn column;
  column.array_ = std::move(array);
  column.values_ = column.array_.get();
  if (column.array_->type_id() == arrow::Type::DICTIONARY) {
    column.dictionary_ = static_cast<const arrow::DictionaryArray*>(column.array_.get());
    column.values_ = column.dictionary_->dictionary().get();
    if (column.dictionary_->indices()->type_id() == arrow::Type::INT32) {
      column.int32_indices_ = column.array_->data()->GetValues<int32_t>(1);
    }
  }
  const arrow::Type::type id = column.values_->type_id();
  if (arrow::is_large_binary_like(id)) column.form_ = Form::kLarge;
  if (arrow::is_binary_view_like(id)) column.form_ = Form::kView;
  if (id == arrow::Type::FIXED_SIZE_BINARY) column.form_ = Form::kFixed;
  return column;
}

Result<std::shared_ptr<arrow::Array>> BinaryColumnBuilder::Finish(
    std::shared_ptr<arrow::DataType> type, std::shared_ptr<arrow::Buffer> validity) {
  ARROW_RETURN_NOT_OK(CheckColumnBytes(bytes_.size()));
  const int64_t rows = length();
  auto data = arrow::ArrayData::Make(std::move(type), rows,
                                     {std::move(validity), offsets_.Finish(), bytes_.Finish()});
  offsets_.AppendValue<int32_t>(0);
  return arrow::MakeArray(data);
}

}  // namespace varlake
