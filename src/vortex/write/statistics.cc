#include "varlake/vortex/write/statistics.h"

#include <algorithm>
#include <ranges>

#include "varlake/util/byte_bounds.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/column.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/text.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

/// Orders as the numbers do, and -0.0 before 0.0.
uint64_t OrderKey(uint64_t number, PType type) {
  if (IsInteger(type)) return IsUnsigned(type) ? number : number ^ uint64_t{1} << 63;
  const uint64_t high = number << (64 - 8 * ByteWidth(type));
  return high >> 63 != 0 ? ~high : high | uint64_t{1} << 63;
}

bool DecimalLess(std::string_view left, std::string_view right) {
  if (left.back() != right.back())
    return static_cast<int8_t>(left.back()) < static_cast<int8_t>(right.back());
  return std::lexicographical_compare(left.rbegin(), left.rend(), right.rbegin(), right.rend(),
                                      std::less<uint8_t>());
}

}  // namespace

bool Statistics::IsOrdered(const Shape& shape) {
  return shape.holds_numbers() || (shape.holds_strings() && shape.type.kind != Kind::kExtension);
}

bool Statistics::HasNans(const Shape& shape) {
  return shape.type.kind == Kind::kPrimitive && !IsInteger(shape.type.ptype);
}

Statistics::Statistics(const Leaf& rows, bool with_bounds) : shape_(&rows.shape) {
  if (shape_->type.nullable) null_count = rows.present.size() - rows.present.count();
  if (rows.present.count() == 0 || !IsOrdered(*shape_)) return;
  if (HasNans(*shape_)) {
    BoundFloats(rows);
  } else if (shape_->holds_numbers()) {
    const Survey survey({rows.numbers, shape_->type.storage().ptype});
    min = {.number = survey.min};
    max = {.number = survey.max};
  } else if (with_bounds) {
    BoundStrings(rows);
  }
}

void Statistics::BoundFloats(const Leaf& rows) {
  const PType type = shape_->type.ptype;
  const int shift = 65 - 8 * ByteWidth(type);
  const int exponent_bits = type == PType::kF64 ? 11 : type == PType::kF32 ? 8 : 5;
  const uint64_t infinity = UINT64_MAX << (64 - exponent_bits);
  std::pair<uint64_t, uint64_t> low = {UINT64_MAX, 0};
  std::pair<uint64_t, uint64_t> high = {0, 0};
  for (const uint64_t bits : rows.numbers) {
    if (bits << shift > infinity) {
      ++nan_count;
      continue;
    }
    const uint64_t key = OrderKey(bits, type);
    if (key < low.first) low = {key, bits};
    if (key > high.first) high = {key, bits};
  }
  if (nan_count == rows.numbers.size()) return;
  min = {.number = low.second};
  max = {.number = high.second};
}

void Statistics::BoundStrings(const Leaf& rows) {
  if (shape_->type.kind == Kind::kDecimal) {
    const auto values = std::views::iota(size_t{0}, rows.strings.size()) |
                        std::views::transform([&](size_t row) { return rows.strings[row]; });
    const auto [low, high] = std::ranges::minmax(values, DecimalLess);
    min = {.bytes = std::string(low)};
    max = {.bytes = std::string(high)};
    return;
  }
  const auto [low, high] = LeastAndGreatest(rows.strings);
  min = {.bytes = ShortLowerBound(low), .is_exact = low.size() <= kLongestBound};
  max = {.bytes = ShortUpperBound(high), .is_exact = high.size() <= kLongestBound};
  max->is_infinite = max->bytes.size() > kLongestBound;
}

bool Statistics::Less(const Bound& left, const Bound& right) const {
  const DType& type = shape_->type.storage();
  if (shape_->holds_numbers())
    return OrderKey(left.number, type.ptype) < OrderKey(right.number, type.ptype);
  if (left.is_infinite || right.is_infinite) return !left.is_infinite;
  return type.kind == Kind::kDecimal ? DecimalLess(left.bytes, right.bytes)
                                     : left.bytes < right.bytes;
}

void Statistics::Merge(const Statistics& other) {
  if (other.min && (!min || Less(*other.min, *min))) min = other.min;
  if (other.max && (!max || Less(*max, *other.max))) max = other.max;
  null_count += other.null_count;
  nan_count += other.nan_count;
}

StoredStatistics Statistics::Stored() const {
  const DType& type = shape_->type.storage();
  const auto scalar = [&](const std::optional<Bound>& bound) -> std::string {
    if (!bound || bound->is_infinite) return "";
    if (type.kind == Kind::kBool) return BoolScalar(bound->number != 0);
    return shape_->holds_numbers() ? NumberScalar(bound->number, type.ptype)
                                   : BytesScalar(bound->bytes, type);
  };
  return {.min = scalar(min),
          .max = scalar(max),
          .min_is_exact = min && min->is_exact,
          .max_is_exact = max && max->is_exact,
          .null_count = null_count,
          .nan_count = HasNans(*shape_) ? std::optional(nan_count) : std::nullopt};
}

}  // namespace varlake::vortex
