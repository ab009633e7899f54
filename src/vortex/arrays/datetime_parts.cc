#include <arrow/array.h>

#include <array>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/simd.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr size_t kParts = 3;

using Parts = std::array<LazyArray::ArrayPtr, kParts>;

/// Calls `visit` with a pointer to the values of an array of integers.
template <typename Visit>
auto VisitIntegers(const arrow::Array& integers, Visit visit) {
  const arrow::ArrayData& data = *integers.data();
  switch (integers.type_id()) {
    case arrow::Type::UINT8:
      return visit(data.GetValues<uint8_t>(1));
    case arrow::Type::UINT16:
      return visit(data.GetValues<uint16_t>(1));
    case arrow::Type::UINT32:
      return visit(data.GetValues<uint32_t>(1));
    case arrow::Type::UINT64:
      return visit(data.GetValues<uint64_t>(1));
    case arrow::Type::INT8:
      return visit(data.GetValues<int8_t>(1));
    case arrow::Type::INT16:
      return visit(data.GetValues<int16_t>(1));
    case arrow::Type::INT32:
      return visit(data.GetValues<int32_t>(1));
    default:
      return visit(data.GetValues<int64_t>(1));
  }
}

/// Adds `part[first + i] * ticks` to each sum, wrapping. Gives a bound on the size of what it
/// added.
Int128 AddScaled(const arrow::Array& part, int64_t first, uint64_t ticks,
                 std::span<uint64_t> sums) {
  return VisitIntegers(part, [=]<typename T>(const T* all) {
    const T magnitudes = Vectorized([=, values = all + first] {
      T bits = 0;
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] += static_cast<uint64_t>(int64_t(values[i])) * ticks;
        bits |= values[i] < 0 ? ~values[i] : values[i];
      }
      return bits;
    });
    return (Int128{magnitudes} + 1) * ticks;
  });
}

/// Days, seconds and fractions of a second.
class DateTimeParts final : public LazyArray {
 public:
  DateTimeParts(const lazy::TypePtr& type, std::array<LazyArrayPtr, kParts> parts)
      : LazyArray(Encoding::kOther, type, parts[0]->length()), parts_(std::move(parts)) {
    constexpr std::array<int64_t, 4> kPerSecond = {1, 1'000, 1'000'000, 1'000'000'000};
    const int64_t second = kPerSecond[static_cast<const arrow::TimestampType&>(*type).unit()];
    ticks_ = {second * kSecondsPerDay, second, 1};
  }

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Join([&](const LazyArray& part) { return part.Flatten(offset, length); });
  }

  Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    return Join([&](const LazyArray& part) { return part.Take(rows); });
  }

  template <typename Read>
  Result<ArrayPtr> Join(Read read) const {
    Parts parts;
    for (size_t i = 0; i < kParts; ++i) {
      ARROW_ASSIGN_OR_RAISE(parts[i], read(*parts_[i]));
    }
    const arrow::Array& days = *parts[0];
    ARROW_ASSIGN_OR_RAISE(BufferPtr sums, lazy::Allocate(days.length() * sizeof(int64_t)));
    // So few that their sums stay in the nearest cache from one part to the next.
    constexpr int64_t kRowsAtOnce = 1024;
    bool may_overflow = false;
    for (int64_t first = 0; first < days.length(); first += kRowsAtOnce) {
      const std::span some(sums->mutable_data_as<uint64_t>() + first,
                           std::min(kRowsAtOnce, days.length() - first));
      std::ranges::fill(some, 0);
      Int128 bound = 0;
      for (size_t i = 0; i < kParts; ++i) bound += AddScaled(*parts[i], first, ticks_[i], some);
      may_overflow |= bound > INT64_MAX;
    }
    if (may_overflow) ARROW_RETURN_NOT_OK(CheckEachRow(parts));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, lazy::ValidityOf(days));
    return lazy::MakeFlat(type(), days.length(), std::move(validity), std::move(sums));
  }

  Status CheckEachRow(const Parts& parts) const {
    for (int64_t row = 0; row < parts[0]->length(); ++row) {
      Int128 sum = 0;
      for (size_t i = 0; i < kParts; ++i) {
        sum +=
            VisitIntegers(*parts[i], [&](auto values) { return Int128{values[row]}; }) * ticks_[i];
      }
      if (sum != static_cast<int64_t>(sum) && parts[0]->IsValid(row)) {
        return Status::Invalid("the parts of a timestamp overflow");
      }
    }
    return Status::OK();
  }

  std::array<LazyArrayPtr, kParts> parts_;
  std::array<int64_t, kParts> ticks_{};
};

}  // namespace

Made DecodeDateTimeParts(Decoder& in) {
  std::array<LazyArrayPtr, kParts> parts;
  for (size_t i = 0; i < kParts; ++i) {
    ARROW_ASSIGN_OR_RAISE(parts[i],
                          in.NextIntegers(i + 1, in.length(), i == 0 && in.dtype().nullable));
  }
  return std::make_shared<DateTimeParts>(in.type(), std::move(parts));
}

}  // namespace varlake::vortex
