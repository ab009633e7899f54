#include "varlake/table/write/path_values.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>

#include "varlake/hudi/partition.h"
#include "varlake/table/write/day_of_value.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/scalar_cast.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

using Kind = SeenKinds::Kind;

constexpr int64_t kLargestExactDouble = int64_t{1} << 53;
constexpr size_t kLongestFolderName = 255;

bool IsExactDouble(int64_t value) {
  return value >= -kLargestExactDouble && value <= kLargestExactDouble;
}

Kind KindOfNumber(VariantValue number) {
  if (IsInteger(number.type())) {
    return IsExactDouble(number.AsInt()) ? Kind::kInteger : Kind::kLongInteger;
  }
  return IsDecimal(number.type()) && number.AsDecimal().scale == 0 ? Kind::kHugeInteger
                                                                   : Kind::kFraction;
}

bool IsNaN(VariantValue value) {
  return (value.type() == VariantType::kDouble && std::isnan(value.AsDouble())) ||
         (value.type() == VariantType::kFloat && std::isnan(value.AsFloat()));
}

/// As pandas writes 7 in a column that has a gap: 7.0.
std::optional<int64_t> WholeNumberWithPoint(VariantValue number) {
  if (IsDecimal(number.type()) && number.AsDecimal().scale != 0) {
    const Decimal plain = WithoutTrailingZeros(number.AsDecimal());
    const auto whole = static_cast<int64_t>(plain.unscaled);
    if (plain.scale == 0 && whole == plain.unscaled) return whole;
  } else if (number.type() == VariantType::kDouble || number.type() == VariantType::kFloat) {
    const double real =
        number.type() == VariantType::kDouble ? number.AsDouble() : number.AsFloat();
    if (std::abs(real) < kLargestExactDouble && real == std::trunc(real)) {
      return static_cast<int64_t>(real);
    }
  }
  return std::nullopt;
}

/// Most keys and ordering values, without a call for each. Null if one is anything else.
std::shared_ptr<arrow::Array> AsIntegers(const arrow::BinaryArray& values) {
  ByteBuffer integers;
  integers.Reserve(values.length() * sizeof(int64_t));
  for (int64_t row = 0; row < values.length(); ++row) {
    VariantValue value;
    if (!VariantValue::TryMake(values.GetView(row), &value) || !IsInteger(value.type())) return {};
    integers.AppendValue(value.AsInt());
  }
  return std::make_shared<arrow::Int64Array>(values.length(), integers.Finish());
}

}  // namespace

PathValueCollector::PathValueCollector(const PathColumn& column, const arrow::DataType* type,
                                       Presence presence, bool is_whole_key)
    : column_(&column),
      path_(column.path),
      orders_by_instant_(DecidesOrder(column) && !column.declared &&
                         (type == nullptr || type->id() != arrow::Type::STRING)),
      presence_(presence),
      is_whole_key_(is_whole_key) {}

Status PathValueCollector::Append(const Variant& document, InputPosition position) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<VariantValue> found, path_.Find(document));
  const VariantValue value = found.value_or(VariantValue());
  const VariantType type = value.type();
  last_ = value;
  if (type == VariantType::kNull) {
    if (presence_ == Presence::kRequired || (presence_ == Presence::kNamed && !found)) {
      return Status::Invalid(column_->Describe(), found ? " is null" : " is missing");
    }
  } else if (IsContainer(type)) {
    return Status::Invalid(column_->Describe(), " is an ",
                           type == VariantType::kObject ? "object" : "array",
                           "; name a string or number inside it");
  } else if (column_->day) {
    return AppendDay(value, position);
  } else if (type == VariantType::kString) {
    return AppendText(value, position);
  } else if (type >= VariantType::kDate && type != VariantType::kFloat) {
    AppendTyped(value, position);
    return Status::OK();
  } else if (column_->in_key && type == VariantType::kDouble &&
             !(std::abs(value.AsDouble()) < kLargestExactDouble)) {
    return Status::Invalid(column_->Describe(),
                           " is a floating-point number too large to be exact");
  } else if (DecidesOrder(*column_) && IsNaN(value)) {
    return Status::Invalid(column_->Describe(), " is NaN, which has no place in an order");
  } else if (const auto whole = IsInteger(type) || column_->declared || DecidesOrder(*column_)
                                    ? std::nullopt
                                    : WholeNumberWithPoint(value)) {
    seen_.Note(IsExactDouble(*whole) ? Kind::kInteger : Kind::kLongInteger, position);
    WriteInteger(values_.bytes(), *whole);
    values_.EndRow();
    return Status::OK();
  } else {
    seen_.Note(IsBoolean(type) ? Kind::kBoolean : KindOfNumber(value), position);
  }
  values_.bytes().Append(value.bytes());
  const bool may_round = IsDecimal(type) && DecidesOrder(*column_) && value.AsDecimal().scale != 0;
  EndRow(may_round ? RemainderOf(value.AsDecimal()) : Remainder());
  return Status::OK();
}

Status PathValueCollector::AppendText(VariantValue text, InputPosition position) {
  const std::string_view bytes = text.AsBytes();
  if (is_whole_key_ && bytes.empty()) return Status::Invalid(column_->Describe(), " is empty");
  // Escaping makes a value at most three times as long.
  const size_t room = kLongestFolderName - std::min(kLongestFolderName, column_->name.size() + 1);
  if (column_->in_partition && bytes.size() * 3 > room &&
      hudi::EscapePartitionValue(bytes).size() > room) {
    return Status::Invalid("the partition value ", Quoted(bytes),
                           " is too long for a folder's name");
  }
  // A partition is named by its value's text, so a date or a number in text stays text there.
  if (const auto time =
          orders_by_instant_ ? ParseOrderingTime(bytes, !column_->in_partition) : std::nullopt) {
    AppendTime(*time, position);
    return Status::OK();
  }
  Remainder remainder;
  seen_.Note(DecidesOrder(*column_) ? KindOfOrderingText(bytes, remainder) : Kind::kText, position);
  values_.bytes().Append(text.bytes());
  EndRow(remainder);
  return Status::OK();
}

Kind PathValueCollector::KindOfOrderingText(std::string_view text, Remainder& remainder) const {
  const std::optional<Decimal> number = column_->in_partition ? std::nullopt : ParseNumeral(text);
  if (number && number->scale != 0) {
    if (orders_by_instant_) remainder = RemainderOf(*number);
    return Kind::kFractionText;
  }
  if (number && number->unscaled == static_cast<int64_t>(number->unscaled)) {
    return IsExactDouble(static_cast<int64_t>(number->unscaled)) ? Kind::kIntegerText
                                                                 : Kind::kLongIntegerText;
  }
  return MayMisorder(text) ? Kind::kMisleadingText : Kind::kText;
}

void PathValueCollector::AppendTime(const OrderingTime& time, InputPosition position) {
  seen_.Note(Kind::kTimestamp, position);
  WriteFixed(values_.bytes(), VariantType::kTimestamp, time.micros);
  EndRow(time.remainder);
}

void PathValueCollector::EndRow(Remainder remainder) {
  if ((remainder.value != 0 || remainder.is_rounded) && !column_->declared) {
    if (remainder.is_rounded || !column_->keeps_remainder) seen_.NoteRounded();
    if (column_->keeps_remainder) seen_.NoteRemainder();
    values_.bytes().AppendValue(remainder.value);
  }
  values_.EndRow();
}

void PathValueCollector::AppendTyped(VariantValue value, InputPosition position) {
  const Conversion<int64_t> micros = orders_by_instant_ ? CastToTimestamp(value) : std::nullopt;
  if (micros && micros->exact) return AppendTime({micros->value}, position);
  if (micros) {
    const auto nanos = static_cast<double>(FloorMod(value.AsInt(), kNanosPerMicro));
    return AppendTime({FloorDiv(value.AsInt(), kNanosPerMicro), {nanos / kNanosPerMicro}},
                      position);
  }
  seen_.Note(Kind::kText, position);
  if (value.type() == VariantType::kBinary && !column_->declared) {
    // Cast to a string, two runs of bytes could become one.
    ByteBuffer base64;
    FormatBase64(base64, value.AsBytes());
    WriteString(values_.bytes(), base64.view());
  } else {
    values_.bytes().Append(value.bytes());
  }
  values_.EndRow();
}

Status PathValueCollector::AppendDay(VariantValue time, InputPosition position) {
  if (time.type() == VariantType::kString && time.AsBytes().empty()) {
    WriteNull(values_.bytes());
    values_.EndRow();
    return Status::OK();
  }
  const std::optional<Day> day = DayOf(time);
  if (!day) {
    return Status::Invalid(
        column_->Describe(), " has no day: it is neither ISO 8601 text nor a ",
        "number of seconds, milliseconds, microseconds or nanoseconds since 1970");
  }
  if (day->since_1970 != last_day_)
    last_day_text_ = FormatDate(static_cast<int32_t>(day->since_1970));
  last_day_ = day->since_1970;
  seen_.Note(day->is_doubtful ? Kind::kMisleadingText : Kind::kText, position);
  WriteString(values_.bytes(), last_day_text_);
  values_.EndRow();
  return Status::OK();
}

Result<std::shared_ptr<arrow::Array>> PathValueCollector::Finish() {
  return values_.Finish(arrow::binary());
}

Result<std::shared_ptr<arrow::Array>> TypePathValues(const arrow::Array& values,
                                                     const std::shared_ptr<arrow::Field>& field) {
  if (field->type()->id() == arrow::Type::INT64) {
    if (auto integers = AsIntegers(static_cast<const arrow::BinaryArray&>(values))) return integers;
  }
  ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(field, CastMode::kStrict));
  const VariantMetadata no_keys;
  for (int64_t row = 0; row < values.length(); ++row) {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(bytes));
    ARROW_RETURN_NOT_OK(caster->Append(no_keys, value));
  }
  return caster->Finish();
}

Result<std::shared_ptr<arrow::Array>> RemaindersOf(const arrow::Array& values) {
  arrow::DoubleBuilder remainders;
  for (int64_t row = 0; row < values.length(); ++row) {
    std::string_view bytes = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(bytes));
    bytes.remove_prefix(value.bytes().size());
    ARROW_RETURN_NOT_OK(remainders.Append(bytes.empty() ? 0 : Load<double>(bytes.data())));
  }
  return remainders.Finish();
}

}  // namespace varlake
