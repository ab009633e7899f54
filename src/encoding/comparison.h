#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

#include "varlake/encoding/flat.h"

// Compare() is a Map() of one of the two functions here. They reach the leaves of a tree of
// encodings as any function does, and one that finds them behind its RowFunction, with target(),
// answers without decoding.

namespace varlake::lazy {

/// A comparison as data, so that one loop for each type serves all six.
struct Answers {
  explicit Answers(LazyArray::Comparison comparison);

  template <typename T>
  bool operator()(const T& left, const T& right) const {
    return ((less && left < right) || (equal && left == right) || (greater && left > right)) !=
           negated;
  }

  bool less;
  bool equal;
  bool greater;
  /// A NaN is unequal to everything, but neither less nor greater.
  bool negated;
};

/// Compares rows with the one row of `constant`, which has their type and is not NULL.
struct CompareWith {
  Result<ArrayPtr> operator()(const ArrayPtr& rows) const;

  Answers answers;
  ArrayPtr constant;
};

/// Whether the integer that is stored for a row, in up to 128 bits, lies from `low` to `high`.
struct IntegerRange {
  /// Integers below `equal` count as less, and those from `greater` on as greater.
  static IntegerRange Of(Answers answers, Int128 equal, Int128 greater);

  /// The same test for a type of up to 64 bits, with bounds that ascend and are of that type.
  IntegerRange Within(const arrow::DataType& type) const;

  /// The test for such integers before `reference` is added to them, wrapping.
  IntegerRange Before(Int128 reference, const arrow::DataType& type) const;

  Result<ArrayPtr> operator()(const ArrayPtr& rows) const;

  Int128 low = 0;
  Int128 high = 0;
  bool negated = false;
};

/// For an array that replaces or hides some rows of `values`. A constant is then none any more.
inline Encoding EncodingAround(const LazyArray& values) {
  return values.encoding() == Encoding::kConstant ? Encoding::kSparse : values.encoding();
}

/// Whether values of the type are integers, dates, times or decimals.
bool IsStoredAsInteger(const arrow::DataType& type);

/// The first number from `low` on for which `holds`, as it then does for all, or else `end`.
Int128 FirstWhere(Int128 low, Int128 end, const std::function<bool(Int128)>& holds);

/// `values`, but for the functions of Map() for which `shortcut` gives an array and not null.
LazyArrayPtr WithShortcut(LazyArrayPtr values,
                          std::function<Made(const LazyArray::RowFunction&)> shortcut);

/// Orders text that comes in pieces against a constant, and stops at the first difference.
class TextProbe {
 public:
  explicit TextProbe(const CompareWith& comparison);

  /// For the low `size` bytes of `word`, at most 8, which follow `matched` equal ones. Zero if they
  /// are equal too, and then `matched` counts them.
  int Order(uint64_t word, size_t size, size_t& matched) const {
    const size_t common = std::min(size, size_ - matched);
    const uint64_t wanted = Load<uint64_t>(padded_.data() + matched);
    const size_t same = std::countr_zero(word ^ wanted) / 8;
    if (same < common) return (word >> 8 * same & 0xFF) < (wanted >> 8 * same & 0xFF) ? -1 : 1;
    matched += common;
    return common < size ? 1 : 0;
  }

  /// For a row that has ended, or whose last piece gave another `order` than zero.
  bool Answer(int order, size_t matched) const {
    return by_order_[1 + (order == 0 && matched < size_ ? -1 : order)];
  }

 private:
  std::string padded_;
  size_t size_;
  std::array<bool, 3> by_order_;
};

}  // namespace varlake::lazy
