#include "varlake/ingest/connect_values.h"

#include <arrow/util/decimal.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "varlake/util/base64.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/json_number.h"

namespace varlake {
namespace {

constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";
constexpr std::string_view kPlaceholderInBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
constexpr std::string_view kPlaceholderAsHstore =
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})";
/// Java's UUID.nameUUIDFromBytes() of it, for arrays of UUIDs.
constexpr std::string_view kPlaceholderAsUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

/// A logical type whose value counts units since 1970 or since midnight.
struct Temporal {
  std::string_view name;
  VariantType type;
  int64_t multiplier = 1;
  int64_t divisor = 1;
};

constexpr std::array<Temporal, 10> kTemporals = {{
    {"io.debezium.time.Date", VariantType::kDate},
    {"io.debezium.time.Time", VariantType::kTime, 1000},
    {"io.debezium.time.MicroTime", VariantType::kTime},
    {"io.debezium.time.NanoTime", VariantType::kTime, 1, 1000},
    {"io.debezium.time.Timestamp", VariantType::kTimestampNtz, 1000},
    {"io.debezium.time.MicroTimestamp", VariantType::kTimestampNtz},
    {"io.debezium.time.NanoTimestamp", VariantType::kTimestampNtzNanos},
    {"org.apache.kafka.connect.data.Date", VariantType::kDate},
    {"org.apache.kafka.connect.data.Time", VariantType::kTime, 1000},
    {"org.apache.kafka.connect.data.Timestamp", VariantType::kTimestampNtz, 1000},
}};

/// False if there is no such type, or it cannot hold the count, as with MySQL's times of 100 hours.
bool WriteTemporal(ByteBuffer& out, std::string_view name, int64_t count) {
  const auto* temporal = std::ranges::find(kTemporals, name, &Temporal::name);
  if (temporal == kTemporals.end() || count % temporal->divisor != 0 ||
      __builtin_mul_overflow(count / temporal->divisor, temporal->multiplier, &count)) {
    return false;
  }
  if (temporal->type == VariantType::kDate) {
    if (!std::in_range<int32_t>(count)) return false;
    WriteFixed(out, VariantType::kDate, static_cast<int32_t>(count));
    return true;
  }
  if (temporal->type == VariantType::kTime && (count < 0 || count >= kMicrosPerDay)) return false;
  WriteFixed(out, temporal->type, count);
  return true;
}

/// Calls `visit(name, schema)` for each member of a struct, until that gives true.
template <typename Visit>
void VisitMemberSchemas(const Variant& schema, Visit visit) {
  const Variant fields = FieldOrNull(schema, "fields");
  if (fields.value.type() != VariantType::kArray) return;
  const VariantContainer members = fields.value.AsContainer();
  for (uint32_t i = 0; i < members.size(); ++i) {
    const Variant member{schema.metadata, members.At(i).ValueOr(VariantValue())};
    if (visit(TextOf(FieldOrNull(member, "field")), member)) return;
  }
}

}  // namespace

bool IsUnchangedValue(const Variant& value) {
  const VariantType type = value.value.type();
  if (type == VariantType::kString || type == VariantType::kBinary) {
    const std::string_view bytes = value.value.AsBytes();
    return bytes == kPlaceholder || bytes == kPlaceholderInBase64 || bytes == kPlaceholderAsHstore;
  }
  if (!IsContainer(type)) return false;
  const VariantContainer members = value.value.AsContainer();
  const auto member = [&](uint32_t i) {
    return Variant{value.metadata, members.At(i).ValueOr(VariantValue())};
  };
  if (type == VariantType::kObject) return members.size() == 1 && FieldOf(value, kPlaceholder);
  if (members.size() == 1) {
    return TextOf(member(0)) == kPlaceholderAsUuid ||
           (!IsContainer(member(0).value.type()) && IsUnchangedValue(member(0)));
  }
  // An array of integers gets the placeholder's bytes.
  if (members.size() != kPlaceholder.size()) return false;
  for (uint32_t i = 0; i < members.size(); ++i) {
    if (IntegerOf(member(i)) != kPlaceholder[i]) return false;
  }
  return true;
}

Variant ConnectDecoder::MemberSchema(const Variant& schema, std::string_view name) {
  Variant found;
  VisitMemberSchemas(schema, [&](std::string_view member_name, const Variant& member) {
    if (member_name == name) found = member;
    return member_name == name;
  });
  return found;
}

Status ConnectDecoder::Append(VariantBuilder& builder, const Variant& value,
                              const Variant& schema) {
  const VariantType type = value.value.type();
  if (IsObject(schema)) {
    if (IsContainer(type)) return AppendMembers(builder, value, schema);
    if (type == VariantType::kString) return AppendText(builder, value, schema);
    const auto number = IsString(value) ? std::nullopt : IntegerOf(value);
    if (number && WriteTemporal(builder.out(), TextOf(FieldOrNull(schema, "name")), *number)) {
      return Status::OK();
    }
  }
  return builder.AppendCopy(value.metadata, value.value);
}

Status ConnectDecoder::AppendMembers(VariantBuilder& builder, const Variant& value,
                                     const Variant& schema) {
  if (TextOf(FieldOrNull(schema, "name")) == "io.debezium.data.VariableScaleDecimal") {
    return AppendDecimal(builder.out(), FieldOrNull(value, "value"), FieldOrNull(value, "scale"));
  }
  std::unordered_map<std::string_view, Variant> by_name;
  VisitMemberSchemas(schema, [&](std::string_view name, const Variant& member) {
    by_name.emplace(name, member);
    return false;
  });
  const Variant of_all = FieldOrNull(schema, IsObject(value) ? "values" : "items");
  return RewriteMembers(builder, value, [&](std::string_view name, const Variant& member) {
    const auto own = by_name.find(name);
    const Status status = Append(builder, member, own != by_name.end() ? own->second : of_all);
    return status.ok() || name.empty() ? status : WithContext(status, name);
  });
}

Status ConnectDecoder::AppendText(VariantBuilder& builder, const Variant& value,
                                  const Variant& schema) {
  const std::string_view name = TextOf(FieldOrNull(schema, "name"));
  const std::string_view text = TextOf(value);
  if (IsUnchangedValue(value)) {
    WriteString(builder.out(), kPlaceholder);
    return Status::OK();
  }
  if (name == "org.apache.kafka.connect.data.Decimal") {
    return AppendDecimal(builder.out(), value,
                         FieldOrNull(FieldOrNull(schema, "parameters"), "scale"));
  }
  if (name == "io.debezium.data.Json") {
    if (const Result<Variant> json = parser_.ParseNested(text, changes_); json.ok()) {
      return builder.AppendCopy(json->metadata, json->value);
    }
  } else if (name == "io.debezium.time.ZonedTimestamp") {
    // PostgreSQL also has `infinity`, and other databases nanoseconds.
    constexpr size_t kLongestInMicros = sizeof("2024-02-29T12:34:56.123456Z") - 1;
    if (const auto micros = ParseIsoTimestamp(text); micros && text.size() <= kLongestInMicros) {
      WriteFixed(builder.out(), VariantType::kTimestamp, *micros);
      return Status::OK();
    }
  } else if (TextOf(FieldOrNull(schema, "type")) == "bytes") {
    if (const std::optional<std::string> bytes = DecodeBase64(text)) {
      WriteBinary(builder.out(), *bytes);
      return Status::OK();
    }
  }
  WriteString(builder.out(), text);
  return Status::OK();
}

Status ConnectDecoder::AppendDecimal(ByteBuffer& out, const Variant& base64, const Variant& scale) {
  constexpr int64_t kLargestScale = 20'000;
  const std::string bytes = DecodeBase64(TextOf(base64)).value_or("");
  const auto digits = arrow::Decimal256::FromBigEndian(
      reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int32_t>(bytes.size()));
  const int64_t places = IntegerOf(scale).value_or(INT64_MAX);
  if (!digits.ok() || places > kLargestScale || places < -kLargestScale) {
    return Status::Invalid(QuotedJson(base64), " with the scale ", QuotedJson(scale),
                           " is not a decimal of up to 76 digits in base64");
  }
  // By way of its text, it takes the type that it would have had as a JSON number.
  std::string text = digits->ToIntegerString();
  const size_t sign = text.starts_with('-') ? 1 : 0;
  if (places > 0) {
    text.insert(sign, std::max<int64_t>(0, places + 1 - (std::ssize(text) - int64_t{sign != 0})),
                '0');
    text.insert(text.size() - places, ".");
  } else if (text != "0") {
    text.append(-places, '0');
  }
  changes_.rounded_numbers += int{WriteJsonNumber(out, text) == NumberOutcome::kRounded};
  return Status::OK();
}

}  // namespace varlake
