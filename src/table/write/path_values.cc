#include "varlake/table/write/path_values.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>

#include "varlake/hudi/partition.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/scalar_cast.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

using Kind = SeenKinds::Kind;

constexpr int64_t kLargestExactDouble = int64_t{1} << 53;
constexpr size_t kLongestFolderName = 255;

/// Rows of one key have the same key values, so those never decide an order.
bool DecidesOrder(const PathColumn& column) { return column.in_ordering && !column.in_key; }

bool Accepts(const PathColumn& column, const arrow::DataType& type, Kind kind) {
  if (type.id() == arrow::Type::STRING) return kind > Kind::kTimestamp || !DecidesOrder(column);
  if (kind == Kind::kIntegerText) kind = Kind::kInteger;
  if (kind == Kind::kLongIntegerText) kind = Kind::kLongInteger;
  if (kind == Kind::kFractionText) kind = Kind::kFraction;
  switch (type.id()) {
    case arrow::Type::INT64:
      return kind <= Kind::kLongInteger;
    case arrow::Type::DECIMAL128:
      return kind <= Kind::kHugeInteger;
    case arrow::Type::DOUBLE:
      return kind == Kind::kInteger || kind == Kind::kFraction;
    case arrow::Type::BOOL:
      return kind == Kind::kBoolean;
    case arrow::Type::TIMESTAMP:
      return kind == Kind::kTimestamp;
    default:
      return false;
  }
}

std::string_view Describe(Kind kind) {
  constexpr std::array kNames = {"an integer",
                                 "an integer above 2^53",
                                 "an integer beyond 64 bits",
                                 "a number with a fraction",
                                 "a boolean",
                                 "a timestamp in text",
                                 "an integer in text",
                                 "an integer above 2^53 in text",
                                 "a number with a fraction in text",
                                 "text",
                                 "text"};
  return kNames[static_cast<size_t>(kind)];
}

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

/// The unit follows from the size: up to 10^11 is seconds, which reach the year 5138, and each
/// further factor of 1,000 the next finer unit.
std::optional<int64_t> DayOfEpochTime(VariantValue number) {
  long double time = 0;
  if (IsInteger(number.type())) {
    time = static_cast<long double>(number.AsInt());
  } else if (IsDecimal(number.type())) {
    const Decimal decimal = number.AsDecimal();
    const Int128 whole_part = decimal.unscaled / kPowersOfTen[decimal.scale];
    time = static_cast<long double>(whole_part);
  } else if (number.type() == VariantType::kDouble) {
    time = number.AsDouble();
  } else {
    return std::nullopt;
  }
  if (!(std::abs(time) < 9e18L)) return std::nullopt;
  auto whole = static_cast<int64_t>(time);
  while (std::abs(whole) >= 100'000'000'000) whole = FloorDiv(whole, 1000);
  return FloorDiv(whole, kSecondsPerDay);
}

std::optional<int64_t> DayOfText(std::string_view text) {
  constexpr size_t kDateSize = 10;
  const std::optional<int64_t> micros = text.size() == kDateSize
                                            ? ParseIsoTimestamp(std::string(text) + "T00:00")
                                            : ParseIsoTimestamp(text);
  if (!micros) return std::nullopt;
  return FloorDiv(*micros, kMicrosPerDay);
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

std::optional<std::string> SeenKinds::Warning(const PathColumn& column) const {
  if (column.in_partition && Kinds().empty()) {
    return "no document has " + column.Describe() + ", so all are in the default partition";
  }
  if (rounded_ == 0) return std::nullopt;
  return column.Describe() + " has more digits than the table keeps in " +
         std::to_string(rounded_) +
         " documents; of two that differ only beyond that, the later wins";
}

std::optional<std::string> SeenKinds::Warning(const PathColumn& column,
                                              const arrow::DataType& type) const {
  const std::vector<Kind> kinds = Kinds();
  const auto misleads = [](Kind kind) { return kind > Kind::kTimestamp && kind != Kind::kText; };
  if (type.id() != arrow::Type::STRING || kinds.empty() || !std::ranges::all_of(kinds, misleads)) {
    return std::nullopt;
  }
  return column.Describe() +
         " looks like a number or a time, but its column is a string and is compared byte by "
         "byte; a new table orders numbers and ISO 8601 timestamps by their meaning";
}

void SeenKinds::Merge(const SeenKinds& other) {
  has_remainders_ |= other.has_remainders_;
  rounded_ += other.rounded_;
  for (const Kind kind : other.Kinds()) Note(kind, *other.first_[static_cast<size_t>(kind)]);
}

std::vector<Kind> SeenKinds::Kinds() const {
  std::vector<Kind> kinds;
  for (size_t kind = 0; kind < kKinds; ++kind) {
    if (first_[kind]) kinds.push_back(static_cast<Kind>(kind));
  }
  std::ranges::sort(kinds, {}, [&](Kind kind) { return *first_[static_cast<size_t>(kind)]; });
  return kinds;
}

std::shared_ptr<arrow::DataType> SeenKinds::ChooseType(const PathColumn& column) const {
  arrow::DataTypeVector candidates = {arrow::int64(), arrow::boolean(), arrow::utf8()};
  if (DecidesOrder(column)) {
    candidates.insert(candidates.end() - 1,
                      {arrow::float64(), arrow::decimal128(kMaxDecimalDigits, 0),
                       arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")});
  }
  const std::vector<Kind> kinds = Kinds();
  if (kinds.empty()) return arrow::utf8();
  return *std::ranges::max_element(candidates, {}, [&](const auto& type) {
    return std::ranges::find_if_not(kinds, [&](Kind kind) { return Accepts(column, *type, kind); });
  });
}

std::shared_ptr<arrow::DataType> SeenKinds::Widen(
    const PathColumn& column, const std::shared_ptr<arrow::DataType>& type) const {
  const auto takes_all = [&](const arrow::DataType& candidate) {
    return std::ranges::all_of(Kinds(),
                               [&](Kind kind) { return Accepts(column, candidate, kind); });
  };
  if (type->id() != arrow::Type::INT64 || takes_all(*type)) return type;
  // As a double, the partition value 1 would read 1.0.
  if (DecidesOrder(column) && column.in_partition) return type;
  auto wider = DecidesOrder(column) ? arrow::float64() : arrow::utf8();
  return takes_all(*wider) ? wider : type;
}

Status SeenKinds::Check(const PathColumn& column, const arrow::DataType& type,
                        const std::vector<std::string>& inputs) const {
  for (const Kind kind : Kinds()) {
    if (Accepts(column, type, kind)) continue;
    return Status::Invalid(
        DescribePosition(inputs, *first_[static_cast<size_t>(kind)]), ": ", column.Describe(),
        " is ", Describe(kind), ", but earlier rows made it a ",
        TypeToString(*arrow::field("", type.GetSharedPtr())),
        " column; give it one type in the input, or declare the column in a new table's schema");
  }
  return Status::OK();
}

PathValueCollector::PathValueCollector(const PathColumn& column, const arrow::DataType* type,
                                       Presence presence, bool is_whole_key)
    : column_(&column),
      orders_by_instant_(DecidesOrder(column) && !column.declared &&
                         (type == nullptr || type->id() != arrow::Type::STRING)),
      presence_(presence),
      is_whole_key_(is_whole_key) {}

Status PathValueCollector::Append(const Variant& document, InputPosition position) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<VariantValue> found,
                        FindPath(document.metadata, document.value, column_->path));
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
  const bool is_text = time.type() == VariantType::kString;
  std::optional<int64_t> day = is_text ? DayOfText(time.AsBytes()) : DayOfEpochTime(time);
  if (const auto date = day || is_text ? std::nullopt : CastToDate(time)) day = date->value;
  if (!day) {
    return Status::Invalid(
        column_->Describe(), " has no day: it is neither ISO 8601 text nor a ",
        "number of seconds, milliseconds, microseconds or nanoseconds since 1970");
  }
  if (day != last_day_) last_day_text_ = FormatDate(static_cast<int32_t>(*day));
  last_day_ = day;
  seen_.Note(Kind::kText, position);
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
