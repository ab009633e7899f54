#include <arrow/scalar.h>

#include <utility>

#include "varlake/encoding/bit_packing.h"
#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/patches.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/wrappers.h"

// Signed integers wrap as unsigned ones do, so only the width matters here.

namespace varlake::lazy {
namespace {

/// `length` integers, of which `fill(std::span<T>)` writes every one.
template <typename Fill>
Result<ArrayPtr> MakeIntegers(const TypePtr& type, int64_t length, Fill fill) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr values, Allocate(length * type->byte_width()));
  VisitUnsigned(type->byte_width(), [&]<typename T>(T) { fill(values->mutable_span_as<T>()); });
  return MakeFlat(type, length, nullptr, std::move(values));
}

template <typename Change>
LazyArrayPtr ChangeEach(Encoding encoding, const TypePtr& type, LazyArrayPtr source,
                        Change change) {
  return Transformed(encoding, type, std::move(source), [=](ArrayPtr rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(std::move(rows)));
    data->type = type;
    VisitUnsigned(type->byte_width(), [&]<typename T>(T) {
      Vectorized([change, values = std::span(data->GetMutableValues<T>(1), data->length)] {
        for (T& value : values) value = static_cast<T>(change(value));
      });
    });
    return arrow::MakeArray(data);
  });
}

LazyArrayPtr AddToEach(LazyArrayPtr source, uint64_t reference) {
  const TypePtr type = source->type();
  return ChangeEach(Encoding::kFrameOfReference, type, std::move(source),
                    [=]<typename T>(T value) { return value + static_cast<T>(reference); });
}

/// `values`, whose comparisons are given by `test(range)`, unless that is null.
template <typename Test>
LazyArrayPtr ComparedBy(LazyArrayPtr values, const Test& test) {
  return WithShortcut(std::move(values), [=](const LazyArray::RowFunction& function) -> Made {
    const auto* range = function.target<IntegerRange>();
    return range != nullptr ? test(*range) : nullptr;
  });
}

/// Whether packed values plus `shift` are at most `span`. They are never widened into an array.
class PackedTest final : public LazyArray {
 public:
  struct Parts {
    BufferPtr packed;
    int bit_width;
    int64_t offset;
    int byte_width;
    uint64_t shift;
    uint64_t span;
    bool negated;
  };

  PackedTest(int64_t length, Parts parts)
      : LazyArray(Encoding::kBitPacked, arrow::boolean(), length), parts_(std::move(parts)) {}

 private:
  template <typename T>
  Result<BufferPtr> Test(std::span<const T> values) const {
    return Vectorized([values, span = static_cast<T>(parts_.span), negated = parts_.negated] {
      return MakeBits(std::ssize(values),
                      [=](int64_t i) { return (values[i] <= span) != negated; });
    });
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    const int64_t skipped = (parts_.offset + offset) % kFastLanesBlock;
    const int64_t first = parts_.offset + offset - skipped;
    const int64_t rows = skipped + length;
    ARROW_ASSIGN_OR_RAISE(BufferPtr bits, Allocate(arrow::bit_util::BytesForBits(rows)));
    ARROW_RETURN_NOT_OK(VisitUnsigned(parts_.byte_width, [&]<typename T>(T) {
      // So few that they stay in the nearest cache.
      alignas(64) std::array<T, (16 << 10) / sizeof(T)> values;
      for (int64_t done = 0; done < rows; done += std::ssize(values)) {
        const auto some = std::span<T>(values).first(std::min(std::ssize(values), rows - done));
        UnpackBits<T>(parts_.packed->data(), parts_.bit_width, parts_.shift, first + done, some);
        ARROW_ASSIGN_OR_RAISE(const BufferPtr answers, Test<T>(some));
        std::memcpy(bits->mutable_data() + done / 8, answers->data(), answers->size());
      }
      return Status::OK();
    }));
    return MakeFlat(type(), rows, nullptr, std::move(bits))->Slice(skipped, length);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr bits, VisitUnsigned(parts_.byte_width, [&]<typename T>(T) {
                            std::vector<T> values(rows.size());
                            UnpackBitsAt<T>(parts_.packed->data(), parts_.bit_width, parts_.shift,
                                            parts_.offset, rows, values.data());
                            return Test<T>(values);
                          }));
    return MakeFlat(type(), std::ssize(rows), nullptr, std::move(bits));
  }

  Parts parts_;
};

class BitPackedArray final : public LazyArray {
 public:
  struct Parts {
    BufferPtr packed;
    int bit_width = 0;
    int64_t offset = 0;
    PatchIndex patches;
    /// Added while unpacking. The patches have it already.
    uint64_t reference = 0;
  };

  BitPackedArray(Encoding encoding, const TypePtr& type, int64_t length, Parts parts)
      : LazyArray(encoding, type, length), parts_(std::move(parts)) {}

  LazyArrayPtr Plus(uint64_t reference) const {
    Parts parts = parts_;
    parts.reference += reference;
    if (const LazyArrayPtr& patched = parts_.patches.values()) {
      parts.patches = parts.patches.WithValues(AddToEach(patched, reference));
    }
    return std::make_shared<BitPackedArray>(Encoding::kFrameOfReference, type(), length(),
                                            std::move(parts));
  }

 private:
  Result<ArrayPtr> Unpack(Rows rows) const {
    return MakeIntegers(type(), std::ssize(rows), [&]<typename T>(std::span<T> out) {
      UnpackBitsAt<T>(parts_.packed->data(), parts_.bit_width, parts_.reference, parts_.offset,
                      rows, out.data());
    });
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    if (length == 1) return DoTake({&offset, 1});
    const auto unpack = [&]<typename T>(std::span<T> out) {
      UnpackBits<T>(parts_.packed->data(), parts_.bit_width, parts_.reference,
                    parts_.offset + offset, out);
    };
    ARROW_ASSIGN_OR_RAISE(ArrayPtr rows, MakeIntegers(type(), length, unpack));
    return parts_.patches.Apply(std::move(rows), offset);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, Unpack(rows));
    return parts_.patches.Apply(std::move(taken), rows);
  }

  /// Without the patches.
  Made Test(const IntegerRange& range) const {
    const uint64_t all_bits = UINT64_MAX >> (64 - type()->bit_width());
    const uint64_t shift = (parts_.reference - static_cast<uint64_t>(range.low)) & all_bits;
    const auto span = static_cast<uint64_t>(range.high - range.low);
    // Often the width alone gives the answer.
    const Int128 largest = shift + (Int128{1} << parts_.bit_width) - 1;
    const bool all_pass = largest <= span || span == all_bits;
    if (all_pass || (shift > span && largest <= all_bits)) {
      return Constant(arrow::boolean(), arrow::MakeScalar(all_pass != range.negated), length());
    }
    return std::make_shared<PackedTest>(
        length(), PackedTest::Parts{parts_.packed, parts_.bit_width, parts_.offset,
                                    type()->byte_width(), shift, span, range.negated});
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    const auto* range = function.target<IntegerRange>();
    if (range == nullptr) return LazyArray::DoMap(type, function);
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr answers, Test(range->Within(*this->type())));
    if (parts_.patches.values() == nullptr) return answers;
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr patched, parts_.patches.values()->Map(type, function));
    return WithPatches(std::move(answers), parts_.patches.WithValues(std::move(patched)));
  }

  Parts parts_;
};

class SequenceArray final : public LazyArray {
 public:
  SequenceArray(const TypePtr& type, int64_t length, uint64_t base, uint64_t step)
      : LazyArray(Encoding::kSequence, type, length), base_(base), step_(step) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return MakeIntegers(type(), length, [&]<typename T>(std::span<T> out) {
      Vectorized(
          [out, first = static_cast<T>(base_ + offset * step_), step = static_cast<T>(step_)] {
            T next = first;
            for (T& value : out) value = std::exchange(next, static_cast<T>(next + step));
          });
    });
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    return MakeIntegers(type(), std::ssize(rows), [&]<typename T>(std::span<T> out) {
      for (size_t i = 0; i < rows.size(); ++i) out[i] = static_cast<T>(base_ + rows[i] * step_);
    });
  }

  uint64_t base_;
  uint64_t step_;
};

/// The rows of a sequence that lie in a range are one run.
Made TestSequence(Int128 first, Int128 step, int64_t length, const IntegerRange& range) {
  const auto first_row = [&](bool is_past) {
    return static_cast<int64_t>(FirstWhere(0, length, [&](Int128 row) {
      const Int128 value = first + row * step;
      if (is_past) return step < 0 ? value < range.low : value > range.high;
      return step < 0 ? value <= range.high : value >= range.low;
    }));
  };
  const int64_t begin = first_row(false);
  const int64_t end = first_row(true);
  if (begin >= end) return Constant(arrow::boolean(), arrow::MakeScalar(range.negated), length);
  std::vector<int64_t> ends = {begin, end};
  if (end < length) ends.push_back(length);
  const int64_t runs = std::ssize(ends);
  return RunEndBool(
      Plain(MakeFlat(arrow::int64(), runs, nullptr, arrow::Buffer::FromVector(std::move(ends)))),
      range.negated, 0, length);
}

Int128 Fold(Int128 number) { return number < 0 ? -2 * number - 1 : 2 * number; }

/// Tests zigzag codes for a range of numbers. Those from zero up are a range of the even codes, and
/// those below zero a range of the odd ones.
class FoldedRange {
 public:
  explicit FoldedRange(const IntegerRange& range) : negated_(range.negated) {
    if (range.high >= 0) even_ = Between(std::max<Int128>(range.low, 0), range.high);
    if (range.low < 0) odd_ = Between(std::min<Int128>(range.high, -1), range.low);
  }

  Result<ArrayPtr> operator()(const ArrayPtr& codes) const {
    const int64_t count = codes->length();
    const auto test = [&]<typename T>(T) {
      return Vectorized([*this, count, bytes = ValuesOf(*codes, sizeof(T))] {
        return MakeBits(count, [*this, bytes](int64_t i) {
          const auto code = Load<T>(bytes + i * sizeof(T));
          return (code % 2 == 0 ? even_.Has(code) : odd_.Has(code)) != negated_;
        });
      });
    };
    ARROW_ASSIGN_OR_RAISE(BufferPtr bits, VisitUnsigned(codes->type()->byte_width(), test));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(*codes));
    return MakeFlat(arrow::boolean(), count, std::move(validity), std::move(bits));
  }

 private:
  /// None at first.
  struct Codes {
    template <typename T>
    bool Has(T code) const {
      return code >= static_cast<T>(low) && code <= static_cast<T>(high);
    }

    uint64_t low = 1;
    uint64_t high = 0;
  };

  static Codes Between(Int128 nearest, Int128 farthest) {
    return {static_cast<uint64_t>(Fold(nearest)), static_cast<uint64_t>(Fold(farthest))};
  }

  Codes even_;
  Codes odd_;
  bool negated_;
};

Status CheckIntegerType(const arrow::DataType& type) {
  if (arrow::is_integer(type.id())) return Status::OK();
  return Status::TypeError(type, " is not an integer type");
}

}  // namespace

Made BitPacked(const TypePtr& type, BufferPtr packed, int bit_width, uint64_t offset,
               int64_t length, const Patches& patches) {
  ARROW_RETURN_NOT_OK(CheckIntegerType(*type));
  if (bit_width < 0 || bit_width > type->bit_width()) {
    return Status::Invalid(*type, " cannot be packed in ", bit_width, " bits");
  }
  if (offset >= kFastLanesBlock || length < 0 || length > INT64_MAX / 16) {
    return Status::Invalid(length, " bit-packed values cannot begin at offset ", offset);
  }
  packed = OrEmpty(std::move(packed));
  const auto first = static_cast<int64_t>(offset);
  if (packed->size() != PackedSize(first + length, bit_width)) {
    return Status::Invalid(length, " values of ", bit_width, " bits need ",
                           PackedSize(first + length, bit_width), " bytes, not ", packed->size());
  }
  ARROW_ASSIGN_OR_RAISE(PatchIndex index, PatchIndex::Make(type, patches, length));
  return std::make_shared<BitPackedArray>(
      Encoding::kBitPacked, type, length,
      BitPackedArray::Parts{std::move(packed), bit_width, first, std::move(index)});
}

Made FrameOfReference(LazyArrayPtr encoded, const ScalarPtr& reference) {
  ARROW_RETURN_NOT_OK(CheckIntegers(encoded, "values in a frame of reference"));
  ARROW_ASSIGN_OR_RAISE(const Int128 number, IntegerOf(reference, "reference"));
  if (!Fits(number, *encoded->type())) {
    return Status::Invalid("the reference ", reference->ToString(), " is no ", *encoded->type());
  }
  const auto [values, validity] = Unmask(encoded);
  if (const auto* packed = dynamic_cast<const BitPackedArray*>(values.get())) {
    return Masked(packed->Plus(number), validity);
  }
  const auto test = [=](const IntegerRange& range) {
    return encoded->Map(arrow::boolean(), range.Before(number, *encoded->type()));
  };
  return ComparedBy(AddToEach(std::move(encoded), number), test);
}

Made ZigZag(LazyArrayPtr encoded) {
  ARROW_RETURN_NOT_OK(CheckIntegers(encoded, "zigzag values"));
  if (!arrow::is_unsigned_integer(encoded->type()->id())) {
    return Status::TypeError("the zigzag values are ", *encoded->type(), ", not unsigned");
  }
  const TypePtr type = VisitUnsigned(encoded->type()->byte_width(), []<typename T>(T) {
    return arrow::CTypeTraits<std::make_signed_t<T>>::type_singleton();
  });
  const auto test = [=](IntegerRange range) -> Made {
    range = range.Within(*type);
    if (range.low != range.high) return encoded->Map(arrow::boolean(), FoldedRange(range));
    const Int128 folded = Fold(range.low);
    return encoded->Map(arrow::boolean(), IntegerRange{folded, folded, range.negated});
  };
  const auto unfold = [](auto value) { return (value >> 1) ^ -(value & 1); };
  return ComparedBy(ChangeEach(Encoding::kZigZag, type, std::move(encoded), unfold), test);
}

Made Sequence(const TypePtr& type, const ScalarPtr& base, const ScalarPtr& step, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckIntegerType(*type));
  ARROW_RETURN_NOT_OK(CheckWindow(0, length));
  ARROW_ASSIGN_OR_RAISE(const Int128 first, IntegerOf(base, "base of a sequence"));
  ARROW_ASSIGN_OR_RAISE(const Int128 stride, IntegerOf(step, "step of a sequence"));
  // Less than 2^64 times less than 2^63, plus less than 2^64, cannot overflow.
  if (length != 0 && !(Fits(first, *type) && Fits(first + stride * (length - 1), *type))) {
    return Status::Invalid(length, " values from ", base->ToString(), " in steps of ",
                           step->ToString(), " do not fit ", *type);
  }
  return ComparedBy(
      std::make_shared<SequenceArray>(type, length, first, stride),
      [=](const IntegerRange& range) { return TestSequence(first, stride, length, range); });
}

}  // namespace varlake::lazy
