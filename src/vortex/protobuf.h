#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "varlake/util/error.h"

// The Protocol Buffers wire format, in which Vortex keeps scalars and the metadata of encodings.

namespace varlake::vortex {

enum class Wire : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct ProtoField {
  uint32_t number = 0;
  Wire wire = Wire::kVarint;
  uint64_t value = 0;      ///< Unless the wire type is kBytes.
  std::string_view bytes;  ///< If it is.
};

/// One level of a message. Borrows its bytes. As in any protobuf parser, the last of a field's
/// occurrences counts, and one with an unexpected wire type is an unknown field.
class ProtoMessage {
 public:
  static Result<ProtoMessage> Parse(std::string_view bytes);

  std::span<const ProtoField> fields() const { return fields_; }

  std::optional<uint64_t> FindVarint(uint32_t number) const;
  std::optional<std::string_view> FindBytes(uint32_t number) const;

  /// Zero or empty where the field is absent.
  uint64_t Varint(uint32_t number) const { return FindVarint(number).value_or(0); }
  std::string_view Bytes(uint32_t number) const { return FindBytes(number).value_or(""); }

  std::vector<std::string_view> RepeatedBytes(uint32_t number) const;
  /// Packed or not.
  Result<std::vector<uint64_t>> RepeatedVarints(uint32_t number) const;

 private:
  std::vector<ProtoField> fields_;
};

/// `ProtoWriter().Varint(1, width).Bytes(3, patches).Finish()`
class ProtoWriter {
 public:
  /// Leaves out a zero, as for a plain field.
  ProtoWriter& Varint(uint32_t number, uint64_t value);
  /// Writes a zero too, as for an optional field or the arm of a oneof.
  ProtoWriter& PresentVarint(uint32_t number, uint64_t value);
  ProtoWriter& Fixed32(uint32_t number, uint32_t bits);
  ProtoWriter& Fixed64(uint32_t number, uint64_t bits);
  /// Text, bytes or a message. Written even if empty.
  ProtoWriter& Bytes(uint32_t number, std::string_view bytes);
  ProtoWriter& PackedVarints(uint32_t number, std::span<const uint64_t> values);

  std::string Finish() { return std::exchange(out_, {}); }

 private:
  void AppendKey(uint32_t number, Wire wire);

  std::string out_;
};

}  // namespace varlake::vortex
