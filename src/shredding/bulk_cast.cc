#include "varlake/shredding/bulk_cast.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/type_traits.h>

#include <span>
#include <utility>

#include "varlake/shredding/stored_column.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/take_bytes.h"
#include "varlake/variant/decimal.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

using arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;

/// A double holds every integer up to the first, and every power of ten up to the second.
constexpr int64_t kExactInDouble = int64_t{1} << 53;
constexpr int kExactPowerOfTen = 22;

template <typename T>
const uint8_t* ValuesOf(const arrow::Array& array) {
  return array.data()->GetValues<uint8_t>(1, array.offset() * sizeof(T));
}

/// Has no early exit, so that it vectorizes.
bool IsAscii(std::span<const uint8_t> bytes) {
  uint8_t all_bits = 0;
  for (const uint8_t byte : bytes) all_bits |= byte;
  return all_bits < 0x80;
}

/// The rows that are not NULL and do not fit.
template <typename From, typename Fits>
std::vector<int32_t> Misfits(const arrow::Array& typed, Fits fits) {
  const uint8_t* values = ValuesOf<From>(typed);
  const int64_t length = typed.length();
  std::vector<int32_t> misfits;
  for (int64_t row = 0; row < length; ++row) {
    if (!fits(Load<From>(values + row * sizeof(From))) && typed.IsValid(row)) {
      misfits.push_back(static_cast<int32_t>(row));
    }
  }
  return misfits;
}

/// `convert` must be defined for every value, since it also meets misfits and NULL rows.
template <typename From, typename Fits, typename Convert>
Result<BulkCastResult> ConvertEach(const arrow::Array& typed, const TypePtr& target, Fits fits,
                                   Convert convert) {
  using To = decltype(convert(From{}));
  const uint8_t* values = ValuesOf<From>(typed);
  const int64_t length = typed.length();
  ByteBuffer converted;
  char* out = converted.Extend(length * sizeof(To));
  for (int64_t row = 0; row < length; ++row) {
    Store(out + row * sizeof(To), convert(Load<From>(values + row * sizeof(From))));
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(typed, RowSelection::All(length)));
  const auto data = arrow::ArrayData::Make(
      target, length, {std::move(validity), converted.Finish()}, typed.null_count());
  return BulkCastResult{arrow::MakeArray(data), Misfits<From>(typed, fits)};
}

Result<BulkCastResult> Share(const ArrayPtr& typed, const TypePtr& /*target*/) {
  return BulkCastResult{typed};
}

template <typename Unscaled>
Result<BulkCastResult> ShareDecimals(const ArrayPtr& typed, const TypePtr& target) {
  const int digits = static_cast<const arrow::DecimalType&>(*target).precision();
  const auto fits = [digits](Unscaled value) { return FitsDigits(value, digits); };
  return BulkCastResult{typed, Misfits<Unscaled>(*typed, fits)};
}

/// For 32-bit indices into a dictionary of `target` without NULLs.
Result<ArrayPtr> ExpandDictionary(const arrow::ArrayData& coded, const TypePtr& target) {
  const std::span codes(coded.GetValues<int32_t>(1), coded.length);
  ByteBuffer offsets;
  ByteBuffer bytes;
  auto* ends = reinterpret_cast<int32_t*>(offsets.Extend((codes.size() + 1) * sizeof(int32_t)));
  *ends++ = 0;
  if (coded.GetNullCount() == 0) {
    ARROW_RETURN_NOT_OK(AppendTakenBytes(*coded.dictionary, codes, ends, bytes));
    return arrow::MakeArray(
        arrow::ArrayData::Make(target, coded.length, {nullptr, offsets.Finish(), bytes.Finish()}));
  }
  // Until the second loop, `ends` counts the valid rows so far.
  std::vector<int32_t> valid_codes(codes.size() + 1);
  const uint8_t* valid = coded.buffers[0]->data();
  const auto offset = static_cast<uint64_t>(coded.offset);
  int32_t count = 0;
  for (size_t row = 0; row < codes.size(); ++row) {
    valid_codes[count] = codes[row];
    ends[row] = count += int{arrow::bit_util::GetBit(valid, offset + row)};
  }
  std::vector<int32_t> valid_ends(count + 1);
  ARROW_RETURN_NOT_OK(AppendTakenBytes(*coded.dictionary, std::span(valid_codes).first(count),
                                       valid_ends.data() + 1, bytes));
  for (int32_t& end : std::span(ends, codes.size())) end = valid_ends[end];
  ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(*arrow::MakeArray(coded.Copy()),
                                                        RowSelection::All(coded.length)));
  return arrow::MakeArray(arrow::ArrayData::Make(
      target, coded.length, {std::move(validity), offsets.Finish(), bytes.Finish()},
      coded.length - count));
}

/// Between the plain, large and dictionary forms of text or bytes.
Result<BulkCastResult> ChangeForm(const ArrayPtr& typed, const TypePtr& target) {
  if (typed->type()->Equals(arrow::dictionary(arrow::int32(), target)) &&
      typed->data()->dictionary->GetNullCount() == 0) {
    ARROW_ASSIGN_OR_RAISE(auto values, ExpandDictionary(*typed->data(), target));
    return BulkCastResult{std::move(values)};
  }
  ARROW_ASSIGN_OR_RAISE(auto values, arrow::compute::Cast(*typed, target));
  return BulkCastResult{std::move(values)};
}

/// Leaves out text that is not UTF-8, which Parquet readers let through and the caster repairs.
Result<BulkCastResult> ShareText(const ArrayPtr& typed, const TypePtr& target) {
  ARROW_ASSIGN_OR_RAISE(BulkCastResult result, ChangeForm(typed, target));
  const auto& text = static_cast<const arrow::StringArray&>(*result.values);
  const int64_t size = text.total_values_length();
  if (size == 0 || IsAscii({text.raw_data() + text.value_offset(0), static_cast<size_t>(size)})) {
    return result;
  }
  for (int32_t row = 0; row < text.length(); ++row) {
    if (text.IsValid(row) && !IsValidUtf8(text.GetView(row))) result.left_out.push_back(row);
  }
  return result;
}

template <typename From, typename To>
Result<BulkCastResult> ConvertNumbers(const ArrayPtr& typed, const TypePtr& target) {
  const auto fits = []([[maybe_unused]] From value) {
    if constexpr (std::is_integral_v<To>) {
      return std::in_range<To>(value);
    } else if constexpr (std::is_same_v<From, int64_t>) {
      return value <= kExactInDouble && value >= -kExactInDouble;
    } else {
      return true;
    }
  };
  return ConvertEach<From>(*typed, target, fits, [](From value) { return static_cast<To>(value); });
}

/// One division of two exact doubles rounds correctly.
template <typename Unscaled>
Result<BulkCastResult> DecimalsToDoubles(const ArrayPtr& typed, const TypePtr& target) {
  const int scale = static_cast<const arrow::DecimalType&>(*typed->type()).scale();
  const auto divisor = static_cast<double>(kPowersOfTen[scale]);
  return ConvertEach<Unscaled>(
      *typed, target,
      [](Int128 value) { return value <= kExactInDouble && value >= -kExactInDouble; },
      [divisor](Unscaled value) {
        return static_cast<double>(static_cast<int64_t>(value)) / divisor;
      });
}

template <typename From>
BulkCast FromInteger(const arrow::DataType& target) {
  if (target.id() == Type::INT32) return ConvertNumbers<From, int32_t>;
  if (target.id() == Type::INT64) return ConvertNumbers<From, int64_t>;
  return target.id() == Type::DOUBLE ? ConvertNumbers<From, double> : nullptr;
}

template <typename Unscaled>
BulkCast FromDecimal(const arrow::DataType& typed, const arrow::DataType& target, CastMode mode) {
  if (typed.Equals(target)) return ShareDecimals<Unscaled>;
  const bool divides_exactly =
      static_cast<const arrow::DecimalType&>(typed).scale() <= kExactPowerOfTen;
  const bool may_round = mode != CastMode::kLossless;
  return target.id() == Type::DOUBLE && divides_exactly && may_round ? DecimalsToDoubles<Unscaled>
                                                                     : nullptr;
}

}  // namespace

BulkCast FindBulkCast(const arrow::DataType& typed, const arrow::DataType& target, CastMode mode) {
  if (arrow::is_nested(target.id())) return nullptr;
  if (arrow::is_numeric(typed.id()) && typed.Equals(target)) return Share;
  const Type::type id = typed.id() == Type::DICTIONARY
                            ? static_cast<const arrow::DictionaryType&>(typed).value_type()->id()
                            : typed.id();
  switch (id) {
    case Type::INT8:
      return FromInteger<int8_t>(target);
    case Type::INT16:
      return FromInteger<int16_t>(target);
    case Type::INT32:
      return FromInteger<int32_t>(target);
    case Type::INT64:
      return FromInteger<int64_t>(target);
    case Type::FLOAT:
      return target.id() == Type::DOUBLE ? ConvertNumbers<float, double> : nullptr;
    case Type::DECIMAL32:
      return FromDecimal<int32_t>(typed, target, mode);
    case Type::DECIMAL64:
      return FromDecimal<int64_t>(typed, target, mode);
    case Type::DECIMAL128:
      return FromDecimal<Int128>(typed, target, mode);
    case Type::STRING:
    case Type::LARGE_STRING:
      return target.id() == Type::STRING ? ShareText : nullptr;
    case Type::BINARY:
    case Type::LARGE_BINARY:
      return target.id() == Type::BINARY ? ChangeForm : nullptr;
    default:
      return typed.Equals(target) ? Share : nullptr;
  }
}

}  // namespace varlake
