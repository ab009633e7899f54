#include "varlake/table/upkeep/sort_key.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "varlake/table/ordering.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/value.h"

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

enum class Kind : uint8_t { kNull = 1, kBoolean, kNumber, kString, kTime, kBytes, kContainer };

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void AppendUnsigned(uint64_t value, ByteBuffer& out) {
  for (int shift = 56; shift >= 0; shift -= 8) out.AppendByte(static_cast<uint8_t>(value >> shift));
}

void AppendSigned(int64_t value, ByteBuffer& out) {
  AppendUnsigned(static_cast<uint64_t>(value) ^ kSignBit, out);
}

void AppendDouble(double value, ByteBuffer& out) {
  const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
  const uint64_t ordered = (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  AppendUnsigned(std::isnan(value) ? ~uint64_t{0} : ordered, out);
}

/// The nearest double, then what that misses of a long integer.
void AppendNumber(VariantValue value, ByteBuffer& out) {
  double nearest = 0;
  int64_t rest = 0;
  if (IsInteger(value.type())) {
    nearest = static_cast<double>(value.AsInt());
    rest = static_cast<int64_t>(value.AsInt() - static_cast<Int128>(nearest));
  } else if (IsDecimal(value.type())) {
    const Decimal decimal = value.AsDecimal();
    nearest = static_cast<double>(static_cast<long double>(decimal.unscaled) /
                                  static_cast<long double>(kPowersOfTen[decimal.scale]));
  } else {
    nearest = value.type() == VariantType::kDouble ? value.AsDouble() : value.AsFloat();
  }
  AppendDouble(nearest, out);
  AppendSigned(rest, out);
}

Kind KindOf(VariantType type) {
  using enum VariantType;
  if (type == kNull) return Kind::kNull;
  if (IsBoolean(type)) return Kind::kBoolean;
  if (IsInteger(type) || IsDecimal(type) || type == kDouble || type == kFloat) return Kind::kNumber;
  if (type == kString) return Kind::kString;
  if (type == kBinary || type == kUuid) return Kind::kBytes;
  return IsContainer(type) ? Kind::kContainer : Kind::kTime;
}

void AppendValue(VariantValue value, ByteBuffer& out) {
  const Kind kind = KindOf(value.type());
  out.AppendByte(static_cast<uint8_t>(kind));
  if (kind == Kind::kBoolean) out.AppendByte(value.type() == VariantType::kTrue ? 1 : 0);
  if (kind == Kind::kNumber) AppendNumber(value, out);
  if (kind == Kind::kString || kind == Kind::kBytes) out.Append(value.AsBytes());
  if (kind == Kind::kTime) {
    out.AppendByte(static_cast<uint8_t>(value.type()));
    AppendSigned(value.AsInt(), out);
  }
}

/// SQL NULL gives no bytes.
Result<ArrayPtr> EncodeVariants(const arrow::StructArray& variants) {
  ARROW_ASSIGN_OR_RAISE(const BinaryColumn values, BinaryColumn::Make(variants.field(1)));
  BinaryColumnBuilder encoded;
  for (int64_t row = 0; row < variants.length(); ++row) {
    if (variants.IsValid(row)) {
      ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(values[row]));
      AppendValue(value, encoded.bytes());
    }
    encoded.EndRow();
  }
  return encoded.Finish(arrow::binary());
}

}  // namespace

Result<SortKey> SortKey::Parse(std::string_view list, const arrow::Schema& schema) {
  SortKey key;
  ARROW_ASSIGN_OR_RAISE(key.expressions_, ParseSelect(list, schema));
  for (const ExpressionPtr& expression : key.expressions_) {
    const arrow::Field& field = *expression->field();
    if (IsVariant(field)) continue;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr none, arrow::MakeEmptyArray(field.type()));
    ARROW_RETURN_NOT_OK(AsUsageError(WithContext(EncodeOrdering({none}, 0), field.name())));
  }
  return key;
}

Result<std::shared_ptr<arrow::BinaryArray>> SortKey::Encode(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (const ExpressionPtr& expression : expressions_) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr column,
                          expression->Evaluate(rows, RowSelection::All(rows.num_rows()), {}));
    if (IsVariant(*expression->field())) {
      ARROW_ASSIGN_OR_RAISE(column,
                            EncodeVariants(static_cast<const arrow::StructArray&>(*column)));
    }
    columns.push_back(std::move(column));
  }
  return EncodeOrdering(columns, rows.num_rows());
}

}  // namespace varlake
