#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "varlake/encoding/comparison.h"
#include "varlake/encoding/gather.h"
#include "varlake/encoding/ranges.h"
#include "varlake/encoding/text.h"
#include "varlake/encoding/wrappers.h"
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

Status WrongLength() {
  return Status::Invalid("an OnPair value does not have the length that is stored for it");
}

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
      if (size == 0 || size > kLongestToken) {
        return Status::Invalid("an OnPair token has ", size, " bytes");
      }
      tokens.places_[i] = (starts[i] - starts[0]) << kSizeBits | size;
    }
    tokens.bytes_.Append(std::string_view(bytes).substr(starts[0], starts[count] - starts[0]));
    tokens.bytes_.AppendZeros(kLongestToken);
    return tokens;
  }

  /// The room is checked only once for so many codes, and so needs slack for their longest tokens.
  static constexpr size_t kBlock = 128;

  /// Writes the tokens of `codes` to `out` from `end` on, and moves that. For each run of them it
  /// calls `note(positions)`, with where the first starts and each ends. False beyond `room`.
  template <typename Note>
  Result<bool> Expand(ArrayPtr codes, char* out, size_t room, uint32_t& end, Note note) const {
    // So few that their positions stay in the nearest cache.
    constexpr size_t kRun = 8 * kBlock;
    ARROW_ASSIGN_OR_RAISE(codes, lazy::CheckedCodes(std::move(codes), std::ssize(places_)));
    return lazy::VisitUnsigned(codes->type()->byte_width(), [&]<typename Code>(Code) {
      std::array<uint32_t, kRun + 1> positions;
      std::span rest(codes->data()->GetValues<Code>(1), codes->length());
      while (!rest.empty()) {
        positions[0] = end;
        size_t count = 0;
        while (count < kRun && !rest.empty()) {
          const auto block = rest.first(std::min(kBlock, rest.size()));
          if (ExpandBlock(block, out, &positions[count]) > room) return false;
          count += block.size();
          rest = rest.subspan(block.size());
        }
        end = positions[count];
        note(std::span(positions).first(count + 1));
      }
      return true;
    });
  }

  /// For the rows whose codes begin at `starts`, less the first. Each is read only up to the first
  /// token that differs.
  Result<BufferPtr> Compare(ArrayPtr codes, std::span<const int64_t> starts,
                            const lazy::TextProbe& probe) const {
    ARROW_ASSIGN_OR_RAISE(codes, lazy::CheckedCodes(std::move(codes), std::ssize(places_)));
    return lazy::VisitUnsigned(codes->type()->byte_width(), [&]<typename Code>(Code) {
      const Code* next = codes->data()->GetValues<Code>(1);
      return lazy::MakeBits(std::ssize(starts) - 1, [&](int64_t row) {
        size_t matched = 0;
        int order = 0;
        for (int64_t i = starts[row]; i < starts[row + 1] && order == 0; ++i) {
          const uint32_t place = places_[next[i - starts[0]]];
          const char* token = bytes_.data() + (place >> kSizeBits);
          const size_t size = static_cast<uint8_t>(place);
          order = probe.Order(Load<uint64_t>(token), std::min<size_t>(size, 8), matched);
          if (order == 0 && size > 8)
            order = probe.Order(Load<uint64_t>(token + 8), size - 8, matched);
        }
        return probe.Answer(order, matched);
      });
    });
  }

 private:
  static constexpr int kSizeBits = 8;

  /// Every token is copied as if it were of the longest kind, so no branch depends on the data.
  template <typename Code>
  size_t ExpandBlock(std::span<const Code> codes, char* out, uint32_t* positions) const {
    size_t end = *positions;
    const uint32_t* places = places_.data();
    const char* bytes = bytes_.data();
    const auto copy = [&](Code code) {
      const uint32_t place = places[code];
      std::memcpy(out + end, bytes + (place >> kSizeBits), kLongestToken);
      return end += static_cast<uint8_t>(place);
    };
    // Stores are what takes the time, so positions go in pairs, after eight copies.
    for (; codes.size() >= 8; codes = codes.subspan(8), positions += 8) {
      std::array<uint64_t, 8> ends;
#pragma GCC unroll 8
      for (size_t i = 0; i < 8; ++i) ends[i] = copy(codes[i]);
#pragma GCC unroll 4
      for (size_t i = 0; i < 8; i += 2) Store(positions + i + 1, ends[i] | ends[i + 1] << 32);
    }
    for (const Code code : codes) *++positions = copy(code);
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
    return Strings(
        starts.values,
        [&](int64_t first, int64_t count) { return parts_.codes->Flatten(first, count); },
        parts_.lengths->Flatten(offset, length),
        lazy::ValidityBits(parts_.validity, offset, length));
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
    return Strings(
        starts,
        [&](int64_t first, int64_t count) {
          return parts_.codes->Take(std::span(places).subspan(first, count));
        },
        parts_.lengths->Take(rows), lazy::ValidityBits(parts_.validity, rows));
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    const int64_t length = std::ssize(out);
    ARROW_ASSIGN_OR_RAISE(const Integers starts, lazy::ReadOffsets(*parts_.code_offsets, offset,
                                                                   length, parts_.codes->length()));
    ARROW_ASSIGN_OR_RAISE(const Integers sizes,
                          Integers::Of(parts_.lengths->Flatten(offset, length), "lengths"));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity,
                          lazy::ValidityBits(parts_.validity, offset, length));
    for (int64_t i = 0; i < length; ++i) {
      const int64_t codes = starts[i + 1] - starts[i];
      const bool is_valid = lazy::IsSet(validity, i);
      if (is_valid && (sizes[i] < codes || sizes[i] > Int128{codes} * kLongestToken))
        return WrongLength();
      out[i] = is_valid ? sizes[i] : kNullLength;
    }
    return Status::OK();
  }

  Result<const Tokens*> GetTokens() const {
    return tokens_.Get([&] { return Tokens::Make(*parts_.token_bytes, *parts_.token_offsets); });
  }

  /// The answers of a comparison, whether or not a row is NULL.
  class Compared final : public LazyArray {
   public:
    Compared(std::shared_ptr<const OnPair> rows, const lazy::CompareWith& comparison)
        : LazyArray(Encoding::kOther, arrow::boolean(), rows->length()),
          rows_(std::move(rows)),
          probe_(comparison) {}

   private:
    Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
      const OnPairParts& parts = rows_->parts_;
      ARROW_ASSIGN_OR_RAISE(const Tokens* tokens, rows_->GetTokens());
      ARROW_ASSIGN_OR_RAISE(
          const Integers starts,
          lazy::ReadOffsets(*parts.code_offsets, offset, length, parts.codes->length()));
      ARROW_ASSIGN_OR_RAISE(ArrayPtr codes,
                            parts.codes->Flatten(starts[0], starts[length] - starts[0]));
      ARROW_ASSIGN_OR_RAISE(BufferPtr bits,
                            tokens->Compare(std::move(codes), starts.values, probe_));
      return lazy::MakeFlat(type(), length, nullptr, std::move(bits));
    }

    std::shared_ptr<const OnPair> rows_;
    lazy::TextProbe probe_;
  };

  Made DoMap(const lazy::TypePtr& type, const RowFunction& function) const override {
    const auto* comparison = function.target<lazy::CompareWith>();
    if (comparison == nullptr) return LazyArray::DoMap(type, function);
    const auto self = std::static_pointer_cast<const OnPair>(shared_from_this());
    return lazy::Masked(std::make_shared<Compared>(self, *comparison), parts_.validity);
  }

  using ReadCodes = std::function<Result<ArrayPtr>(int64_t first, int64_t count)>;

  /// The codes of row `i` are those from `starts[i]` on.
  Result<ArrayPtr> Strings(std::span<const int64_t> starts, const ReadCodes& read_codes,
                           const Result<ArrayPtr>& lengths, Result<BufferPtr> valid) const {
    ARROW_ASSIGN_OR_RAISE(const Integers sizes, Integers::Of(lengths, "lengths"));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, std::move(valid));
    uint64_t claimed = 0;
    for (const int64_t size : sizes.values) claimed += size;
    const uint64_t most =
        std::min<uint64_t>((starts.back() - starts[0]) * kLongestToken, INT32_MAX);
    std::vector<int64_t> offsets(starts.size());
    ARROW_ASSIGN_OR_RAISE(BufferPtr text,
                          Expand(starts, read_codes, std::min(claimed, most), offsets));
    if (text == nullptr) {
      // The length of a NULL row may be anything.
      ARROW_ASSIGN_OR_RAISE(text, Expand(starts, read_codes, most, offsets));
      if (text == nullptr) return TooLarge();
    }
    for (size_t i = 0; i < sizes.values.size(); ++i) {
      if (offsets[i + 1] - offsets[i] != sizes[i] && lazy::IsSet(validity, i)) return WrongLength();
    }
    ARROW_RETURN_NOT_OK(lazy::CheckUtf8(*type(), offsets, text, validity));
    return lazy::MakeText(type(), offsets, text, std::move(validity));
  }

  /// Fills in `offsets`. Null if the rows come to more than `room` bytes.
  Result<BufferPtr> Expand(std::span<const int64_t> starts, const ReadCodes& read_codes,
                           size_t room, std::span<int64_t> offsets) const {
    // So few that they stay in the cache.
    constexpr int64_t kCodesAtOnce = 16 << 10;
    ARROW_ASSIGN_OR_RAISE(const Tokens* tokens, GetTokens());
    ARROW_ASSIGN_OR_RAISE(BufferPtr text, lazy::Allocate(room + Tokens::kBlock * kLongestToken));
    uint32_t end = 0;
    size_t row = 0;
    int64_t done = starts[0];
    const auto note_rows = [&](std::span<const uint32_t> positions) {
      const int64_t first = done;
      const int64_t last = done += std::ssize(positions) - 1;
      size_t next = row;
      for (; next < starts.size() && starts[next] <= last; ++next) {
        offsets[next] = positions[starts[next] - first];
      }
      row = next;
    };
    for (int64_t first = starts[0], count = 0; first < starts.back(); first += count) {
      count = std::min(kCodesAtOnce - first % kCodesAtOnce, starts.back() - first);
      ARROW_ASSIGN_OR_RAISE(ArrayPtr codes, read_codes(first, count));
      ARROW_ASSIGN_OR_RAISE(
          const bool fits,
          tokens->Expand(std::move(codes), text->mutable_data_as<char>(), room, end, note_rows));
      if (!fits) return nullptr;
    }
    return text;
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
