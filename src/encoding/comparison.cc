#include "varlake/encoding/comparison.h"

#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <utility>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/text.h"

namespace varlake::lazy {
namespace {

using arrow::Type;
using Comparison = LazyArray::Comparison;

/// `value_at(array)` gives a function from a row to its value.
template <typename ValueAt>
Result<BufferPtr> CompareBy(const arrow::Array& rows, Answers answers, const arrow::Array& constant,
                            ValueAt value_at) {
  return MakeBits(rows.length(), [=, left = value_at(rows), right = value_at(constant)(0)](
                                     int64_t i) { return answers(left(i), right); });
}

template <typename T>
auto Numbers(const arrow::Array& array) {
  return
      [values = ValuesOf(array, sizeof(T))](int64_t i) { return Load<T>(values + i * sizeof(T)); };
}

template <typename Array>
auto Viewed(const arrow::Array& array) {
  return [&rows = static_cast<const Array&>(array)](int64_t i) {
    return rows.IsValid(i) ? rows.GetView(i) : decltype(rows.GetView(i)){};
  };
}

auto HalfFloats(const arrow::Array& array) {
  return [bits = Numbers<uint16_t>(array)](int64_t i) {
    return arrow::util::Float16::FromBits(bits(i)).ToFloat();
  };
}

auto WideDecimals(const arrow::Array& array) {
  return [values = ValuesOf(array, 32)](int64_t i) { return arrow::Decimal256(values + i * 32); };
}

/// Of a type of up to 64 bits.
Int128 LeastOf(const arrow::DataType& type) {
  return arrow::is_unsigned_integer(type.id()) ? 0 : -(Int128{1} << (type.bit_width() - 1));
}

bool FitsRange(const arrow::DataType& type) {
  return IsStoredAsInteger(type) && type.id() != Type::DECIMAL256;
}

IntegerRange RangeOf(Answers answers, const arrow::Array& constant) {
  const int width = constant.type()->byte_width();
  const Int128 value =
      width == 16 ? Numbers<Int128>(constant)(0) : VisitUnsigned(width, [&]<typename T>(T) {
        return arrow::is_unsigned_integer(constant.type_id())
                   ? Int128{Numbers<T>(constant)(0)}
                   : Int128{Numbers<std::make_signed_t<T>>(constant)(0)};
      });
  return IntegerRange::Of(answers, value, value + 1);
}

Result<BufferPtr> TestIntegers(const arrow::Array& rows, IntegerRange range) {
  const int64_t count = rows.length();
  if (rows.type_id() == Type::DECIMAL128) {
    return MakeBits(count, [=, at = Numbers<Int128>(rows)](int64_t i) {
      return (at(i) >= range.low && at(i) <= range.high) != range.negated;
    });
  }
  range = range.Within(*rows.type());
  return VisitUnsigned(rows.type()->byte_width(), [&]<typename T>(T) {
    // What lies below the range wraps around to above it.
    const auto test = [at = Numbers<T>(rows), low = static_cast<T>(range.low),
                       span = static_cast<T>(range.high - range.low), negated = range.negated](
                          int64_t i) { return (static_cast<T>(at(i) - low) <= span) != negated; };
    return Vectorized([=] { return MakeBits(count, test); });
  });
}

Result<BufferPtr> CompareRows(const arrow::Array& rows, Answers answers,
                              const arrow::Array& constant) {
  const auto by = [&](auto value_at) { return CompareBy(rows, answers, constant, value_at); };
  switch (rows.type_id()) {
    case Type::EXTENSION:
      return CompareRows(*static_cast<const arrow::ExtensionArray&>(rows).storage(), answers,
                         *static_cast<const arrow::ExtensionArray&>(constant).storage());
    case Type::BOOL:
      return by(Viewed<arrow::BooleanArray>);
    case Type::HALF_FLOAT:
      return by(HalfFloats);
    case Type::FLOAT:
      return by(Numbers<float>);
    case Type::DOUBLE:
      return by(Numbers<double>);
    case Type::DECIMAL256:
      return by(WideDecimals);
    case Type::STRING:
    case Type::BINARY:
      return by(Viewed<arrow::BinaryArray>);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return by(Viewed<arrow::LargeBinaryArray>);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return by(Viewed<arrow::BinaryViewArray>);
    case Type::FIXED_SIZE_BINARY:
      return by(Viewed<arrow::FixedSizeBinaryArray>);
    default:
      return TestIntegers(rows, RangeOf(answers, constant));
  }
}

bool HasOrder(const arrow::DataType& type) {
  if (type.id() == Type::EXTENSION) {
    return HasOrder(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  return type.id() == Type::NA || IsTextOrBytes(type) || arrow::is_fixed_size_binary(type.id()) ||
         (arrow::is_primitive(type.id()) && !arrow::is_interval(type.id()));
}

Result<ArrayPtr> AnswersFor(const arrow::Array& rows, Result<BufferPtr> bits) {
  ARROW_RETURN_NOT_OK(bits.status());
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(rows));
  return MakeFlat(arrow::boolean(), rows.length(), std::move(validity), bits.MoveValueUnsafe());
}

class ShortcutArray final : public LazyArray {
 public:
  ShortcutArray(LazyArrayPtr values, std::function<Made(const RowFunction&)> shortcut)
      : LazyArray(values->encoding(), values->type(), values->length()),
        values_(std::move(values)),
        shortcut_(std::move(shortcut)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return values_->Flatten(offset, length);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override { return values_->Take(rows); }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    Made mapped = shortcut_(function);
    return mapped.ok() && *mapped == nullptr ? values_->Map(type, function) : mapped;
  }

  LazyArrayPtr values_;
  std::function<Made(const RowFunction&)> shortcut_;
};

}  // namespace

Answers::Answers(Comparison comparison) {
  using enum Comparison;
  negated = comparison == kNotEqual;
  less = comparison == kLess || comparison == kLessOrEqual;
  greater = comparison == kGreater || comparison == kGreaterOrEqual;
  equal = comparison != kLess && comparison != kGreater;
}

Result<ArrayPtr> CompareWith::operator()(const ArrayPtr& rows) const {
  return AnswersFor(*rows, CompareRows(*rows, answers, *constant));
}

IntegerRange IntegerRange::Of(Answers answers, Int128 equal, Int128 greater) {
  constexpr auto kLargest = static_cast<Int128>(~UInt128{0} >> 1);
  return {.low = answers.less    ? ~kLargest
                 : answers.equal ? equal
                                 : greater,
          .high = answers.greater ? kLargest : (answers.equal ? greater : equal) - 1,
          .negated = answers.negated};
}

IntegerRange IntegerRange::Within(const arrow::DataType& type) const {
  const Int128 least = LeastOf(type);
  const Int128 most = least + (Int128{1} << type.bit_width()) - 1;
  const IntegerRange cut = {std::max(low, least), std::min(high, most), negated};
  return cut.low <= cut.high ? cut : IntegerRange{least, most, !negated};
}

IntegerRange IntegerRange::Before(Int128 reference, const arrow::DataType& type) const {
  const auto moved = [&, least = LeastOf(type)](Int128 bound) {
    return least + ((bound - reference - least) & ((Int128{1} << type.bit_width()) - 1));
  };
  const IntegerRange cut = Within(type);
  const Int128 first = moved(cut.low);
  const Int128 last = moved(cut.high);
  return first <= last ? IntegerRange{first, last, cut.negated}
                       : IntegerRange{last + 1, first - 1, !cut.negated};
}

Result<ArrayPtr> IntegerRange::operator()(const ArrayPtr& rows) const {
  return AnswersFor(*rows, TestIntegers(*rows, *this));
}

bool IsStoredAsInteger(const arrow::DataType& type) {
  return arrow::is_integer(type.id()) || arrow::is_temporal(type.id()) ||
         type.id() == Type::DURATION || arrow::is_decimal(type.id());
}

Int128 FirstWhere(Int128 low, Int128 end, const std::function<bool(Int128)>& holds) {
  while (low < end) {
    const Int128 middle = low + (end - low) / 2;
    if (holds(middle)) {
      end = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

LazyArrayPtr WithShortcut(LazyArrayPtr values,
                          std::function<Made(const LazyArray::RowFunction&)> shortcut) {
  return std::make_shared<ShortcutArray>(std::move(values), std::move(shortcut));
}

TextProbe::TextProbe(const CompareWith& comparison)
    : by_order_{comparison.answers(-1, 0), comparison.answers(0, 0), comparison.answers(1, 0)} {
  Bytes text;
  ViewRows(*comparison.constant, {&text, 1});
  padded_ = text.value_or("");
  size_ = padded_.size();
  padded_.append(sizeof(uint64_t), '\0');
}

}  // namespace varlake::lazy

namespace varlake {

Result<LazyArrayPtr> LazyArray::Compare(Comparison comparison, const ScalarPtr& value) const {
  if (!lazy::HasOrder(*type_)) return Status::TypeError("values of ", *type_, " have no order");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr constant,
                        lazy::RowOfScalar(type_, value, "value to compare with"));
  if (!value->is_valid) {
    return lazy::Constant(arrow::boolean(), arrow::MakeNullScalar(arrow::boolean()), length_);
  }
  const lazy::Answers answers(comparison);
  if (lazy::FitsRange(*type_)) return Map(arrow::boolean(), lazy::RangeOf(answers, *constant));
  return Map(arrow::boolean(), lazy::CompareWith{answers, constant});
}

}  // namespace varlake
