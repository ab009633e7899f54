#include <arrow/scalar.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/patches.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::lazy {
namespace {

/// A constant is a sparse array with no patch in its range.
class SparseArray final : public Rearranging<SparseArray> {
 public:
  /// `fill` is one row.
  static LazyArrayPtr Make(ArrayPtr fill, PatchIndex patches, int64_t length) {
    if (patches.Within(0, length).rows.size() == 0) patches = {};
    return std::make_shared<SparseArray>(std::move(fill), std::move(patches), length);
  }

  SparseArray(ArrayPtr fill, PatchIndex patches, int64_t length)
      : Rearranging(patches.values() != nullptr ? Encoding::kSparse : Encoding::kConstant,
                    fill->type(), length),
        fill_(std::move(fill)),
        patches_(std::move(patches)) {}

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    Bytes fill;
    ViewRows(*fill_, {&fill, 1});
    std::ranges::fill(out, ItemOf<Item>(fill));
    const auto [first, rows] = patches_.Within(offset, std::ssize(out));
    if (rows.size() == 0) return Status::OK();
    std::vector<Item> values(rows.size());
    ARROW_RETURN_NOT_OK(ReadFrom(*patches_.values(), first, std::span(values), owners));
    for (int64_t i = 0; i < rows.size(); ++i) out[rows[i]] = values[i];
    return Status::OK();
  }

 private:
  bool FillIsTrue() const {
    return fill_->IsValid(0) && static_cast<const arrow::BooleanArray&>(*fill_).Value(0);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    const auto [first, rows] = patches_.Within(offset, length);
    if (rows.size() == 0) return Repeat(*fill_, {}, length);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, patches_.values()->Flatten(first, rows.size()));
    return Spread(fill_, length, rows, values);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    const PatchIndex::Matches matches = patches_.Find(rows);
    if (matches.places.empty()) return Repeat(*fill_, {}, std::ssize(rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, patches_.values()->Take(matches.patches));
    return Spread(fill_, std::ssize(rows), {matches.places}, values);
  }

  Made DoFilter(Rows rows) const override {
    PatchIndex::Matches matches = patches_.Find(rows);
    if (matches.places.empty()) return Make(fill_, {}, std::ssize(rows));
    Patches kept{.indices = Plain(MakeFlat(arrow::uint64(), std::ssize(matches.patches), nullptr,
                                           arrow::Buffer::FromVector(std::move(matches.places))))};
    ARROW_ASSIGN_OR_RAISE(kept.values, FilterRows(*patches_.values(), matches.patches));
    ARROW_ASSIGN_OR_RAISE(PatchIndex index, PatchIndex::Make(type(), kept, std::ssize(rows)));
    return Make(fill_, std::move(index), std::ssize(rows));
  }

  Result<ScalarPtr> DoAt(int64_t row) const override {
    const auto [first, rows] = patches_.Within(row, 1);
    return rows.size() == 0 ? fill_->GetScalar(0) : patches_.values()->At(first);
  }

  Made DoSlice(int64_t offset, int64_t length) const override {
    return Make(fill_, patches_.From(offset), length);
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    Result<ArrayPtr> fill = Apply(function, type, fill_);
    // The error is left to the rows that have it.
    if (!fill.ok()) return LazyArray::DoMap(type, function);
    if (patches_.values() == nullptr) return Make(*fill, {}, length());
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, patches_.values()->Map(type, function));
    return Make(*fill, patches_.WithValues(std::move(values)), length());
  }

  Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const override {
    const auto [first, rows] = patches_.Within(offset, length);
    const int64_t filled = FillIsTrue() ? length - rows.size() : 0;
    if (rows.size() == 0) return filled;
    ARROW_ASSIGN_OR_RAISE(const int64_t patched, patches_.values()->CountTrue(first, rows.size()));
    return filled + patched;
  }

  Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const override {
    if (FillIsTrue()) return LazyArray::DoTrueRows(offset, length);
    const auto [first, rows] = patches_.Within(offset, length);
    if (rows.size() == 0) return std::vector<int64_t>();
    ARROW_ASSIGN_OR_RAISE(auto found, patches_.values()->TrueRows(first, rows.size()));
    for (int64_t& patch : found) patch = offset + rows[patch - first];
    return found;
  }

  ArrayPtr fill_;
  PatchIndex patches_;
};

}  // namespace

Made Constant(const TypePtr& type, const ScalarPtr& value, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckWindow(0, length));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr row, RowOfScalar(type, value, "constant"));
  return SparseArray::Make(std::move(row), {}, length);
}

Made Sparse(const TypePtr& type, const ScalarPtr& fill, const Patches& patches, int64_t length) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr row, RowOfScalar(type, fill, "fill value"));
  ARROW_ASSIGN_OR_RAISE(PatchIndex index, PatchIndex::Make(type, patches, length));
  return SparseArray::Make(std::move(row), std::move(index), length);
}

}  // namespace varlake::lazy
