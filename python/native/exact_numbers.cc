#include "exact_numbers.h"

#include <arrow/array.h>

#include <array>
#include <charconv>
#include <cmath>

#include "varlake/util/binary_column.h"
#include "varlake/variant/json_number.h"
#include "varlake/variant/value.h"
#include "varlake/variant/value_writer.h"

namespace varlake::python {
namespace {

bool IsReal(std::string_view value) {
  return value.starts_with(static_cast<char>(PrimitiveHeader(VariantType::kDouble))) ||
         value.starts_with(static_cast<char>(PrimitiveHeader(VariantType::kFloat)));
}

}  // namespace

void WriteAsDecimal(ByteBuffer& out, double number) {
  std::array<char, 48> text{};
  auto [end, error] = std::to_chars(text.begin(), text.end() - 2, number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number)) {
    return WriteFixed(out, VariantType::kDouble, number);
  }
  if (number == std::trunc(number)) end = std::ranges::copy(std::string_view(".0"), end).out;
  WriteJsonNumber(out, {text.data(), end});
}

Result<std::shared_ptr<arrow::Array>> WithExactNumbers(std::shared_ptr<arrow::Array> variants) {
  if (variants->type_id() == arrow::Type::LIST) {
    const std::shared_ptr<arrow::ArrayData> lists = variants->data()->Copy();
    ARROW_ASSIGN_OR_RAISE(const auto exact,
                          WithExactNumbers(arrow::MakeArray(lists->child_data[0])));
    lists->child_data[0] = exact->data();
    return arrow::MakeArray(lists);
  }
  const auto& parts = static_cast<const arrow::StructArray&>(*variants);
  ARROW_ASSIGN_OR_RAISE(const BinaryColumn values, BinaryColumn::Make(parts.field(1)));
  const auto holds_real = [&](int64_t row) { return parts.IsValid(row) && IsReal(values[row]); };
  int64_t first = 0;
  while (first < parts.length() && !holds_real(first)) ++first;
  if (first == parts.length()) return variants;

  // The struct's offset applies to its children too.
  BinaryColumnBuilder exact;
  for (int64_t row = 0; row < parts.offset(); ++row) exact.EndRow();
  for (int64_t row = 0; row < parts.length(); ++row) {
    if (!holds_real(row)) {
      exact.Append(parts.IsValid(row) ? values[row] : std::string_view());
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const VariantValue real, VariantValue::Make(values[row]));
    WriteAsDecimal(exact.bytes(),
                   real.type() == VariantType::kFloat ? real.AsFloat() : real.AsDouble());
    exact.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(const auto rewritten, exact.Finish(arrow::binary()));
  const std::shared_ptr<arrow::ArrayData> data = variants->data()->Copy();
  data->child_data[1] = rewritten->data();
  return arrow::MakeArray(data);
}

}  // namespace varlake::python
