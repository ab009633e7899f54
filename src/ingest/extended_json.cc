#include "varlake/ingest/extended_json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "varlake/ingest/value_tools.h"
#include "varlake/util/base64.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/number_parse.h"
#include "varlake/variant/scalar_cast.h"

namespace varlake {
namespace {

constexpr size_t kUuidBytes = 16;

enum class Outcome : uint8_t { kWritten, kRounded, kKept, kMalformed };

/// `inner` is the value under the wrapper's key.
using Unwrap = Outcome (*)(ByteBuffer& out, const Variant& inner, const Variant& wrapper);

template <typename T, typename Write>
Outcome WriteIfSound(const std::optional<T>& value, Write write) {
  if (value) write(*value);
  return value ? Outcome::kWritten : Outcome::kMalformed;
}

std::optional<std::string> DecodeHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(hex.begin(), hex.begin() + 2, byte, 16).ptr != hex.begin() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Outcome Text(ByteBuffer& out, const Variant& inner, const Variant& /*wrapper*/) {
  if (!IsString(inner)) return Outcome::kMalformed;
  WriteString(out, TextOf(inner));
  return Outcome::kWritten;
}

Outcome Undefined(ByteBuffer& out, const Variant& /*inner*/, const Variant& /*wrapper*/) {
  WriteNull(out);
  return Outcome::kWritten;
}

Outcome Integer(ByteBuffer& out, const Variant& inner, const Variant& /*wrapper*/) {
  return WriteIfSound(IntegerOf(inner), [&](int64_t value) { WriteInteger(out, value); });
}

Outcome Double(ByteBuffer& out, const Variant& inner, const Variant& /*wrapper*/) {
  return WriteIfSound(CastToFloating<double>(inner.value), [&](const Converted<double>& number) {
    WriteFixed(out, VariantType::kDouble, number.value);
  });
}

Outcome Decimal128(ByteBuffer& out, const Variant& inner, const Variant& wrapper) {
  const std::string_view text = TextOf(inner);
  const size_t e = std::min(text.find_first_of("eE"), text.size());
  const auto fraction = static_cast<int64_t>(e - std::min(text.find('.'), e - 1) - 1);
  const int64_t exponent = e < text.size() ? ParseInteger(text.substr(e + 1)).value_or(0) : 0;
  const auto scale = static_cast<int>(std::clamp<int64_t>(
      fraction - std::clamp<int64_t>(exponent, INT32_MIN, INT32_MAX), 0, kMaxDecimalDigits));
  if (const Conversion<Int128> digits = ParseDecimal(text, kMaxDecimalDigits, scale);
      digits && digits->exact) {
    WriteDecimal(out, {digits->value, scale});
    return Outcome::kWritten;
  }
  const Outcome outcome = Double(out, inner, wrapper);
  const bool is_finite = text.find_first_of("0123456789") != std::string_view::npos;
  return outcome == Outcome::kWritten && is_finite ? Outcome::kRounded : outcome;
}

Outcome Date(ByteBuffer& out, const Variant& inner, const Variant& /*wrapper*/) {
  std::optional<int64_t> micros = ParseIsoTimestamp(TextOf(inner));
  if (!IsString(inner)) {
    const std::optional<int64_t> millis = IntegerOf(FieldOf(inner, "$numberLong").value_or(inner));
    // BSON reaches a thousand times further.
    if (millis && __builtin_mul_overflow(*millis, 1000, &micros.emplace())) return Outcome::kKept;
  }
  return WriteIfSound(micros,
                      [&](int64_t value) { WriteFixed(out, VariantType::kTimestamp, value); });
}

Outcome Uuid(ByteBuffer& out, const Variant& inner, const Variant& /*wrapper*/) {
  std::string hex(TextOf(inner));
  std::erase(hex, '-');
  return WriteIfSound(hex.size() == 2 * kUuidBytes ? DecodeHex(hex) : std::nullopt,
                      [&](const std::string& bytes) { WriteUuid(out, bytes); });
}

Outcome Binary(ByteBuffer& out, const Variant& inner, const Variant& wrapper) {
  const Variant base64 = FieldOf(inner, "base64").value_or(inner);
  const std::optional<int64_t> subtype =
      IntegerOf(FieldOf(inner, "subType").value_or(FieldOrNull(wrapper, "$type")));
  const std::optional<std::string> bytes = DecodeBase64(TextOf(base64));
  if (!IsString(base64) || !bytes) return Outcome::kMalformed;
  if (subtype == 4 && bytes->size() == kUuidBytes) {
    WriteUuid(out, *bytes);
  } else if (subtype && *subtype >= 0 && *subtype <= 5) {
    WriteBinary(out, *bytes);
  } else {
    // Encrypted data and vectors mean nothing without their subtype.
    return Outcome::kKept;
  }
  return Outcome::kWritten;
}

constexpr std::array<std::pair<std::string_view, Unwrap>, 10> kWrappers = {{
    {"$oid", Text},
    {"$date", Date},
    {"$numberInt", Integer},
    {"$numberLong", Integer},
    {"$numberDouble", Double},
    {"$numberDecimal", Decimal128},
    {"$binary", Binary},
    {"$uuid", Uuid},
    {"$symbol", Text},
    {"$undefined", Undefined},
}};

Result<Outcome> WriteUnwrapped(ByteBuffer& out, const Variant& object) {
  const VariantContainer fields = object.value.AsContainer();
  if (fields.size() == 0 || fields.size() > 2) return Outcome::kKept;
  ARROW_ASSIGN_OR_RAISE(const std::string_view key, object.metadata.Key(fields.FieldId(0)));
  if (!key.starts_with('$') ||
      (fields.size() == 2 && (key != "$binary" || !FieldOf(object, "$type")))) {
    return Outcome::kKept;
  }
  const auto* wrapper =
      std::ranges::find(kWrappers, key, &std::pair<std::string_view, Unwrap>::first);
  if (wrapper == kWrappers.end()) return Outcome::kKept;
  return wrapper->second(out, FieldOrNull(object, key), object);
}

/// Only a wrapper gives a decimal. A bare fraction is a double, unless that would lose digits.
bool WasDouble(VariantValue value) {
  return IsDecimal(value.type()) && value.AsDecimal().scale != 0 &&
         FitsDigits(WithoutTrailingZeros(value.AsDecimal()).unscaled,
                    std::numeric_limits<double>::max_digits10);
}

}  // namespace

Status DecodeExtendedJson(VariantBuilder& builder, const Variant& value, JsonChanges& changes) {
  if (IsObject(value)) {
    ARROW_ASSIGN_OR_RAISE(const Outcome outcome, WriteUnwrapped(builder.out(), value));
    if (outcome == Outcome::kMalformed) {
      return Status::Invalid(QuotedJson(value), " is not valid Extended JSON");
    }
    changes.rounded_numbers += int{outcome == Outcome::kRounded};
    if (outcome != Outcome::kKept) return Status::OK();
  }
  if (IsContainer(value.value.type())) {
    return RewriteMembers(builder, value, [&](std::string_view /*name*/, const Variant& member) {
      return DecodeExtendedJson(builder, member, changes);
    });
  }
  if (WasDouble(value.value)) {
    Double(builder.out(), value, value);
  } else {
    builder.out().Append(value.value.bytes());
  }
  return Status::OK();
}

}  // namespace varlake
