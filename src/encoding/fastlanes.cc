#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "varlake/encoding/bit_packing.h"
#include "varlake/encoding/claims.h"
#include "varlake/encoding/fastlanes_order.h"
#include "varlake/encoding/ranges.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/wrappers.h"

// The encodings that work in blocks of 1,024 rows, other than bit-packing.

namespace varlake::lazy {
namespace {

constexpr int64_t kBlock = kFastLanesBlock;

constexpr auto kPositionOfRow = [] {
  std::array<uint16_t, kBlock> positions{};
  for (size_t position = 0; position < kBlock; ++position) {
    positions[RowOfTransposed(position)] = position;
  }
  return positions;
}();

template <typename T>
void SumBlock(const uint8_t* bases, const uint8_t* deltas, T* out) {
  alignas(64) std::array<T, kBlock> transposed;
  Vectorized([=, sums = transposed.data()] {
    LaneRow<T> sum;
    std::memcpy(&sum, bases, kLaneRowBytes);
    for (int field = 0; field < kBitsOf<T>; ++field) {
      LaneRow<T> delta;
      std::memcpy(&delta, deltas + PositionOfField(field) * sizeof(T), kLaneRowBytes);
      sum += delta;
      std::memcpy(sums + PositionOfField(field), &sum, kLaneRowBytes);
    }
  });
  for (int64_t row = 0; row < kBlock; ++row) out[row] = transposed[kPositionOfRow[row]];
}

class DeltaArray final : public LazyArray {
 public:
  DeltaArray(LazyArrayPtr bases, LazyArrayPtr deltas, int64_t offset, int64_t length)
      : LazyArray(Encoding::kDelta, deltas->type(), length),
        bases_(std::move(bases)),
        deltas_(std::move(deltas)),
        offset_(offset) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    const int width = type()->byte_width();
    const int64_t lanes = kLaneRowBytes / width;
    const int64_t first = (offset_ + offset) / kBlock;
    const int64_t skipped = (offset_ + offset) % kBlock;
    const int64_t blocks = (skipped + length + kBlock - 1) / kBlock;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr bases, bases_->Flatten(first * lanes, blocks * lanes));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr deltas, deltas_->Flatten(first * kBlock, blocks * kBlock));
    ARROW_ASSIGN_OR_RAISE(BufferPtr sums, Allocate(blocks * kBlock * width));
    VisitUnsigned(width, [&]<typename T>(T) {
      for (int64_t block = 0; block < blocks; ++block) {
        SumBlock(ValuesOf(*bases, width) + block * kLaneRowBytes,
                 ValuesOf(*deltas, width) + block * kBlock * width,
                 sums->mutable_data_as<T>() + block * kBlock);
      }
    });
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(*deltas));
    if (validity != nullptr) {
      const auto is_valid = [bits = validity->data()](int64_t row) {
        return arrow::bit_util::GetBit(bits, row - row % kBlock + kPositionOfRow[row % kBlock]);
      };
      ARROW_ASSIGN_OR_RAISE(validity, MakeBits(blocks * kBlock, is_valid));
    }
    return MakeFlat(type(), blocks * kBlock, std::move(validity), std::move(sums))
        ->Slice(skipped, length);
  }

  LazyArrayPtr bases_;
  LazyArrayPtr deltas_;
  int64_t offset_;
};

/// Run-length indices, which count within their block, as codes into all of the values.
class RleCodes final : public LazyArray {
 public:
  /// `starts` has each block's first code, and then the count of values.
  RleCodes(LazyArrayPtr indices, std::vector<int64_t> starts)
      : LazyArray(Encoding::kRle, arrow::uint32(), indices->length()),
        indices_(std::move(indices)),
        starts_(std::move(starts)) {}

 private:
  /// `block_at(i)` gives the block of the `i`th index, and how many from there on lie in it.
  template <typename BlockAt>
  Result<ArrayPtr> ToCodes(const arrow::Array& indices, BlockAt block_at) const {
    ARROW_ASSIGN_OR_RAISE(const Integers numbers, Integers::Of(indices));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(indices));
    ARROW_ASSIGN_OR_RAISE(BufferPtr codes, Allocate(indices.length() * sizeof(uint32_t)));
    for (int64_t done = 0; done < indices.length();) {
      const auto [block, most] = block_at(done);
      const auto some = numbers.values.subspan(done, std::min(most, indices.length() - done));
      const uint64_t start = starts_[block];
      const uint64_t count = starts_[block + 1] - start;
      // The indices of a block with one value mean nothing.
      const uint64_t mask = count == 1 ? 0 : UINT64_MAX;
      const uint64_t largest = Vectorized([=, out = codes->mutable_data_as<uint32_t>() + done] {
        uint64_t top = 0;
        for (size_t i = 0; i < some.size(); ++i) {
          top = std::max(top, some[i] & mask);
          out[i] = static_cast<uint32_t>(start + (some[i] & mask));
        }
        return top;
      });
      for (size_t i = 0; largest >= count && i < some.size(); ++i) {
        if ((some[i] & mask) < count || !IsSet(validity, done + i)) continue;
        return Status::Invalid("run ", some[i], " is outside a block of ", count, " runs");
      }
      done += std::ssize(some);
    }
    return MakeFlat(type(), indices.length(), std::move(validity), std::move(codes));
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr indices, indices_->Flatten(offset, length));
    return ToCodes(*indices, [=](int64_t i) {
      return std::pair((offset + i) / kBlock, kBlock - (offset + i) % kBlock);
    });
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr indices, indices_->Take(rows));
    return ToCodes(*indices, [=](int64_t i) {
      const auto rest = rows.subspan(i);
      const int64_t block = rows[i] / kBlock;
      return std::pair(block, std::ranges::lower_bound(rest, (block + 1) * kBlock) - rest.begin());
    });
  }

  LazyArrayPtr indices_;
  std::vector<int64_t> starts_;
};

Status CheckWithin(const LazyArray& padded, uint64_t offset, int64_t length, const char* what) {
  if (offset < kBlock && length >= 0 && length <= padded.length() - static_cast<int64_t>(offset)) {
    return Status::OK();
  }
  return Status::Invalid(length, " rows from offset ", offset, " are outside the ", padded.length(),
                         " ", what);
}

}  // namespace

Made Delta(LazyArrayPtr bases, LazyArrayPtr deltas, uint64_t offset, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckIntegers(deltas, "deltas"));
  ARROW_ASSIGN_OR_RAISE(bases, OfType(deltas->type(), std::move(bases), "delta bases"));
  ARROW_RETURN_NOT_OK(CheckWithin(*deltas, offset, length, "deltas"));
  if (deltas->length() % kBlock != 0) {
    return Status::Invalid(deltas->length(), " deltas are not whole blocks");
  }
  ARROW_RETURN_NOT_OK(
      CheckLength(bases, deltas->length() / deltas->type()->bit_width(), "delta bases"));
  return std::make_shared<DeltaArray>(std::move(bases), std::move(deltas), offset, length);
}

Made Rle(LazyArrayPtr values, LazyArrayPtr indices, const LazyArrayPtr& block_offsets,
         uint64_t offset, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckPresent(values, "run values"));
  ARROW_RETURN_NOT_OK(CheckIntegers(indices, "run indices"));
  ARROW_RETURN_NOT_OK(CheckIntegers(block_offsets, "block offsets"));
  ARROW_RETURN_NOT_OK(CheckWithin(*indices, offset, length, "run indices"));
  if (values->length() > kMostFlatRows || indices->length() > kMostFlatRows) {
    return Status::CapacityError("a run-length array has more than 2^31 rows or runs");
  }
  const int64_t blocks = (indices->length() + kBlock - 1) / kBlock;
  ARROW_RETURN_NOT_OK(CheckLength(block_offsets, blocks, "block offsets"));
  std::vector<int64_t> starts;
  if (blocks != 0) {
    ARROW_ASSIGN_OR_RAISE(const Integers stored,
                          ReadOffsets(*block_offsets, 0, blocks - 1, INT64_MAX));
    for (const int64_t start : stored.values) starts.push_back(start - stored[0]);
    if (starts.back() > values->length()) {
      return Status::Invalid("a block begins at run ", starts.back(), " of ", values->length());
    }
  }
  starts.push_back(values->length());
  const auto padded = std::make_shared<RleCodes>(std::move(indices), std::move(starts));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes, padded->Slice(static_cast<int64_t>(offset), length));
  return Lookup(Encoding::kRle, std::move(codes), std::move(values));
}

}  // namespace varlake::lazy
