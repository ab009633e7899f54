#include "varlake/encoding/patches.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/simd.h"

namespace varlake::lazy {
namespace {

/// A sequence or a constant can claim any count for free. This many take 1 GiB.
constexpr int64_t kMostAscending = int64_t{1} << 27;

class Patched final : public LazyArray {
 public:
  Patched(LazyArrayPtr base, PatchIndex patches)
      : LazyArray(EncodingAround(*base), base->type(), base->length()),
        base_(std::move(base)),
        patches_(std::move(patches)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, base_->Flatten(offset, length));
    return patches_.Apply(std::move(flat), offset);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, base_->Take(rows));
    return patches_.Apply(std::move(flat), rows);
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    // Another function might fail on what lies under a patch.
    if (function.target<CompareWith>() == nullptr && function.target<IntegerRange>() == nullptr) {
      return LazyArray::DoMap(type, function);
    }
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr base, base_->Map(type, function));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, patches_.values()->Map(type, function));
    return WithPatches(std::move(base), patches_.WithValues(std::move(values)));
  }

  LazyArrayPtr base_;
  PatchIndex patches_;
};

}  // namespace

Result<Ascending> Ascending::Of(const LazyArray& integers, const char* what) {
  if (integers.length() > kMostAscending) {
    return Status::CapacityError(integers.length(), " ", what, " are too many for one array");
  }
  ARROW_ASSIGN_OR_RAISE(Integers wide, Integers::Of(integers.Flatten(), what));
  const std::span values(reinterpret_cast<const uint64_t*>(wide.values.data()), wide.values.size());
  const int64_t faults = Vectorized([=] {
    int64_t count = 0;
    for (size_t i = 1; i < values.size(); ++i) count += values[i] <= values[i - 1];
    return count;
  });
  if (faults != 0) {
    const auto at = std::ranges::adjacent_find(values, std::greater_equal()) - values.begin();
    return Status::Invalid("the ", what, " do not ascend: ", wide[at + 1], " follows ", wide[at]);
  }
  if (arrow::is_signed_integer(integers.type()->id()) && !values.empty() &&
      wide.values.back() < 0) {
    return Status::Invalid("one of the ", what, " is negative: ", wide.values.back());
  }
  return Ascending{std::move(wide.owner), values};
}

int64_t Ascending::Rank(uint64_t value) const {
  return std::ranges::lower_bound(values, value) - values.begin();
}

Result<PatchIndex> PatchIndex::Make(const TypePtr& type, const Patches& patches, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckWindow(patches.offset, length));
  PatchIndex index;
  if (patches.indices == nullptr && patches.values == nullptr) return index;
  ARROW_RETURN_NOT_OK(CheckIntegers(patches.indices, "patch indices"));
  ARROW_RETURN_NOT_OK(CheckLength(patches.values, patches.indices->length(), "patch values"));
  ARROW_ASSIGN_OR_RAISE(index.values_, OfType(type, patches.values, "patch values"));
  ARROW_ASSIGN_OR_RAISE(index.indices_, Ascending::Of(*patches.indices, "patch indices"));
  index.offset_ = patches.offset;
  return index;
}

PatchIndex PatchIndex::WithValues(LazyArrayPtr values) const {
  PatchIndex index = *this;
  index.values_ = std::move(values);
  return index;
}

PatchIndex PatchIndex::From(int64_t offset) const {
  PatchIndex index = *this;
  index.offset_ += offset;
  return index;
}

PatchIndex::Range PatchIndex::Within(int64_t offset, int64_t length) const {
  const uint64_t origin = offset_ + offset;
  const int64_t first = indices_.Rank(origin);
  return {first, {indices_.values.subspan(first, indices_.Rank(origin + length) - first), origin}};
}

PatchIndex::Matches PatchIndex::Find(Rows rows) const {
  const auto all = indices_.values;
  Matches matches;
  if (rows.empty()) return matches;
  const Range near = Within(rows.front(), rows.back() - rows.front() + 1);
  // Looking for a patch among the rows costs as much as passing this many of them.
  constexpr int64_t kSearchCost = 16;
  if (near.rows.size() * kSearchCost < std::ssize(rows)) {
    auto row = rows.begin();
    for (int64_t i = 0; i < near.rows.size(); ++i) {
      row = std::lower_bound(row, rows.end(), rows.front() + near.rows[i]);
      if (*row != rows.front() + near.rows[i]) continue;
      matches.places.push_back(row - rows.begin());
      matches.patches.push_back(near.first + i);
    }
    return matches;
  }
  auto next = all.begin() + near.first;
  for (size_t i = 0; i < rows.size() && next != all.end(); ++i) {
    const uint64_t wanted = offset_ + rows[i];
    if (*next < wanted) {
      // Indices ascend strictly, which bounds how far ahead the wanted one can be.
      const auto reach = std::min<uint64_t>(wanted - *next, all.end() - next);
      next = std::lower_bound(next + 1, next + static_cast<int64_t>(reach), wanted);
    }
    if (next == all.end() || *next != wanted) continue;
    matches.places.push_back(i);
    matches.patches.push_back(next - all.begin());
  }
  return matches;
}

Result<ArrayPtr> PatchIndex::Apply(ArrayPtr flat, int64_t offset) const {
  const Range range = Within(offset, flat->length());
  if (range.rows.size() == 0) return flat;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Flatten(range.first, range.rows.size()));
  return Overlay(std::move(flat), range.rows, *values);
}

Result<ArrayPtr> PatchIndex::Apply(ArrayPtr flat, Rows rows) const {
  const Matches matches = Find(rows);
  if (matches.places.empty()) return flat;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Take(matches.patches));
  return Overlay(std::move(flat), {matches.places}, *values);
}

LazyArrayPtr WithPatches(LazyArrayPtr base, PatchIndex patches) {
  if (patches.values() == nullptr) return base;
  return std::make_shared<Patched>(std::move(base), std::move(patches));
}

}  // namespace varlake::lazy
