#pragma once

#include <arrow/array.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// What a column's values mean, whichever of Arrow's many layouts holds them.
enum class CellType : uint8_t {
  kNull,
  kBoolean,
  kInteger,
  kDecimal,
  kWideDecimal,  ///< Beyond SQL's: more than 38 digits, or a negative scale.
  kFloat,
  kDouble,
  kText,
  kBinary,
  kUuid,
  kDate,
  kTime,
  kTimestamp,
  kTimestampNtz,
  kVariant,
  kStruct,
  kList,
  kMap,
  kUnsupported,
};

CellType CellTypeOf(const arrow::Field& field);

/// The type of the values behind any dictionary or extension. It lives as long as `type`.
std::shared_ptr<arrow::DataType> ValueTypeOf(const std::shared_ptr<arrow::DataType>& type);

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kNanosPerDay = 86'400 * kNanosPerSecond;

/// Row access to an Arrow array of any type, with the layout worked out once. Keeps it alive.
class Cells {
 public:
  /// `field` says where the Variants are. They must be unshredded.
  static Result<Cells> Make(const arrow::Field& field, std::shared_ptr<arrow::Array> array);

  CellType type() const { return type_; }
  int64_t length() const { return array_->length(); }
  const std::shared_ptr<arrow::Array>& array() const { return array_; }

  bool IsNull(int64_t row) const {
    if (validity_ != nullptr && !arrow::bit_util::GetBit(validity_, offset_ + row)) return true;
    return check_bytes_ ? bytes_.IsNull(row) : type_ == CellType::kNull;
  }
  bool may_have_nulls() const {
    return validity_ != nullptr || check_bytes_ || type_ == CellType::kNull;
  }

  /// Calls `visit` with a null pointer to the C++ type of an integer, decimal, date or time.
  template <typename Visitor>
  auto VisitIntegerType(Visitor visit) const {
    switch (width_) {
      case 1:
        return is_unsigned_ ? visit(kTag<uint8_t>) : visit(kTag<int8_t>);
      case 2:
        return is_unsigned_ ? visit(kTag<uint16_t>) : visit(kTag<int16_t>);
      case 4:
        return is_unsigned_ ? visit(kTag<uint32_t>) : visit(kTag<int32_t>);
      case 8:
        return is_unsigned_ ? visit(kTag<uint64_t>) : visit(kTag<int64_t>);
      default:
        return visit(kTag<Int128>);
    }
  }

  template <typename T>
  T Fixed(int64_t row) const {
    return Load<T>(values_ + (offset_ + row) * width_);
  }

  bool Boolean(int64_t row) const { return arrow::bit_util::GetBit(values_, offset_ + row); }

  /// The stored number of an integer, a decimal (see scale()) or a date or time (see unit()).
  Int128 Integer(int64_t row) const {
    return VisitIntegerType([&]<typename T>(const T*) -> Int128 { return Fixed<T>(row); });
  }
  int scale() const { return scale_; }
  /// In nanoseconds.
  int64_t unit() const { return unit_; }

  double Real(int64_t row) const {
    if (width_ == 8) return Fixed<double>(row);
    return width_ == 4 ? Fixed<float>(row) : HalfFloat(row);
  }

  std::string_view Bytes(int64_t row) const { return bytes_[row]; }

  /// A decimal of either kind in plain notation, with all the digits of its scale.
  void WriteDecimalText(ByteBuffer& out, int64_t row) const;

  Result<Variant> VariantAt(int64_t row) const;

  /// A struct's members; a list's elements; a map's keys, then its values.
  const std::vector<Cells>& children() const { return children_; }
  const std::string& name() const { return name_; }

  /// The rows of children() that make up one list or map.
  struct Range {
    int64_t begin;
    int64_t end;
  };
  Range Entries(int64_t row) const;

 private:
  template <typename T>
  static constexpr const T* kTag = nullptr;

  void OpenFixedWidth();
  Status OpenChildren();
  Status AddChild(const arrow::Field& field, std::shared_ptr<arrow::Array> array);
  float HalfFloat(int64_t row) const;

  std::shared_ptr<arrow::Array> array_;
  std::string name_;
  BinaryColumn bytes_;
  std::vector<Cells> children_;
  const uint8_t* validity_ = nullptr;
  const uint8_t* values_ = nullptr;
  int64_t offset_ = 0;
  int64_t unit_ = 1;
  int width_ = 0;
  int scale_ = 0;
  CellType type_ = CellType::kNull;
  bool is_unsigned_ = false;
  /// Whether a dictionary's own values may be NULL.
  bool check_bytes_ = false;
};

}  // namespace varlake
