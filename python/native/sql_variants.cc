#include "sql_variants.h"

#include <arrow/array.h>

#include "exact_numbers.h"
#include "varlake/encoding/flat.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/value.h"

namespace varlake::python {
namespace {

Result<std::shared_ptr<arrow::Array>> WithOneNull(const std::shared_ptr<arrow::Array>& variants) {
  const std::shared_ptr<arrow::ArrayData> data = variants->data()->Copy();
  if (variants->type_id() == arrow::Type::LIST) {
    ARROW_ASSIGN_OR_RAISE(const auto elements, WithOneNull(arrow::MakeArray(data->child_data[0])));
    data->child_data[0] = elements->data();
    return arrow::MakeArray(data);
  }
  const auto& parts = static_cast<const arrow::StructArray&>(*variants);
  ARROW_ASSIGN_OR_RAISE(const BinaryColumn values, BinaryColumn::Make(parts.field(1)));
  const auto has_value = [&](int64_t bit) {
    const int64_t row = bit - parts.offset();
    return row >= 0 && parts.IsValid(row) && !values[row].starts_with(kNullValue);
  };
  ARROW_ASSIGN_OR_RAISE(data->buffers[0],
                        lazy::MakeBits(parts.offset() + parts.length(), has_value));
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> ForSql(std::shared_ptr<arrow::Array> variants) {
  ARROW_ASSIGN_OR_RAISE(const auto exact, WithExactNumbers(std::move(variants)));
  return WithOneNull(exact);
}

}  // namespace varlake::python
