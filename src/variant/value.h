#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/variant/decimal.h"
#include "varlake/variant/encoding.h"
#include "varlake/variant/metadata.h"

namespace varlake {

class VariantContainer;

/// One encoded value. Borrows its bytes.
///
/// Make() proves that the type is known and that the value's own bytes are all there, so the
/// accessor for that type is safe. Members of a container are checked when asked for.
class VariantValue {
 public:
  /// Variant null.
  VariantValue() = default;

  /// The value that starts at `bytes`. What follows it is ignored.
  static Result<VariantValue> Make(std::string_view bytes) {
    VariantValue value;
    if (!TryMake(bytes, &value)) [[unlikely]] {
      return WhyMalformed(bytes);
    }
    return value;
  }

  /// Make() for hot loops. After false, WhyMalformed() gives the error.
  static bool TryMake(std::string_view bytes, VariantValue* out);
  static Status WhyMalformed(std::string_view bytes);

  VariantType type() const { return type_; }
  std::string_view bytes() const { return {data_, size_}; }

  /// For integers, and the days, microseconds or nanoseconds of dates, times and timestamps.
  int64_t AsInt() const {
    switch (size_ - 1) {
      case 1:
        return Load<int8_t>(data_ + 1);
      case 2:
        return Load<int16_t>(data_ + 1);
      case 4:
        return Load<int32_t>(data_ + 1);
      default:
        return Load<int64_t>(data_ + 1);
    }
  }
  double AsDouble() const { return Load<double>(data_ + 1); }
  float AsFloat() const { return Load<float>(data_ + 1); }

  /// Scale and digits are at most 38. They are not checked against a narrower width's precision.
  Decimal AsDecimal() const {
    const int scale = Load<uint8_t>(data_ + 1);
    if (type_ == VariantType::kDecimal4) return {Load<int32_t>(data_ + 2), scale};
    if (type_ == VariantType::kDecimal8) return {Load<int64_t>(data_ + 2), scale};
    return {Load<Int128>(data_ + 2), scale};
  }

  /// For strings, binary and the 16 bytes of a UUID. UTF-8 is not checked.
  std::string_view AsBytes() const {
    const bool has_length = (data_[0] & 3) == 0 && type_ != VariantType::kUuid;
    return bytes().substr(has_length ? 5 : 1);
  }

  /// For objects and arrays.
  VariantContainer AsContainer() const;

 private:
  static bool IsInRange(VariantType type, const char* payload) {
    if (type == VariantType::kTime) return Load<uint64_t>(payload) < 86'400'000'000;
    if (!IsDecimal(type)) return true;
    return Load<uint8_t>(payload) <= kMaxDecimalDigits &&
           (type != VariantType::kDecimal16 ||
            FitsDigits(Load<Int128>(payload + 1), kMaxDecimalDigits));
  }

  /// Small enough to come back in a register. The size is 0 for what is not a value.
  struct Extent {
    uint32_t size = 0;
    VariantType type = VariantType::kNull;
  };

  /// For any value but a short string.
  static Extent Measure(std::string_view bytes);

  const char* data_ = kNullValue.data();
  uint32_t size_ = 1;
  VariantType type_ = VariantType::kNull;
};

/// The fields of an object or the elements of an array, in stored order.
class VariantContainer {
 public:
  uint32_t size() const { return size_; }

  /// Bytes that all members share. Members of a valid container do not overlap, so a traversal
  /// whose members add up to more has met a value crafted to expand without bound.
  size_t payload_size() const { return payload_.size(); }

  /// For objects, with `i` below size().
  uint32_t FieldId(uint32_t i) const {
    return LoadUnsigned(ids_ + size_t{i} * id_width_, id_width_);
  }

  /// Member `i`, below size(), and whatever follows it. Empty if its offset is out of range.
  std::string_view BytesFrom(uint32_t i) const {
    const uint32_t offset = LoadUnsigned(offsets_ + size_t{i} * offset_width_, offset_width_);
    if (offset > payload_.size()) return {};
    return {payload_.data() + offset, payload_.size() - offset};
  }

  Result<VariantValue> At(uint32_t i) const { return VariantValue::Make(BytesFrom(i)); }

  /// For objects: the field of this name, whatever order the writer sorted the fields in.
  Result<std::optional<VariantValue>> Find(const VariantMetadata& metadata,
                                           std::string_view name) const;

 private:
  friend class VariantValue;

  /// `bytes` starts with a container's header. Gives its whole size, or 0 if it is cut short.
  size_t Open(std::string_view bytes) {
    const auto header = static_cast<uint8_t>(bytes[0]);
    const bool is_object = static_cast<BasicType>(header & 3) == BasicType::kObject;
    const int size_width = (header & (is_object ? 0x40 : 0x10)) != 0 ? 4 : 1;
    if (bytes.size() <= static_cast<size_t>(size_width)) return 0;
    size_ = LoadUnsigned(bytes.data() + 1, size_width);
    offset_width_ = ((header >> 2) & 3) + 1;
    id_width_ = is_object ? ((header >> 4) & 3) + 1 : 0;

    const size_t offsets_start = 1 + size_width + size_t{size_} * id_width_;
    const size_t payload_start = offsets_start + (size_t{size_} + 1) * offset_width_;
    if (payload_start > bytes.size()) return 0;
    const size_t payload_size =
        LoadUnsigned(bytes.data() + payload_start - offset_width_, offset_width_);
    if (payload_size > bytes.size() - payload_start) return 0;
    ids_ = bytes.data() + 1 + size_width;
    offsets_ = bytes.data() + offsets_start;
    payload_ = {bytes.data() + payload_start, payload_size};
    return payload_start + payload_size;
  }

  const char* ids_ = nullptr;
  const char* offsets_ = nullptr;
  std::string_view payload_;
  uint32_t size_ = 0;
  int id_width_ = 0;
  int offset_width_ = 0;
};

inline VariantContainer VariantValue::AsContainer() const {
  VariantContainer container;
  container.Open(bytes());
  return container;
}

inline bool VariantValue::TryMake(std::string_view bytes, VariantValue* out) {
  // Most values are short strings, and this much is small enough to be inlined everywhere.
  if (bytes.empty()) return false;
  const auto header = static_cast<uint8_t>(bytes[0]);
  const bool is_short_string = static_cast<BasicType>(header & 3) == BasicType::kShortString;
  const Extent extent =
      is_short_string ? Extent{1U + (header >> 2), VariantType::kString} : Measure(bytes);
  if (extent.size == 0 || extent.size > bytes.size()) return false;
  out->data_ = bytes.data();
  out->size_ = extent.size;
  out->type_ = extent.type;
  return true;
}

/// A value with the dictionary that its field ids point into.
struct Variant {
  VariantMetadata metadata;
  VariantValue value;

  static Result<Variant> Make(std::string_view metadata, std::string_view value);
};

}  // namespace varlake
