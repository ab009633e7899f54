#include "varlake/vortex/write/common_row.h"

#include <algorithm>

#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/sampling.h"
#include "varlake/vortex/write/text.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

/// Access by row to a column, which itself has only the values of its present rows.
class RowReader {
 public:
  explicit RowReader(const Column& column)
      : leaf_(column.Slice(0, column.present().size())), offsets_(column.offsets()) {
    for (const Column& child : column.children()) children_.emplace_back(child);
    if (leaf_.present.all()) return;
    ranks_.resize(leaf_.present.size());
    leaf_.present.ForEachSet([&, rank = 0U](size_t row) mutable { ranks_[row] = rank++; });
  }

  bool AreEqual(size_t left, size_t right) const {
    const Bitmap& present = leaf_.present;
    if (!present[left] || !present[right]) return present[left] == present[right];
    if (leaf_.shape.holds_numbers()) return Number(left) == Number(right);
    if (leaf_.shape.holds_strings()) return Bytes(left) == Bytes(right);
    if (leaf_.shape.type.kind == Kind::kStruct) {
      return std::ranges::all_of(
          children_, [=](const RowReader& member) { return member.AreEqual(left, right); });
    }
    const auto [first, size] = Elements(left);
    const auto [other_first, other_size] = Elements(right);
    if (size != other_size) return false;
    for (size_t i = 0; i < size; ++i) {
      if (!children_[0].AreEqual(first + i, other_first + i)) return false;
    }
    return true;
  }

  std::string Scalar(size_t row) const {
    const DType& type = leaf_.shape.type.storage();
    if (!leaf_.present[row]) return NullScalar();
    if (type.kind == Kind::kBool) return BoolScalar(Number(row) != 0);
    if (leaf_.shape.holds_numbers()) return NumberScalar(Number(row), type.ptype);
    if (leaf_.shape.holds_strings()) return BytesScalar(Bytes(row), type);
    ProtoWriter members;
    if (type.kind == Kind::kStruct) {
      for (const RowReader& member : children_) members.Bytes(1, member.Scalar(row));
    } else {
      const auto [first, size] = Elements(row);
      for (size_t i = 0; i < size; ++i) members.Bytes(1, children_[0].Scalar(first + i));
    }
    return ProtoWriter().Bytes(kListArm, members.Finish()).Finish();
  }

 private:
  size_t Rank(size_t row) const { return ranks_.empty() ? row : ranks_[row]; }
  uint64_t Number(size_t row) const { return leaf_.numbers[Rank(row)]; }
  std::string_view Bytes(size_t row) const { return leaf_.strings[Rank(row)]; }

  /// The first and their count.
  std::pair<size_t, size_t> Elements(size_t row) const {
    const DType& type = leaf_.shape.type;
    if (type.kind == Kind::kFixedSizeList) return {row * type.list_size, type.list_size};
    return {offsets_[Rank(row)], offsets_[Rank(row) + 1] - offsets_[Rank(row)]};
  }

  Leaf leaf_;
  std::span<const uint32_t> offsets_;
  /// Of each present row among those. Empty if all are.
  std::vector<uint32_t> ranks_;
  std::vector<RowReader> children_;
};

}  // namespace

std::optional<CommonRow> FindCommonRow(const Column& column) {
  constexpr size_t kSampledRows = 128;
  /// Readers build a scalar value by value.
  constexpr size_t kLargestScalar = 4096;
  const Bitmap& present = column.present();
  if (2 * present.count() <= present.size()) return std::nullopt;

  // A value that has the majority outlasts all that are paired off against it.
  const RowReader rows(column);
  const std::vector<uint32_t> sample = SampleRows(present.size(), kSampledRows);
  size_t common = 0;
  for (int lead = 0; const size_t row : sample) {
    if (lead == 0) common = row;
    lead += rows.AreEqual(common, row) ? 1 : -1;
  }
  const auto is_common = [&](size_t row) { return rows.AreEqual(common, row); };
  if (!present[common] || 8 * std::ranges::count_if(sample, is_common) < 7 * std::ssize(sample)) {
    return std::nullopt;
  }

  CommonRow found{.scalar = rows.Scalar(common)};
  if (found.scalar.size() > kLargestScalar) return std::nullopt;
  // An absent row that cannot be NULL lies under a NULL, and may hold anything.
  const bool nullable = column.shape().type.nullable;
  for (size_t row = 0; row < present.size(); ++row) {
    found.others.Append(present[row] ? !is_common(row) : nullable);
  }
  return found;
}

}  // namespace varlake::vortex
