#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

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

}  // namespace varlake::lazy
