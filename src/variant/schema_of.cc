#include "varlake/variant/schema_of.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "varlake/variant/ddl.h"
#include "varlake/variant/key_dictionary.h"
#include "varlake/variant/member_reader.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

/// Among numbers, and among dates and timestamps, a later kind takes in an earlier one.
enum class Kind : uint8_t {
  kVoid,
  kBoolean,
  kBigint,
  kDecimal,
  kFloat,
  kDouble,
  kDate,
  kTimestampNtz,
  kTimestamp,
  kTimestampNtzNanos,
  kTimestampNanos,
  kTime,
  kString,
  kBinary,
  kUuid,
  kObject,
  kArray,
  kVariant,
};

constexpr auto kKindNames = std::to_array<std::string_view>(
    {"VOID", "BOOLEAN", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "DATE", "TIMESTAMP_NTZ",
     "TIMESTAMP", "TIMESTAMP_NTZ_NANOS", "TIMESTAMP_NANOS", "TIME", "STRING", "BINARY", "UUID",
     "OBJECT", "ARRAY", "VARIANT"});

/// By VariantType.
constexpr auto kKindOfType = std::to_array(
    {Kind::kVoid,      Kind::kBoolean,      Kind::kBoolean,        Kind::kBigint,
     Kind::kBigint,    Kind::kBigint,       Kind::kBigint,         Kind::kDouble,
     Kind::kDecimal,   Kind::kDecimal,      Kind::kDecimal,        Kind::kDate,
     Kind::kTimestamp, Kind::kTimestampNtz, Kind::kFloat,          Kind::kBinary,
     Kind::kString,    Kind::kTime,         Kind::kTimestampNanos, Kind::kTimestampNtzNanos,
     Kind::kUuid,      Kind::kObject,       Kind::kArray});

/// Spark counts a bigint as a decimal(20,0).
constexpr int kBigintDigits = 20;

struct SparkOrder {
  bool operator()(std::string_view left, std::string_view right) const {
    return KeyLess(left, right, KeyOrder::kUtf16);
  }
};

struct Schema {
  Kind kind = Kind::kVoid;
  int whole_digits = 0;
  int scale = 0;
  /// An array has one, with no name.
  std::map<std::string_view, std::unique_ptr<Schema>, SparkOrder> members;
};

Kind CommonKind(Kind left, Kind right) {
  const Kind low = std::min(left, right);
  const Kind high = std::max(left, right);
  if (low == high || low == Kind::kVoid) return high;
  if (low == Kind::kDecimal && high == Kind::kFloat) return Kind::kDouble;
  if (low >= Kind::kBigint && high <= Kind::kDouble) return high;
  if (low == Kind::kTimestamp && high == Kind::kTimestampNtzNanos) return Kind::kTimestampNanos;
  if (low >= Kind::kDate && high <= Kind::kTimestampNanos) return high;
  return Kind::kVariant;
}

void Merge(Schema& into, Schema& other) {
  into.kind = CommonKind(into.kind, other.kind);
  into.whole_digits = std::max(into.whole_digits, other.whole_digits);
  into.scale = std::max(into.scale, other.scale);
  if (into.kind == Kind::kDecimal && into.whole_digits + into.scale > kMaxDecimalDigits) {
    into.kind = Kind::kDouble;
  }
  if (into.members.size() < other.members.size()) into.members.swap(other.members);
  // This moves the new names over, and leaves behind those that both have.
  into.members.merge(other.members);
  for (const auto& [name, member] : other.members) Merge(*into.members[name], *member);
}

void DescribeScalar(VariantValue value, Schema& schema) {
  if (schema.kind == Kind::kBigint) schema.whole_digits = kBigintDigits;
  if (schema.kind != Kind::kDecimal) return;
  const Decimal number = WithoutTrailingZeros(value.AsDecimal());
  schema.whole_digits = std::max(CountDigits(number.unscaled) - number.scale, 0);
  schema.scale = number.scale;
}

Status AddField(const VariantMetadata& metadata, uint32_t id, Schema& field, Schema& object) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(id));
  if (object.members.emplace(name, std::make_unique<Schema>(std::move(field))).second) {
    return Status::OK();
  }
  return MalformedVariant("an object has the key ", std::string_view(Quoted(name)), " twice");
}

Status Describe(const VariantMetadata& metadata, VariantValue value, int depth, Schema& schema) {
  schema.kind = kKindOfType[static_cast<size_t>(value.type())];
  if (!IsContainer(value.type())) {
    DescribeScalar(value, schema);
    return Status::OK();
  }
  if (depth >= kMaxDepth) return NestedTooDeep();
  if (schema.kind == Kind::kArray) schema.members[""] = std::make_unique<Schema>();
  MemberReader members(value);
  for (uint32_t i = 0; i < members.size(); ++i) {
    VariantValue member;
    if (!members.Read(i, &member)) return members.WhyMalformed(i);
    Schema described;
    ARROW_RETURN_NOT_OK(Describe(metadata, member, depth + 1, described));
    if (schema.kind == Kind::kArray) {
      Merge(*schema.members.begin()->second, described);
    } else {
      ARROW_RETURN_NOT_OK(AddField(metadata, members.FieldId(i), described, schema));
    }
  }
  return Status::OK();
}

void Print(const Schema& schema, ByteBuffer& out) {
  out.Append(kKindNames[static_cast<size_t>(schema.kind)]);
  if (schema.kind == Kind::kDecimal) {
    out.Append(fmt::format("({},{})", schema.whole_digits + schema.scale, schema.scale));
  }
  if (schema.kind != Kind::kObject && schema.kind != Kind::kArray) return;
  out.AppendByte('<');
  std::string_view separator;
  for (const auto& [name, member] : schema.members) {
    out.Append(std::exchange(separator, ", "));
    if (schema.kind == Kind::kObject) AppendAsUtf8(out, QuoteNameIfNeeded(name) + ": ");
    Print(*member, out);
  }
  out.AppendByte('>');
}

}  // namespace

Result<std::string> SchemaOfVariant(const VariantMetadata& metadata, VariantValue value) {
  Schema schema;
  ARROW_RETURN_NOT_OK(Describe(metadata, value, 0, schema));
  ByteBuffer text;
  Print(schema, text);
  return std::string(text.view());
}

}  // namespace varlake
