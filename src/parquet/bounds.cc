#include "varlake/parquet/bounds.h"

#include <parquet/schema.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "varlake/util/byte_bounds.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

/// The format asks for -0 as a least zero and +0 as a greatest.
template <typename T>
void WidenZeros(std::string& min, std::string& max) {
  if (Load<T>(min.data()) == 0) Store<T>(min.data(), -T{0});
  if (Load<T>(max.data()) == 0) Store<T>(max.data(), T{0});
}

}  // namespace

Bounds::Bounds(const parquet::ColumnDescriptor& column)
    : signed_order_(column.sort_order() == parquet::SortOrder::SIGNED),
      variable_length_(column.physical_type() == parquet::Type::BYTE_ARRAY) {
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      order_ = signed_order_ ? Order::kInt32 : Order::kUInt32;
      break;
    case parquet::Type::INT64:
      order_ = signed_order_ ? Order::kInt64 : Order::kUInt64;
      break;
    case parquet::Type::FLOAT:
      order_ = Order::kFloat;
      break;
    case parquet::Type::DOUBLE:
      order_ = Order::kDouble;
      break;
    default:
      order_ = signed_order_ ? Order::kSignedBytes : Order::kBytes;
  }
}

bool Bounds::Less(std::string_view left, std::string_view right) const {
  switch (order_) {
    case Order::kBytes:
      return left < right;
    case Order::kSignedBytes:
      return left[0] != right[0] ? Load<int8_t>(left.data()) < Load<int8_t>(right.data())
                                 : left < right;
    case Order::kInt32:
      return Load<int32_t>(left.data()) < Load<int32_t>(right.data());
    case Order::kInt64:
      return Load<int64_t>(left.data()) < Load<int64_t>(right.data());
    case Order::kUInt32:
      return Load<uint32_t>(left.data()) < Load<uint32_t>(right.data());
    case Order::kUInt64:
      return Load<uint64_t>(left.data()) < Load<uint64_t>(right.data());
    case Order::kFloat:
      return Load<float>(left.data()) < Load<float>(right.data());
    default:
      return Load<double>(left.data()) < Load<double>(right.data());
  }
}

void Bounds::Add(std::span<const std::string_view> values) {
  if (order_ != Order::kBytes) {
    for (const std::string_view value : values) AddOne(value);
    return;
  }
  if (values.empty()) return;
  const auto [least, greatest] = LeastAndGreatest(values);
  AddOne(least);
  AddOne(greatest);
}

void Bounds::AddOne(std::string_view value) {
  has_nan_ |= (order_ == Order::kFloat && std::isnan(Load<float>(value.data()))) ||
              (order_ == Order::kDouble && std::isnan(Load<double>(value.data())));
  if (empty_) {
    min_ = max_ = value;
    empty_ = false;
  } else if (Less(max_, value)) {
    max_ = value;
  } else if (Less(value, min_)) {
    min_ = value;
  }
}

template <typename T>
void Bounds::AddNumbers(std::string_view values) {
  T least = Load<T>(values.data());
  T greatest = least;
  for (size_t i = 0; i < values.size(); i += sizeof(T)) {
    least = std::min(least, Load<T>(&values[i]));
    greatest = std::max(greatest, Load<T>(&values[i]));
  }
  AddOne(BytesOf(least));
  AddOne(BytesOf(greatest));
}

void Bounds::AddAll(std::string_view values, size_t width) {
  if (values.empty()) return;
  if (order_ == Order::kInt32) {
    AddNumbers<int32_t>(values);
  } else if (order_ == Order::kInt64) {
    AddNumbers<int64_t>(values);
  } else {
    for (size_t i = 0; i < values.size(); i += width) AddOne(values.substr(i, width));
  }
}

void Bounds::Merge(const Bounds& other) {
  if (other.empty_) return;
  AddOne(other.min_);
  AddOne(other.max_);
  has_nan_ |= other.has_nan_;
}

size_t Bounds::CommonPrefix() const {
  if (empty_ || order_ != Order::kBytes) return 0;
  return std::ranges::mismatch(min_, max_).in1 - min_.begin();
}

parquet::EncodedStatistics Bounds::Encode(int64_t null_count) const {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(null_count);
  statistics.set_is_signed(signed_order_);
  statistics.all_null_value = empty_;
  if (empty_ || has_nan_) return statistics;

  std::string min = variable_length_ ? ShortLowerBound(min_) : min_;
  std::string max = variable_length_ ? ShortUpperBound(max_) : max_;
  statistics.is_min_value_exact = min.size() == min_.size();
  statistics.is_max_value_exact = max.size() == max_.size();
  if (order_ == Order::kFloat) WidenZeros<float>(min, max);
  if (order_ == Order::kDouble) WidenZeros<double>(min, max);
  statistics.set_min(std::move(min));
  statistics.set_max(std::move(max));
  return statistics;
}

}  // namespace varlake
