#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/patches.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::lazy {
namespace {

// Literals, because each must be the correctly rounded value in the column's own type.
constexpr std::array kFloatTens = {1e0F, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F,
                                   1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
constexpr std::array kFloatTenths = {1e-0F, 1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
                                     1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};
constexpr std::array kDoubleTens = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
constexpr std::array kDoubleTenths = {1e-0,  1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,
                                      1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
                                      1e-14, 1e-15, 1e-16, 1e-17, 1e-18};

/// Two multiplications in this order: any other form gives other bits.
template <typename Float, typename Integer>
Float Scaled(Integer value, Float up, Float down) {
  return static_cast<Float>(value) * up * down;
}

/// Scaling keeps the order, so the integers that pass a comparison lie side by side.
template <typename Integer, typename Float>
IntegerRange IntegersThatPass(const CompareWith& comparison, Float up, Float down) {
  const auto constant = Load<Float>(ValuesOf(*comparison.constant, sizeof(Float)));
  if (std::isnan(constant)) return {.low = 1, .high = 0, .negated = comparison.answers.negated};
  const auto first = [&](auto passes) {
    using Limits = std::numeric_limits<Integer>;
    return FirstWhere(Limits::min(), Int128{Limits::max()} + 1, [&](Int128 integer) {
      return passes(Scaled(static_cast<Integer>(integer), up, down), constant);
    });
  };
  return IntegerRange::Of(comparison.answers, first(std::greater_equal()), first(std::greater()));
}

template <typename Integer, typename Float, size_t kCount>
Made ScaleIntegers(LazyArrayPtr encoded, int e, int f, const std::array<Float, kCount>& tens,
                   const std::array<Float, kCount>& tenths) {
  const TypePtr type = arrow::CTypeTraits<Float>::type_singleton();
  if (std::min(e, f) < 0 || std::cmp_greater_equal(std::max(e, f), kCount)) {
    return Status::Invalid("the ALP exponents ", e, " and ", f, " are out of range for ", *type);
  }
  const auto scale = [type, up = tens[f], down = tenths[e]](ArrayPtr rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(std::move(rows)));
    data->type = type;
    Vectorized([up, down, values = std::span(data->GetMutableValues<Integer>(1), data->length)] {
      for (Integer& value : values) value = std::bit_cast<Integer>(Scaled(value, up, down));
    });
    return arrow::MakeArray(data);
  };
  const auto compare = [encoded, up = tens[f],
                        down = tenths[e]](const LazyArray::RowFunction& function) -> Made {
    const auto* comparison = function.target<CompareWith>();
    if (comparison == nullptr) return nullptr;
    return encoded->Map(arrow::boolean(), IntegersThatPass<Integer>(*comparison, up, down));
  };
  return WithShortcut(Transformed(Encoding::kAlp, type, std::move(encoded), scale), compare);
}

class AlpRdArray final : public LazyArray {
 public:
  /// `left` has the leading bits themselves, as uint16.
  AlpRdArray(const TypePtr& type, LazyArrayPtr left, LazyArrayPtr right, int shift)
      : LazyArray(Encoding::kAlpRd, type, left->length()),
        left_(std::move(left)),
        right_(std::move(right)),
        shift_(shift) {}

 private:
  template <typename Bits>
  void JoinBits(const uint16_t* left, arrow::ArrayData& right) const {
    Vectorized([left, shift = shift_, out = right.GetMutableValues<Bits>(1), count = right.length] {
      for (int64_t i = 0; i < count; ++i) out[i] |= Bits{left[i]} << shift;
    });
  }

  Result<ArrayPtr> Combine(const Result<ArrayPtr>& left, Result<ArrayPtr> right) const {
    ARROW_RETURN_NOT_OK(left.status());
    ARROW_RETURN_NOT_OK(right.status());
    ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(right.MoveValueUnsafe()));
    const auto* leading = (*left)->data()->GetValues<uint16_t>(1);
    if (type()->id() == arrow::Type::FLOAT) {
      JoinBits<uint32_t>(leading, *data);
    } else {
      JoinBits<uint64_t>(leading, *data);
    }
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(**left));
    return MakeFlat(type(), data->length, std::move(validity), data->buffers[1]);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Combine(left_->Flatten(offset, length), right_->Flatten(offset, length));
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    return Combine(left_->Take(rows), right_->Take(rows));
  }

  LazyArrayPtr left_;
  LazyArrayPtr right_;
  int shift_;
};

}  // namespace

Made Alp(LazyArrayPtr encoded, int e, int f, const Patches& patches) {
  ARROW_RETURN_NOT_OK(CheckPresent(encoded, "ALP integers"));
  const arrow::Type::type id = encoded->type()->id();
  if (id != arrow::Type::INT32 && id != arrow::Type::INT64) {
    return Status::TypeError("the ALP integers are ", *encoded->type(), ", not int32 or int64");
  }
  ARROW_ASSIGN_OR_RAISE(
      LazyArrayPtr scaled,
      id == arrow::Type::INT32
          ? ScaleIntegers<int32_t>(std::move(encoded), e, f, kFloatTens, kFloatTenths)
          : ScaleIntegers<int64_t>(std::move(encoded), e, f, kDoubleTens, kDoubleTenths));
  ARROW_ASSIGN_OR_RAISE(PatchIndex index,
                        PatchIndex::Make(scaled->type(), patches, scaled->length()));
  return WithPatches(std::move(scaled), std::move(index));
}

Made AlpRd(LazyArrayPtr left, std::vector<uint16_t> dictionary, LazyArrayPtr right,
           int right_bit_width, const Patches& patches) {
  ARROW_RETURN_NOT_OK(CheckIntegers(left, "ALP-RD left parts"));
  ARROW_RETURN_NOT_OK(CheckLength(right, left->length(), "ALP-RD right parts"));
  const arrow::Type::type id = right->type()->id();
  if (id != arrow::Type::UINT32 && id != arrow::Type::UINT64) {
    return Status::TypeError("the ALP-RD right parts are ", *right->type(),
                             ", not uint32 or uint64");
  }
  const TypePtr type = id == arrow::Type::UINT32 ? arrow::float32() : arrow::float64();
  if (right_bit_width < 0 || right_bit_width >= type->bit_width()) {
    return Status::Invalid("a ", *type, " cannot have a right part of ", right_bit_width, " bits");
  }
  Patches exceptions = patches;
  if (patches.values != nullptr) {
    ARROW_ASSIGN_OR_RAISE(exceptions.values, As(arrow::uint16(), patches.values));
  }
  ARROW_ASSIGN_OR_RAISE(PatchIndex index,
                        PatchIndex::Make(arrow::uint16(), exceptions, left->length()));
  const int64_t count = std::ssize(dictionary);
  LazyArrayPtr entries = Plain(
      MakeFlat(arrow::uint16(), count, nullptr, arrow::Buffer::FromVector(std::move(dictionary))));
  left = Lookup(Encoding::kDictionary, std::move(left), std::move(entries));
  return std::make_shared<AlpRdArray>(type, WithPatches(std::move(left), std::move(index)),
                                      std::move(right), right_bit_width);
}

}  // namespace varlake::lazy
