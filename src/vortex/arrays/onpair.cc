#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <numeric>

#include "varlake/encoding/gather.h"
#include "varlake/encoding/ranges.h"
#include "varlake/encoding/text.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/parallel.h"
#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kLongestToken = 16;
constexpr int kMostTokens = 1 << 16;

using lazy::ArrayPtr;
using lazy::Integers;

Status TooLarge() { return Status::CapacityError("the strings of one batch exceed 2 GiB"); }

class Tokens {
 public:
  static Result<Tokens> Make(const arrow::Buffer& bytes, const LazyArray& offsets) {
    const int64_t count = offsets.length() - 1;
    ARROW_ASSIGN_OR_RAISE(const Integers starts,
                          lazy::ReadOffsets(offsets, 0, count, bytes.size()));
    Tokens tokens;
    tokens.places_.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t size = starts[i + 1] - starts[i];
      if (size > kLongestToken) return Status::Invalid("an OnPair token has ", size, " bytes");
      tokens.places_[i] = (starts[i] - starts[0]) << kSizeBits | size;
    }
    tokens.bytes_.Append(std::string_view(bytes).substr(starts[0], starts[count] - starts[0]));
    tokens.bytes_.AppendZeros(kLongestToken);
    return tokens;
  }

  /// Appends the tokens of `codes` to `out`, and notes in `ends` where each ends.
  template <typename Code>
  Status Expand(std::span<const Code> codes, ByteBuffer& out, uint32_t* ends) const {
    for (size_t first = 0; first < codes.size(); first += kBlockCodes) {
      const auto block = codes.subspan(first, std::min(kBlockCodes, codes.size() - first));
      out.Reserve(block.size() * kLongestToken);
      out.Extend(ExpandBlock(block, out.data(), out.size(), ends + first) - out.size());
      if (out.size() > INT32_MAX) return TooLarge();
    }
    return Status::OK();
  }

  /// Room for the longest tokens is reserved for this many at a time, to stay near what is used.
  static constexpr size_t kBlockCodes = 512;

 private:
  static constexpr int kSizeBits = 8;

  /// Every token is copied as if it were of the longest kind, so no branch depends on the data.
  template <typename Code>
  size_t ExpandBlock(std::span<const Code> codes, char* out, size_t end, uint32_t* ends) const {
    const uint32_t* places = places_.data();
    const char* bytes = bytes_.data();
#pragma GCC unroll 8
    for (const Code code : codes) {
      const uint32_t place = places[code];
      std::memcpy(out + end, bytes + (place >> kSizeBits), kLongestToken);
      *ends++ = end += static_cast<uint8_t>(place);
    }
    return end;
  }

  /// Start and size in one word, which keeps the table in the fastest cache.
  std::vector<uint32_t> places_;
  ByteBuffer bytes_;
};

struct OnPairParts {
  BufferPtr token_bytes;
  LazyArrayPtr token_offsets;
  LazyArrayPtr codes;
  LazyArrayPtr code_offsets;
  LazyArrayPtr lengths;
  LazyArrayPtr validity;
};

/// A row is the tokens that its codes name, one after another.
class OnPair final : public LazyArray {
 public:
  OnPair(lazy::TypePtr type, OnPairParts parts)
      : LazyArray(Encoding::kOther, std::move(type), parts.lengths->length()),
        parts_(std::move(parts)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const Integers starts, lazy::ReadOffsets(*parts_.code_offsets, offset,
                                                                   length, parts_.codes->length()));
    ARROW_ASSIGN_OR_RAISE(ArrayPtr codes,
                          parts_.codes->Flatten(starts[0], starts[length] - starts[0]));
    return Strings(std::move(codes), starts.values,
                   [&](const LazyArray& part) { return part.Flatten(offset, length); });
  }

  Result<ArrayPtr> DoTake(lazy::Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const auto ranges,
                          lazy::TakeRanges(*parts_.code_offsets, rows, parts_.codes->length()));
    std::vector<int64_t> starts = {0};
    for (const lazy::Range range : ranges) {
      starts.push_back(starts.back() + range.size);
      if (starts.back() > INT32_MAX) return TooLarge();
    }
    std::vector<int64_t> places(starts.back());
    for (size_t i = 0; i < ranges.size(); ++i) {
      std::iota(places.begin() + starts[i], places.begin() + starts[i + 1], ranges[i].start);
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr codes, parts_.codes->Take(places));
    return Strings(std::move(codes), starts,
                   [&](const LazyArray& part) { return part.Take(rows); });
  }

  /// The codes of row `i` begin at `starts[i] - starts[0]`. `read` gives a child's same rows.
  template <typename Read>
  Result<ArrayPtr> Strings(ArrayPtr codes, std::span<const int64_t> starts, Read read) const {
    ARROW_ASSIGN_OR_RAISE(const Integers sizes, Integers::Of(read(*parts_.lengths), "lengths"));
    BufferPtr validity;
    if (parts_.validity != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr valid, read(*parts_.validity));
      ARROW_ASSIGN_OR_RAISE(validity, lazy::TrueBitsOf(*valid));
    }
    ByteBuffer bytes;
    const uint64_t claimed =
        std::reduce(sizes.values.begin(), sizes.values.end(), uint64_t{0}, std::plus<uint64_t>());
    bytes.Reserve(std::min<uint64_t>(claimed, codes->length() * kLongestToken) +
                  Tokens::kBlockCodes * kLongestToken);
    ARROW_ASSIGN_OR_RAISE(const BufferPtr positions, Expand(std::move(codes), bytes));

    const auto* position_of_code = positions->data_as<uint32_t>();
    std::vector<int64_t> offsets(starts.size());
    for (size_t i = 0; i < sizes.values.size(); ++i) {
      offsets[i + 1] = position_of_code[starts[i + 1] - starts[0]];
      if (offsets[i + 1] - offsets[i] != sizes[i] && lazy::IsSet(validity, i)) {
        return Status::Invalid("an OnPair value does not have the length that is stored for it");
      }
    }
    const BufferPtr text = bytes.Finish();
    ARROW_RETURN_NOT_OK(lazy::CheckUtf8(*type(), offsets, text, validity));
    return lazy::MakeText(type(), offsets, text, std::move(validity));
  }

  /// Gives where each code's token begins in `out`, and the last ends.
  Result<BufferPtr> Expand(ArrayPtr codes, ByteBuffer& out) const {
    ARROW_ASSIGN_OR_RAISE(const Tokens* tokens, tokens_.Get([&] {
      return Tokens::Make(*parts_.token_bytes, *parts_.token_offsets);
    }));
    ARROW_ASSIGN_OR_RAISE(codes,
                          lazy::CheckedCodes(std::move(codes), parts_.token_offsets->length() - 1));
    const size_t count = codes->length();
    ARROW_ASSIGN_OR_RAISE(BufferPtr positions, lazy::Allocate((count + 1) * sizeof(uint32_t)));
    auto* ends = positions->mutable_data_as<uint32_t>();
    *ends++ = 0;
    ARROW_RETURN_NOT_OK(lazy::VisitUnsigned(codes->type()->byte_width(), [&]<typename Code>(Code) {
      return tokens->Expand(std::span(codes->data()->GetValues<Code>(1), count), out, ends);
    }));
    return positions;
  }

  OnPairParts parts_;
  mutable Lazy<Tokens> tokens_;
};

}  // namespace

Made DecodeOnPair(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int tokens, in.Small(3, kMostTokens, "number of tokens"));
  ARROW_ASSIGN_OR_RAISE(const int64_t codes, in.Count(4));
  OnPairParts parts;
  ARROW_ASSIGN_OR_RAISE(parts.token_bytes, in.node().Buffer(0));
  ARROW_ASSIGN_OR_RAISE(parts.token_offsets, in.NextIntegers(5, tokens + 1));
  ARROW_ASSIGN_OR_RAISE(parts.codes, in.NextIntegers(6, codes));
  ARROW_ASSIGN_OR_RAISE(parts.code_offsets, in.NextIntegers(7, in.length() + 1));
  ARROW_ASSIGN_OR_RAISE(parts.lengths, in.NextIntegers(1, in.length()));
  ARROW_ASSIGN_OR_RAISE(parts.validity, in.NextValidity());
  return std::make_shared<OnPair>(in.type(), std::move(parts));
}

}  // namespace varlake::vortex
