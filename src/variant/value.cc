#include "varlake/variant/value.h"

#include "varlake/util/short_text.h"

namespace varlake {

VariantValue::Extent VariantValue::Measure(std::string_view bytes) {
  // With the header byte. Binary and string add their stored length.
  static constexpr std::array<uint8_t, 21> kPrimitiveSizes = {1, 1, 1, 2, 3, 5, 9, 9, 6, 10, 18,
                                                              5, 9, 9, 5, 5, 5, 9, 9, 9, 17};
  const auto header = static_cast<uint8_t>(bytes[0]);
  const auto basic_type = static_cast<BasicType>(header & 3);
  size_t size = 0;
  VariantType type{};
  if (basic_type == BasicType::kPrimitive) {
    type = static_cast<VariantType>(header >> 2);
    if (type > VariantType::kUuid) return {};
    size = kPrimitiveSizes[header >> 2];
    if (size > bytes.size()) return {};
    if (type == VariantType::kBinary || type == VariantType::kString) {
      size += Load<uint32_t>(bytes.data() + 1);
    } else if (!IsInRange(type, bytes.data() + 1)) {
      return {};
    }
  } else {
    type = basic_type == BasicType::kObject ? VariantType::kObject : VariantType::kArray;
    size = VariantContainer().Open(bytes);
  }
  if (size > UINT32_MAX) return {};
  return {static_cast<uint32_t>(size), type};
}

Status VariantValue::WhyMalformed(std::string_view bytes) {
  if (bytes.empty()) return MalformedVariant("a value has no bytes");
  const auto header = static_cast<uint8_t>(bytes[0]);
  if (static_cast<BasicType>(header & 3) == BasicType::kPrimitive) {
    const auto type = static_cast<VariantType>(header >> 2);
    if (type > VariantType::kUuid) {
      return Status::Invalid("[UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT] primitive type ", header >> 2,
                             " is not defined");
    }
    if (IsDecimal(type) && bytes.size() > 1 && Load<uint8_t>(&bytes[1]) > kMaxDecimalDigits) {
      return MalformedVariant("a decimal has scale ", int{Load<uint8_t>(&bytes[1])},
                              "; the most is 38");
    }
    if (type == VariantType::kDecimal16 && bytes.size() >= 2 + sizeof(Int128)) {
      return MalformedVariant("a decimal has more than 38 digits");
    }
    if (type == VariantType::kTime && bytes.size() > sizeof(int64_t)) {
      return MalformedVariant("a time of ", Load<int64_t>(&bytes[1]),
                              " microseconds is not within a day");
    }
  }
  return MalformedVariant("a value runs past the end of its ", bytes.size(), " bytes");
}

[[gnu::flatten]] Result<std::optional<VariantValue>> VariantContainer::Find(
    const VariantMetadata& metadata, std::string_view name) const {
  // A hit of the binary search is certain, but a miss is not: Spark sorts by UTF-16, and DuckDB
  // leaves some objects unsorted. So a miss falls through to the scan.
  constexpr uint32_t kScanUpTo = 16;
  for (uint32_t low = 0, high = size_ > kScanUpTo ? size_ : 0; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(FieldId(middle)));
    const int order = key.compare(name);
    if (order == 0) return At(middle);
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (uint32_t i = 0; i < size_; ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(FieldId(i)));
    if (key.size() != name.size()) continue;
    if (key.size() <= ShortText::kLongest ? ShortText(key) == ShortText(name) : key == name) {
      return At(i);
    }
  }
  return std::nullopt;
}

Result<Variant> Variant::Make(std::string_view metadata, std::string_view value) {
  Variant variant;
  ARROW_ASSIGN_OR_RAISE(variant.metadata, VariantMetadata::Make(metadata));
  ARROW_ASSIGN_OR_RAISE(variant.value, VariantValue::Make(value));
  return variant;
}

}  // namespace varlake
