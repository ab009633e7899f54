#pragma once

#include <parquet/statistics.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace parquet {
class ColumnDescriptor;
}

namespace varlake {

/// The least and greatest value of a page or column chunk, in its column's sort order.
class Bounds {
 public:
  explicit Bounds(const parquet::ColumnDescriptor& column);

  /// Adds values as PLAIN stores them, without lengths. A boolean is one byte.
  void Add(std::span<const std::string_view> values);

  /// Adds values of a fixed width that lie end to end.
  void AddAll(std::string_view values, size_t width);

  void Merge(const Bounds& other);
  void Clear() { empty_ = true, has_nan_ = false; }

  /// For byte strings: how many bytes all begin with.
  size_t CommonPrefix() const;

  /// Long byte strings are cut to bounds that are still true. With a NaN there are no bounds,
  /// since readers disagree on where it sorts.
  parquet::EncodedStatistics Encode(int64_t null_count) const;

 private:
  enum class Order : uint8_t {
    kBytes,
    kSignedBytes,
    kInt32,
    kInt64,
    kUInt32,
    kUInt64,
    kFloat,
    kDouble
  };

  void AddOne(std::string_view value);
  bool Less(std::string_view left, std::string_view right) const;
  template <typename T>
  void AddNumbers(std::string_view values);

  Order order_;
  bool signed_order_;
  bool variable_length_;
  bool empty_ = true;
  bool has_nan_ = false;
  std::string min_;
  std::string max_;
};

}  // namespace varlake
