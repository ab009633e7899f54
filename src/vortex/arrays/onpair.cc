#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/parallel.h"
#include "varlake/vortex/arrays/decoder.h"
#include "varlake/vortex/arrays/integers.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kLongestToken = 16;
constexpr int64_t kMostTokens = 1 << 16;

using ArrayPtr = LazyArray::ArrayPtr;

/// A number that does not fit comes out negative.
std::vector<int64_t> Widened(const arrow::Array& integers) {
  return VisitIntegers(integers, [&](auto values) {
    return std::vector<int64_t>(values, values + integers.length());
  });
}

struct Tokens {
  static Result<Tokens> Make(const arrow::Buffer& bytes, const LazyArray& offsets) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, offsets.Flatten());
    const std::vector<int64_t> starts = Widened(*flat);
    Tokens tokens;
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      if (starts[i] < 0 || starts[i + 1] <= starts[i] || starts[i + 1] > bytes.size() ||
          starts[i + 1] - starts[i] > kLongestToken) {
        return Status::Invalid("OnPair's token ", i, " is damaged");
      }
      tokens.places.push_back(
          {static_cast<uint32_t>(starts[i]), static_cast<uint32_t>(starts[i + 1] - starts[i])});
    }
    tokens.padded.Append(std::string_view(bytes));
    tokens.padded.AppendZeros(kLongestToken);
    return tokens;
  }

  /// Appends the tokens of `codes` to `out`, and gives where each begins and the last ends.
  Result<ByteBuffer> Expand(const arrow::Array& codes, ByteBuffer& out) const {
    ByteBuffer positions;
    const int64_t count = codes.length();
    auto* starts = reinterpret_cast<int32_t*>(positions.Extend((count + 1) * sizeof(int32_t)));
    starts[0] = 0;
    // Room for the longest tokens is reserved a block at a time, so that it stays near what is
    // used.
    constexpr int64_t kBlock = 4096;
    for (int64_t first = 0; first < count; first += kBlock) {
      const int64_t last = std::min(first + kBlock, count);
      out.Reserve((last - first) * kLongestToken);
      const int64_t end = VisitIntegers(codes, [&](auto values) {
        return ExpandBlock(values + first, last - first, out.data(), std::ssize(out),
                           starts + first + 1);
      });
      if (end < 0)
        return Status::Invalid("an OnPair code is beyond its ", places.size(), " tokens");
      if (end > INT32_MAX) return Status::CapacityError("the strings of one batch exceed 2 GiB");
      out.Extend(end - out.size());
    }
    return positions;
  }

  /// Gives the new end of `out`, or -1.
  template <typename Code>
  int64_t ExpandBlock(const Code* codes, int64_t count, char* out, int64_t end,
                      int32_t* ends) const {
    const std::span<const Place> table = places;
    const char* bytes = padded.data();
    for (int64_t i = 0; i < count; ++i) {
      const auto code = static_cast<uint64_t>(int64_t(codes[i]));
      if (code >= table.size()) return -1;
      const Place place = table[code];
      std::memcpy(out + end, bytes + place.start, kLongestToken);
      ends[i] = static_cast<int32_t>(end += place.size);
    }
    return end;
  }

  struct Place {
    uint32_t start;
    uint32_t size;
  };
  std::vector<Place> places;
  ByteBuffer padded;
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
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr offsets, parts_.code_offsets->Flatten(offset, length + 1));
    const std::vector<int64_t> starts = Widened(*offsets);
    if (!std::ranges::is_sorted(starts)) return BadOffsets();
    ARROW_RETURN_NOT_OK(CheckCodes(starts.front(), starts.back()));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr codes,
                          parts_.codes->Flatten(starts.front(), starts.back() - starts.front()));
    return Strings(*codes, starts,
                   [&](const LazyArray& part) { return part.Flatten(offset, length); });
  }

  Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    std::vector<int64_t> next_rows(rows.begin(), rows.end());
    for (int64_t& row : next_rows) ++row;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken_begins, parts_.code_offsets->Take(rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken_ends, parts_.code_offsets->Take(next_rows));
    const std::vector<int64_t> begins = Widened(*taken_begins);
    const std::vector<int64_t> ends = Widened(*taken_ends);
    std::vector<int64_t> places;
    std::vector<int64_t> starts = {0};
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i != 0 && begins[i] < ends[i - 1]) return BadOffsets();
      ARROW_RETURN_NOT_OK(CheckCodes(begins[i], ends[i]));
      ARROW_RETURN_NOT_OK(CheckCodes(0, std::ssize(places) + ends[i] - begins[i]));
      for (int64_t place = begins[i]; place < ends[i]; ++place) places.push_back(place);
      starts.push_back(std::ssize(places));
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr codes, parts_.codes->Take(places));
    return Strings(*codes, starts, [&](const LazyArray& part) { return part.Take(rows); });
  }

  static Status BadOffsets() {
    return Status::Invalid("OnPair's offsets decrease or pass its codes");
  }

  Status CheckCodes(int64_t begin, int64_t end) const {
    if (begin < 0 || end < begin || end > parts_.codes->length()) return BadOffsets();
    if (end - begin < INT32_MAX) return Status::OK();
    return Status::CapacityError("the strings of one batch exceed 2 GiB");
  }

  /// The codes of row `i` begin at `starts[i] - starts[0]`. `read` gives a child's same rows.
  template <typename Read>
  Result<ArrayPtr> Strings(const arrow::Array& codes, std::span<const int64_t> starts,
                           Read read) const {
    ARROW_ASSIGN_OR_RAISE(const Tokens* tokens, tokens_.Get([&] {
      return Tokens::Make(*parts_.token_bytes, *parts_.token_offsets);
    }));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr lengths, read(*parts_.lengths));
    LazyArrayPtr validity;
    ArrayPtr valid;
    if (parts_.validity != nullptr) {
      ARROW_ASSIGN_OR_RAISE(valid, read(*parts_.validity));
      ARROW_ASSIGN_OR_RAISE(validity, lazy::FromArrow(valid));
    }
    const std::vector<int64_t> sizes = Widened(*lengths);
    ByteBuffer bytes;
    int64_t expected = 0;
    for (const int64_t size : sizes) expected += std::clamp<int64_t>(size, 0, INT32_MAX);
    bytes.Reserve(std::min(expected + (64 << 10), codes.length() * kLongestToken));
    ARROW_ASSIGN_OR_RAISE(const ByteBuffer positions, tokens->Expand(codes, bytes));

    ByteBuffer offsets;
    auto* out = reinterpret_cast<int32_t*>(offsets.Extend(starts.size() * sizeof(int32_t)));
    const int32_t* position_of_code = positions.As<int32_t>().data();
    out[0] = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
      out[i + 1] = position_of_code[starts[i + 1] - starts[0]];
      if (out[i + 1] - out[i] != sizes[i] &&
          (valid == nullptr || static_cast<const arrow::BooleanArray&>(*valid).Value(i))) {
        return Status::Invalid("an OnPair value does not have the length that is stored for it");
      }
    }
    ARROW_ASSIGN_OR_RAISE(auto ends, lazy::FromArrow(std::make_shared<arrow::Int32Array>(
                                         starts.size(), offsets.Finish())));
    ARROW_ASSIGN_OR_RAISE(const auto strings,
                          lazy::VarBinary(type(), std::move(ends), bytes.Finish(),
                                          std::move(validity), sizes.size()));
    return strings->Flatten();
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
