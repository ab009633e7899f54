#include "varlake/vortex/protobuf.h"

#include <ranges>

#include "varlake/util/bytes.h"
#include "varlake/util/varint.h"

namespace varlake::vortex {
namespace {

constexpr uint64_t kLargestFieldNumber = (1 << 29) - 1;

Status Damaged() { return Status::Invalid("protobuf metadata is damaged"); }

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
  AppendVarint(uint64_t{number} << 3 | static_cast<uint8_t>(wire), out_);
}

ProtoWriter& ProtoWriter::Varint(uint32_t number, uint64_t value) {
  return value != 0 ? PresentVarint(number, value) : *this;
}

ProtoWriter& ProtoWriter::PresentVarint(uint32_t number, uint64_t value) {
  AppendKey(number, Wire::kVarint);
  AppendVarint(value, out_);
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
  AppendVarint(bytes.size(), out_);
  out_ += bytes;
  return *this;
}

ProtoWriter& ProtoWriter::PackedVarints(uint32_t number, std::span<const uint64_t> values) {
  std::string packed;
  for (const uint64_t value : values) AppendVarint(value, packed);
  return values.empty() ? *this : Bytes(number, packed);
}

}  // namespace varlake::vortex
