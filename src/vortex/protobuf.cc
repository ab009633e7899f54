#include "varlake/vortex/protobuf.h"

#include <ranges>

#include "varlake/util/bytes.h"

namespace varlake::vortex {
namespace {

constexpr int kLongestVarint = 10;
constexpr uint64_t kLargestFieldNumber = (1 << 29) - 1;

Status Damaged() { return Status::Invalid("protobuf metadata is damaged"); }

bool TakeVarint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (int i = 0; i < kLongestVarint && i < std::ssize(bytes); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    if (i == kLongestVarint - 1 && byte > 1) return false;
    value |= uint64_t{byte & 0x7FU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

template <typename T>
bool TakeFixed(std::string_view& bytes, uint64_t& value) {
  if (bytes.size() < sizeof(T)) return false;
  value = Load<T>(bytes.data());
  bytes.remove_prefix(sizeof(T));
  return true;
}

bool TakeField(std::string_view& bytes, ProtoField& field) {
  uint64_t key = 0;
  if (!TakeVarint(bytes, key) || key >> 3 == 0 || key >> 3 > kLargestFieldNumber) return false;
  field.number = static_cast<uint32_t>(key >> 3);
  field.wire = static_cast<Wire>(key & 7);
  switch (field.wire) {
    case Wire::kVarint:
      return TakeVarint(bytes, field.value);
    case Wire::kFixed32:
      return TakeFixed<uint32_t>(bytes, field.value);
    case Wire::kFixed64:
      return TakeFixed<uint64_t>(bytes, field.value);
    case Wire::kBytes:
      if (!TakeVarint(bytes, field.value) || field.value > bytes.size()) return false;
      field.bytes = bytes.substr(0, field.value);
      bytes.remove_prefix(field.value);
      return true;
  }
  return false;
}

void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

}  // namespace

Result<ProtoMessage> ProtoMessage::Parse(std::string_view bytes) {
  ProtoMessage message;
  if (!bytes.empty()) message.fields_.reserve(6);
  while (!bytes.empty()) {
    if (!TakeField(bytes, message.fields_.emplace_back())) return Damaged();
  }
  return message;
}

std::optional<uint64_t> ProtoMessage::FindVarint(uint32_t number) const {
  for (const ProtoField& field : std::views::reverse(fields_)) {
    if (field.number == number && field.wire == Wire::kVarint) return field.value;
  }
  return std::nullopt;
}

std::optional<std::string_view> ProtoMessage::FindBytes(uint32_t number) const {
  for (const ProtoField& field : std::views::reverse(fields_)) {
    if (field.number == number && field.wire == Wire::kBytes) return field.bytes;
  }
  return std::nullopt;
}

std::vector<std::string_view> ProtoMessage::RepeatedBytes(uint32_t number) const {
  std::vector<std::string_view> values;
  for (const ProtoField& field : fields_) {
    if (field.number == number && field.wire == Wire::kBytes) values.push_back(field.bytes);
  }
  return values;
}

Result<std::vector<uint64_t>> ProtoMessage::RepeatedVarints(uint32_t number) const {
  std::vector<uint64_t> values;
  for (const ProtoField& field : fields_) {
    if (field.number != number) continue;
    if (field.wire == Wire::kVarint) values.push_back(field.value);
    for (std::string_view packed = field.bytes; !packed.empty();) {
      if (!TakeVarint(packed, values.emplace_back())) return Damaged();
    }
  }
  return values;
}

void ProtoWriter::AppendKey(uint32_t number, Wire wire) {
  AppendVarint(out_, uint64_t{number} << 3 | static_cast<uint8_t>(wire));
}

ProtoWriter& ProtoWriter::Varint(uint32_t number, uint64_t value) {
  return value != 0 ? PresentVarint(number, value) : *this;
}

ProtoWriter& ProtoWriter::PresentVarint(uint32_t number, uint64_t value) {
  AppendKey(number, Wire::kVarint);
  AppendVarint(out_, value);
  return *this;
}

ProtoWriter& ProtoWriter::Fixed32(uint32_t number, uint32_t bits) {
  AppendKey(number, Wire::kFixed32);
  out_ += BytesOf(bits);
  return *this;
}

ProtoWriter& ProtoWriter::Fixed64(uint32_t number, uint64_t bits) {
  AppendKey(number, Wire::kFixed64);
  out_ += BytesOf(bits);
  return *this;
}

ProtoWriter& ProtoWriter::Bytes(uint32_t number, std::string_view bytes) {
  AppendKey(number, Wire::kBytes);
  AppendVarint(out_, bytes.size());
  out_ += bytes;
  return *this;
}

ProtoWriter& ProtoWriter::PackedVarints(uint32_t number, std::span<const uint64_t> values) {
  std::string packed;
  for (const uint64_t value : values) AppendVarint(packed, value);
  return values.empty() ? *this : Bytes(number, packed);
}

}  // namespace varlake::vortex
