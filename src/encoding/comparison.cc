#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <utility>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/text.h"

namespace varlake::lazy {
namespace {

using arrow::Type;
using Comparison = LazyArray::Comparison;

/// A comparison as data, so that one loop for each type serves all six.
struct Answers {
  explicit Answers(Comparison comparison) {
    using enum Comparison;
    negated = comparison == kNotEqual;
    less = comparison == kLess || comparison == kLessOrEqual;
    greater = comparison == kGreater || comparison == kGreaterOrEqual;
    equal = comparison != kLess && comparison != kGreater;
  }

  template <typename T>
  bool operator()(const T& left, const T& right) const {
    return ((less && left < right) || (equal && left == right) || (greater && left > right)) !=
           negated;
  }

  bool less;
  bool equal;
  bool greater;
  /// A NaN is unequal to everything, but neither less nor greater.
  bool negated;
};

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
    case Type::DECIMAL128:
      return by(Numbers<Int128>);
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
      return VisitUnsigned(rows.type()->byte_width(), [&]<typename T>(T) {
        return arrow::is_unsigned_integer(rows.type_id()) ? by(Numbers<T>)
                                                          : by(Numbers<std::make_signed_t<T>>);
      });
  }
}

bool HasOrder(const arrow::DataType& type) {
  if (type.id() == Type::EXTENSION) {
    return HasOrder(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  return type.id() == Type::NA || IsTextOrBytes(type) || arrow::is_fixed_size_binary(type.id()) ||
         (arrow::is_primitive(type.id()) && !arrow::is_interval(type.id()));
}

}  // namespace
}  // namespace varlake::lazy

namespace varlake {

Result<LazyArrayPtr> LazyArray::Compare(Comparison comparison, const ScalarPtr& value) const {
  if (!lazy::HasOrder(*type_)) return Status::TypeError("values of ", *type_, " have no order");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr constant,
                        lazy::RowOfScalar(type_, value, "value to compare with"));
  if (!value->is_valid) {
    return lazy::Constant(arrow::boolean(), arrow::MakeNullScalar(arrow::boolean()), length_);
  }
  return Map(arrow::boolean(), [=](const ArrayPtr& rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(auto bits,
                          lazy::CompareRows(*rows, lazy::Answers(comparison), *constant));
    ARROW_ASSIGN_OR_RAISE(auto validity, lazy::ValidityOf(*rows));
    return lazy::MakeFlat(arrow::boolean(), rows->length(), std::move(validity), std::move(bits));
  });
}

}  // namespace varlake
