#include "varlake/table/caches/input_keys.h"

#include <arrow/array.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "varlake/hudi/meta_columns.h"
#include "varlake/util/hash.h"

namespace varlake {

InputKeys::InputKeys(int64_t count, int64_t memory_budget)
    : count_(count),
      has_hashes_(count <= memory_budget / 16),
      words_(std::bit_floor<uint64_t>(std::clamp<int64_t>(count / 2, 1, 1 + memory_budget / 8))) {}

void InputKeys::Add(const arrow::StringArray& keys) {
  if (keys.length() == 0) return;
  std::vector<uint64_t> hashes(keys.length());
  std::string_view least = keys.GetView(0);
  std::string_view greatest = least;
  for (int64_t row = 0; row < keys.length(); ++row) {
    const std::string_view key = keys.GetView(row);
    hashes[row] = HashBytes(key);
    words_[WordOf(hashes[row])].fetch_or(BitsOf(hashes[row]), std::memory_order_relaxed);
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  const std::scoped_lock lock(mutex_);
  if (has_hashes_) hashes_.insert(hashes_.end(), hashes.begin(), hashes.end());
  if (!least_ || least < *least_) least_ = least;
  if (greatest > greatest_) greatest_ = greatest;
}

bool InputKeys::MayOverlap(const RowGroup& rows) const {
  if (!least_) return false;
  const ValueRange range = rows.RangeOf({.column = {std::string(hudi::kRecordKeyColumn)}});
  if (range.min == nullptr || range.min->type->id() != arrow::Type::STRING) return true;
  return static_cast<const arrow::StringScalar&>(*range.min).view() <= greatest_ &&
         static_cast<const arrow::StringScalar&>(*range.max).view() >= *least_;
}

std::span<const uint64_t> InputKeys::SortedHashes() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(hashes_);
  return hashes_;
}

}  // namespace varlake
