#include "varlake/variant/json_writer.h"

#include <array>
#include <bit>
#include <cmath>

#include "varlake/variant/datetime.h"
#include "varlake/variant/member_reader.h"
#include "varlake/variant/number_format.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

/// Sets the high bit of the first byte that needs an escape or is not ASCII. Later ones may be set
/// wrongly.
constexpr uint64_t MarkSpecialBytes(uint64_t word) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t control = word - kOnes * ' ';
  const uint64_t quote = (word ^ (kOnes * '"')) - kOnes;
  const uint64_t backslash = (word ^ (kOnes * '\\')) - kOnes;
  return (word | control | quote | backslash) & (kOnes * 0x80);
}

constexpr auto kIsSpecial = [] {
  std::array<bool, 256> special{};
  for (size_t byte = 0; byte < special.size(); ++byte) {
    special[byte] = (MarkSpecialBytes(byte) & 0x80) != 0;
  }
  return special;
}();

/// Copies the leading ASCII that needs no escape, eight bytes at a time, and counts it. `to` has
/// room for the whole text.
size_t CopyPlainBytes(std::string_view text, char* to) {
  size_t i = 0;
  if (text.size() < 8) {
    for (; i < text.size() && !kIsSpecial[static_cast<uint8_t>(text[i])]; ++i) to[i] = text[i];
    return i;
  }
  // The last word overlaps the one before it.
  for (const size_t last = text.size() - 8;; i = std::min(i + 8, last)) {
    const auto word = Load<uint64_t>(&text[i]);
    Store(to + i, word);
    if (const uint64_t marks = MarkSpecialBytes(word)) return i + std::countr_zero(marks) / 8;
    if (i == last) return text.size();
  }
}

void WriteEscape(ByteBuffer& out, char c) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out.AppendByte('\\');
  if (const size_t known = kEscaped.find(c); known != std::string_view::npos) {
    return out.AppendByte(kLetters[known]);
  }
  out.Append(c < 0x10 ? "u000" : "u001");
  out.AppendByte("0123456789ABCDEF"[c & 0xF]);
}

/// Writes the special character or the run of non-ASCII that starts `text`, and counts its bytes.
size_t WriteSpecial(ByteBuffer& out, std::string_view text) {
  if (static_cast<uint8_t>(text[0]) < 0x80) {
    WriteEscape(out, text[0]);
    return 1;
  }
  size_t valid = 0;
  while (valid < text.size() && static_cast<uint8_t>(text[valid]) >= 0x80) {
    const Utf8Sequence sequence = ScanUtf8Sequence(text.substr(valid));
    if (!sequence.valid) {
      out.Append(text.substr(0, valid));
      out.Append(kReplacementCharacter);
      return valid + sequence.size;
    }
    valid += sequence.size;
  }
  out.Append(text.substr(0, valid));
  return valid;
}

[[gnu::noinline]] void FinishSpecialString(ByteBuffer& out, std::string_view text) {
  while (!text.empty()) {
    text.remove_prefix(WriteSpecial(out, text));
    const size_t start = out.size();
    const size_t plain = CopyPlainBytes(text, out.Extend(text.size()));
    out.Truncate(start + plain);
    text.remove_prefix(plain);
  }
  out.AppendByte('"');
}

/// Any primitive but a string or binary, without quotes or a zone.
void WriteBareScalar(ByteBuffer& out, VariantValue value) {
  switch (value.type()) {
    case VariantType::kNull:
      return out.Append("null");
    case VariantType::kTrue:
      return out.Append("true");
    case VariantType::kFalse:
      return out.Append("false");
    case VariantType::kDouble:
      return FormatDouble(out, value.AsDouble());
    case VariantType::kFloat:
      return FormatFloat(out, value.AsFloat());
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16:
      return FormatDecimal(out, WithoutTrailingZeros(value.AsDecimal()));
    case VariantType::kDate:
      return FormatDate(out, static_cast<int32_t>(value.AsInt()));
    case VariantType::kTime:
      return FormatTime(out, value.AsInt());
    case VariantType::kTimestamp:
    case VariantType::kTimestampNtz:
      return FormatTimestamp(out, value.AsInt());
    case VariantType::kTimestampNanos:
    case VariantType::kTimestampNtzNanos:
      return FormatTimestampNanos(out, value.AsInt());
    case VariantType::kUuid:
      return FormatUuid(out, value.AsBytes());
    default:
      return FormatInteger(out, value.AsInt());
  }
}

bool JsonHasLiteralFor(VariantValue value) {
  if (value.type() == VariantType::kDouble) return std::isfinite(value.AsDouble());
  if (value.type() == VariantType::kFloat) return std::isfinite(value.AsFloat());
  return value.type() <= VariantType::kDecimal16;
}

void WriteScalar(ByteBuffer& out, VariantValue value) {
  const VariantType type = value.type();
  if (type == VariantType::kString) return WriteJsonString(out, value.AsBytes());
  if (JsonHasLiteralFor(value)) return WriteBareScalar(out, value);
  out.AppendByte('"');
  if (type == VariantType::kBinary) {
    FormatBase64(out, value.AsBytes());
  } else {
    WriteBareScalar(out, value);
  }
  if (type == VariantType::kTimestamp || type == VariantType::kTimestampNanos) out.Append("+00:00");
  out.AppendByte('"');
}

Status WriteContainer(ByteBuffer& out, const VariantMetadata& metadata, VariantValue value,
                      int depth) {
  if (depth >= kMaxDepth) return NestedTooDeep();
  const bool is_object = value.type() == VariantType::kObject;
  MemberReader members(value);
  out.AppendByte(is_object ? '{' : '[');
  for (uint32_t i = 0; i < members.size(); ++i) {
    if (i != 0) out.AppendByte(',');
    if (is_object) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(members.FieldId(i)));
      WriteJsonString(out, name);
      out.AppendByte(':');
    }
    VariantValue member;
    if (!members.Read(i, &member)) return members.WhyMalformed(i);
    if (IsContainer(member.type())) {
      ARROW_RETURN_NOT_OK(WriteContainer(out, metadata, member, depth + 1));
    } else {
      WriteScalar(out, member);
    }
  }
  out.AppendByte(is_object ? '}' : ']');
  return Status::OK();
}

}  // namespace

Status WriteJson(ByteBuffer& out, const VariantMetadata& metadata, VariantValue value) {
  if (IsContainer(value.type())) return WriteContainer(out, metadata, value, 0);
  WriteScalar(out, value);
  return Status::OK();
}

Status WriteText(ByteBuffer& out, const VariantMetadata& metadata, VariantValue value) {
  if (IsContainer(value.type())) return WriteContainer(out, metadata, value, 0);
  if (value.type() == VariantType::kString || value.type() == VariantType::kBinary) {
    AppendAsUtf8(out, value.AsBytes());
  } else {
    WriteBareScalar(out, value);
  }
  return Status::OK();
}

void WriteJsonString(ByteBuffer& out, std::string_view text) {
  const size_t start = out.size();
  char* quoted = out.Extend(text.size() + 2);
  quoted[0] = '"';
  quoted[text.size() + 1] = '"';
  const size_t plain = CopyPlainBytes(text, quoted + 1);
  if (plain == text.size()) return;
  out.Truncate(start + 1 + plain);
  FinishSpecialString(out, text.substr(plain));
}

void FormatBase64(ByteBuffer& out, std::string_view bytes) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (size_t start = 0; start < bytes.size(); start += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - start);
    uint32_t group = 0;
    for (size_t i = 0; i < count; ++i) group |= Load<uint8_t>(&bytes[start + i]) << (16 - 8 * i);
    char* text = out.Extend(4);
    for (size_t i = 0; i < 4; ++i)
      text[i] = i <= count ? kAlphabet[group >> (18 - 6 * i) & 63] : '=';
  }
}

void FormatUuid(ByteBuffer& out, std::string_view sixteen_bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (size_t i = 0; i < sixteen_bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out.AppendByte('-');
    const auto byte = static_cast<uint8_t>(sixteen_bytes[i]);
    out.AppendByte(kDigits[byte >> 4]);
    out.AppendByte(kDigits[byte & 0xF]);
  }
}

}  // namespace varlake
