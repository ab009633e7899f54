#include "varlake/table/write/path_values.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <limits>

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
    case arrow::Type::STRING:
      return kind == Kind::kText || !DecidesOrder(column);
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
                                 "text"};
  return kNames[static_cast<size_t>(kind)];
}

Kind KindOfNumber(VariantValue number) {
  if (IsInteger(number.type())) {
    const int64_t value = number.AsInt();
    const bool is_exact = value >= -kLargestExactDouble && value <= kLargestExactDouble;
    return is_exact ? Kind::kInteger : Kind::kLongInteger;
  }
  return IsDecimal(number.type()) && number.AsDecimal().scale == 0 ? Kind::kHugeInteger
                                                                   : Kind::kFraction;
}

bool HasMoreDigitsThanADouble(VariantValue number) {
  if (!IsDecimal(number.type()) || number.AsDecimal().scale == 0) return false;
  Int128 digits = number.AsDecimal().unscaled;
  while (digits != 0 && digits % 10 == 0) digits /= 10;
  return !FitsDigits(digits, std::numeric_limits<double>::max_digits10);
}

bool IsFinerThanMicroseconds(std::string_view timestamp) {
  constexpr size_t kMicrosDigits = 6;
  const size_t point = timestamp.find_first_of(".,");
  if (point == std::string_view::npos) return false;
  std::string_view fraction = timestamp.substr(point + 1);
  fraction = fraction.substr(0, fraction.find_first_of("Zz+- "));
  return fraction.find_first_not_of('0', kMicrosDigits) != std::string_view::npos;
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

}  // namespace

std::optional<std::string> SeenKinds::Warning(const PathColumn& column) const {
  if (column.in_partition && Kinds().empty()) {
    return "no document has " + column.Describe() + ", so all are in the default partition";
  }
  if (rounded_ == 0) return std::nullopt;
  return column.Describe() + " is finer than microseconds or than a double in " +
         std::to_string(rounded_) +
         " documents; of two that differ only beyond that, the later wins";
}

void SeenKinds::Merge(const SeenKinds& other) {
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
    candidates.insert(candidates.end(), {arrow::float64(), arrow::decimal128(kMaxDecimalDigits, 0),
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
  } else {
    seen_.Note(IsBoolean(type) ? Kind::kBoolean : KindOfNumber(value), position);
    if (DecidesOrder(*column_) && !column_->declared && HasMoreDigitsThanADouble(value))
      seen_.NoteRounded();
  }
  values_.Append(value.bytes());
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
  const std::optional<int64_t> micros =
      orders_by_instant_ ? ParseIsoTimestamp(bytes) : std::nullopt;
  seen_.Note(micros ? Kind::kTimestamp : Kind::kText, position);
  if (micros) {
    if (IsFinerThanMicroseconds(bytes)) seen_.NoteRounded();
    WriteFixed(values_.bytes(), VariantType::kTimestamp, *micros);
    values_.EndRow();
  } else {
    values_.Append(text.bytes());
  }
  return Status::OK();
}

void PathValueCollector::AppendTyped(VariantValue value, InputPosition position) {
  const Conversion<int64_t> micros = orders_by_instant_ ? CastToTimestamp(value) : std::nullopt;
  seen_.Note(micros ? Kind::kTimestamp : Kind::kText, position);
  if (micros) {
    if (!micros->exact) seen_.NoteRounded();
    WriteFixed(values_.bytes(), VariantType::kTimestamp, micros->value);
  } else if (value.type() == VariantType::kBinary && !column_->declared) {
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
  ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(field, CastMode::kStrict));
  const VariantMetadata no_keys;
  for (int64_t row = 0; row < values.length(); ++row) {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(bytes));
    ARROW_RETURN_NOT_OK(caster->Append(no_keys, value));
  }
  return caster->Finish();
}

}  // namespace varlake
