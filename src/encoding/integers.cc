#include <arrow/scalar.h>

#include <utility>

#include "varlake/encoding/bit_packing.h"
#include "varlake/encoding/claims.h"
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
    // One value alone costs about as much as this many in a block.
    constexpr int64_t kCostAlone = 8;
    if (rows.size() > kCostAlone && rows.back() - rows.front() < kCostAlone * std::ssize(rows)) {
      return LazyArray::DoTake(rows);
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, Unpack(rows));
    return parts_.patches.Apply(std::move(taken), rows);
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
  return AddToEach(std::move(encoded), number);
}

Made ZigZag(LazyArrayPtr encoded) {
  ARROW_RETURN_NOT_OK(CheckIntegers(encoded, "zigzag values"));
  if (!arrow::is_unsigned_integer(encoded->type()->id())) {
    return Status::TypeError("the zigzag values are ", *encoded->type(), ", not unsigned");
  }
  const TypePtr type = VisitUnsigned(encoded->type()->byte_width(), []<typename T>(T) {
    return arrow::CTypeTraits<std::make_signed_t<T>>::type_singleton();
  });
  return ChangeEach(Encoding::kZigZag, type, std::move(encoded),
                    [](auto value) { return (value >> 1) ^ -(value & 1); });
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
  return std::make_shared<SequenceArray>(type, length, first, stride);
}

}  // namespace varlake::lazy
