#include "varlake/encoding/ranges.h"

#include <algorithm>
#include <functional>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/simd.h"

namespace varlake::lazy {
namespace {

Status CheckOffsets(std::span<const int64_t> offsets, int64_t payload) {
  const int64_t descents = Vectorized([=] {
    int64_t count = 0;
    for (size_t i = 1; i < offsets.size(); ++i) count += offsets[i] < offsets[i - 1];
    return count;
  });
  if (descents != 0) {
    const auto at = std::ranges::adjacent_find(offsets, std::greater());
    return Status::Invalid("offsets decrease, from ", at[0], " to ", at[1]);
  }
  if (offsets.front() >= 0 && offsets.back() <= payload) return Status::OK();
  return Status::Invalid("offsets run from ", offsets.front(), " to ", offsets.back(),
                         ", outside a payload of ", payload);
}

}  // namespace

Status CheckOffsetCount(const LazyArrayPtr& offsets, int64_t rows) {
  ARROW_RETURN_NOT_OK(CheckIntegers(offsets, "offsets"));
  if (rows >= 0 && offsets->length() - 1 == rows) return Status::OK();
  return Status::Invalid("there are ", offsets->length(), " offsets for ", rows, " rows");
}

Result<Integers> ReadOffsets(const LazyArray& offsets, int64_t first, int64_t rows,
                             int64_t payload) {
  ARROW_ASSIGN_OR_RAISE(Integers read, Integers::Of(offsets.Flatten(first, rows + 1), "offsets"));
  ARROW_RETURN_NOT_OK(CheckOffsets(read.values, payload));
  return read;
}

Result<std::vector<Range>> TakeRanges(const LazyArray& offsets, Rows rows, int64_t payload) {
  // For rows this close together, all offsets between them come cheaper than just their own.
  constexpr int64_t kLargestMeanGap = 8;
  const int64_t first = rows.empty() ? 0 : rows.front();
  if (!rows.empty() && (rows.back() - first) / kLargestMeanGap < std::ssize(rows)) {
    // A fault may lie among the other rows.
    if (const auto all = ReadOffsets(offsets, first, rows.back() - first + 1, payload); all.ok()) {
      std::vector<Range> ranges(rows.size());
      std::ranges::transform(rows, ranges.begin(), [first, at = all->values](int64_t row) {
        return Range{at[row - first], at[row - first + 1] - at[row - first]};
      });
      return ranges;
    }
  }
  std::vector<int64_t> wanted;
  wanted.reserve(2 * rows.size());
  for (const int64_t row : rows) {
    if (wanted.empty() || wanted.back() != row) wanted.push_back(row);
    wanted.push_back(row + 1);
  }
  ARROW_ASSIGN_OR_RAISE(const Integers taken, Integers::Of(offsets.Take(wanted), "offsets"));
  ARROW_RETURN_NOT_OK(CheckOffsets(taken.values, payload));
  std::vector<Range> ranges(rows.size());
  for (size_t i = 0, at = 0; i < rows.size(); ++i, ++at) {
    at += wanted[at] != rows[i];
    ranges[i] = {taken[at], taken[at + 1] - taken[at]};
  }
  return ranges;
}

}  // namespace varlake::lazy
