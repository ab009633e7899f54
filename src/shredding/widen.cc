#include "varlake/shredding/widen.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/type_traits.h>

#include "varlake/shredding/stored_column.h"
#include "varlake/variant/number_format.h"

namespace varlake {
namespace {

using arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;

bool IsText(Type::type id) { return arrow::is_string(id) || id == Type::STRING_VIEW; }

bool IsBytesOrText(Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
         id == Type::FIXED_SIZE_BINARY;
}

bool IsWidening(Type::type from, Type::type to) {
  // Integers may also narrow: Avro stores a tinyint as an int.
  if (arrow::is_integer(to)) return arrow::is_integer(from);
  if (arrow::is_floating(to)) return arrow::is_integer(from) || from == Type::FLOAT;
  const bool from_number = arrow::is_numeric(from) || arrow::is_decimal(from);
  if (arrow::is_decimal(to)) return from_number || IsText(from);
  if (IsText(to)) return from_number || IsBytesOrText(from) || from == Type::DATE32;
  if (IsBytesOrText(to)) return IsBytesOrText(from);
  if (to == Type::DATE32) return IsText(from);
  if (arrow::is_time(to)) return arrow::is_time(from);
  return from == to;
}

/// For Java's notation, which Arrow's cast does not give: `1.0E7`, and decimals with no exponent.
template <typename Number, typename Format>
Result<ArrayPtr> NumbersToText(const arrow::Array& numbers, Format format) {
  const auto* values = numbers.data()->GetValues<uint8_t>(1, numbers.offset() * sizeof(Number));
  BinaryColumnBuilder text;
  for (int64_t row = 0; row < numbers.length(); ++row) {
    if (numbers.IsValid(row)) format(text.bytes(), Load<Number>(values + row * sizeof(Number)));
    text.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(auto validity,
                        SelectedValidity(numbers, RowSelection::All(numbers.length())));
  return text.Finish(arrow::utf8(), std::move(validity));
}

Result<ArrayPtr> DecimalsToText(const arrow::Array& decimals) {
  const int scale = static_cast<const arrow::DecimalType&>(*decimals.type()).scale();
  if (scale < 0 || scale > kMaxDecimalDigits) {
    return Status::TypeError("a column stored as ", *decimals.type(), " cannot be read as text");
  }
  ARROW_ASSIGN_OR_RAISE(
      const ArrayPtr wide,
      arrow::compute::Cast(decimals, arrow::decimal128(kMaxDecimalDigits, scale)));
  return NumbersToText<Int128>(
      *wide, [scale](ByteBuffer& out, Int128 unscaled) { FormatDecimal(out, {unscaled, scale}); });
}

/// Hudi takes a number to a decimal, and a float to a double, by way of its digits: 0.1f is 0.1.
Result<ArrayPtr> AsTextIfNeeded(const ArrayPtr& stored, Type::type to) {
  const Type::type from = stored->type_id();
  if (IsText(to) && from == Type::FLOAT) return NumbersToText<float>(*stored, FormatFloat);
  if (IsText(to) && from == Type::DOUBLE) return NumbersToText<double>(*stored, FormatDouble);
  if (IsText(to) && arrow::is_decimal(from)) return DecimalsToText(*stored);
  const bool by_digits = (from == Type::FLOAT && to == Type::DOUBLE) ||
                         (arrow::is_numeric(from) && arrow::is_decimal(to));
  return by_digits ? arrow::compute::Cast(*stored, arrow::utf8()) : stored;
}

}  // namespace

Result<ArrayPtr> Widen(const ArrayPtr& stored, const std::shared_ptr<arrow::DataType>& declared) {
  if (stored->type()->Equals(*declared)) return stored;
  if (!IsWidening(stored->type_id(), declared->id())) {
    return Status::TypeError("a column stored as ", *stored->type(), " cannot be read as ",
                             *declared);
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr source, AsTextIfNeeded(stored, declared->id()));
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = arrow::is_floating(declared->id());
  return arrow::compute::Cast(*source, declared, options);
}

}  // namespace varlake
