#include "varlake/expr/arithmetic.h"

#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;
using Wide = arrow::BasicDecimal256;

constexpr int kWideDigits = 76;

struct Digits {
  int precision;
  int scale;
  int whole() const { return precision - scale; }
};

const arrow::DataType& TypeOf(const Node& node) { return *ValueTypeOf(node.field()->type()); }

/// The bytes of the signed integer that holds an integer operand.
int SignedWidth(const Node& node) {
  if (node.type() == CellType::kNull) return 1;
  return TypeOf(node).byte_width() * (arrow::is_unsigned_integer(TypeOf(node).id()) ? 2 : 1);
}

bool IsDecimalOperand(const Node& node) {
  return node.type() == CellType::kDecimal || SignedWidth(node) > 8;
}

Digits DigitsOf(const Node& node) {
  if (node.type() == CellType::kDecimal) {
    const auto& type = static_cast<const arrow::DecimalType&>(TypeOf(node));
    return {type.precision(), type.scale()};
  }
  if (node.literal() != nullptr && !node.literal()->IsNull(0)) {
    return {CountDigits(node.literal()->Integer(0)), 0};
  }
  constexpr std::array<int, 5> kDigitsByWidth = {3, 5, 10, 20, 20};
  return {kDigitsByWidth[std::countr_zero(static_cast<unsigned>(SignedWidth(node)))], 0};
}

TypePtr DecimalResult(Digits left, char symbol, Digits right) {
  constexpr int kLeastScale = 6;
  int scale = std::max(left.scale, right.scale);
  int whole = std::max(left.whole(), right.whole()) + 1;
  if (symbol == '*') {
    scale = left.scale + right.scale;
    whole = left.whole() + right.whole() + 1;
  } else if (symbol == '/') {
    scale = std::max(kLeastScale, left.scale + right.precision + 1);
    whole = left.whole() + right.scale;
  } else if (symbol == '%') {
    whole = std::min(left.whole(), right.whole());
  }
  // Where 38 digits are too few, the fraction gives way first.
  scale = std::min(scale, std::max(kMaxDecimalDigits - whole, kLeastScale));
  return arrow::decimal128(std::min(whole + scale, kMaxDecimalDigits), scale);
}

TypePtr ResultType(const Node& left, char symbol, const Node& right) {
  const auto is_real = [](const Node& node) { return KindOf(node.type()) == Atom::Kind::kReal; };
  if (is_real(left) || is_real(right)) {
    const bool floats = left.type() == CellType::kFloat && right.type() == CellType::kFloat;
    return floats && symbol != '/' ? arrow::float32() : arrow::float64();
  }
  if (IsDecimalOperand(left) || IsDecimalOperand(right)) {
    return DecimalResult(DigitsOf(left), symbol, DigitsOf(right));
  }
  if (symbol == '/') return arrow::float64();
  const std::array by_width = {arrow::int8(), arrow::int16(), arrow::int32(), arrow::int64()};
  const int width = std::max(SignedWidth(left), SignedWidth(right));
  return by_width[std::countr_zero(static_cast<unsigned>(width))];
}

Status Overflow(const arrow::DataType& type) {
  return Status::Invalid("[ARITHMETIC_OVERFLOW] the result does not fit ",
                         TypeToString(arrow::Field("", type.GetSharedPtr())),
                         "; cast an operand to a wider type");
}

Status ByZero(char symbol) {
  return Status::Invalid(symbol == '/' ? "[DIVIDE_BY_ZERO]" : "[REMAINDER_BY_ZERO]",
                         " division by zero");
}

bool Divides(char symbol) { return symbol == '/' || symbol == '%'; }

template <typename T>
T Apply(const T& left, char symbol, const T& right) {
  switch (symbol) {
    case '+':
      return left + right;
    case '-':
      return left + -right;
    case '*':
      return left * right;
    case '/':
      return left / right;
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return std::fmod(left, right);
      } else {
        return left + -(left / right * right);
      }
  }
}

double RealAt(const Cells& cells, int64_t row) {
  const Atom::Kind kind = KindOf(cells.type());
  return kind == Atom::Kind::kReal ? cells.Real(row)
                                   : NearestDouble(AtomOfStored(cells, kind, cells.Integer(row)));
}

Wide WideAt(const Cells& cells, int64_t row) {
  const Int128 value = cells.Integer(row);
  return Wide(
      arrow::BasicDecimal128(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
}

/// Rounds half away from zero.
Wide DivideRounding(const Wide& dividend, const Wide& divisor) {
  Wide quotient;
  Wide remainder;
  dividend.Divide(divisor, &quotient, &remainder);
  if (Wide::Abs(remainder) * Wide(2) < Wide::Abs(divisor)) return quotient;
  return quotient + Wide(dividend.Sign() * divisor.Sign());
}

class Arithmetic final : public Node {
 public:
  Arithmetic(TypePtr type, NodePtr left, char symbol, NodePtr right)
      : Node(arrow::field("", std::move(type)), {std::move(left), std::move(right)}),
        symbol_(symbol) {}

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    switch (field()->type()->id()) {
      case arrow::Type::INT8:
        return Map<arrow::Int8Builder>(input, &Arithmetic::Integer<int8_t>);
      case arrow::Type::INT16:
        return Map<arrow::Int16Builder>(input, &Arithmetic::Integer<int16_t>);
      case arrow::Type::INT32:
        return Map<arrow::Int32Builder>(input, &Arithmetic::Integer<int32_t>);
      case arrow::Type::INT64:
        return Map<arrow::Int64Builder>(input, &Arithmetic::Integer<int64_t>);
      case arrow::Type::FLOAT:
        return Map<arrow::FloatBuilder>(input, &Arithmetic::Real<float>);
      case arrow::Type::DOUBLE:
        return Map<arrow::DoubleBuilder>(input, &Arithmetic::Real<double>);
      default:
        return Map<arrow::Decimal128Builder>(input, &Arithmetic::Exact);
    }
  }

 private:
  template <typename Builder, typename Compute>
  Result<ArrayPtr> Map(const Input& input, Compute compute) const {
    ARROW_ASSIGN_OR_RAISE(const Cells left, operands()[0]->EvaluateCells(input));
    ARROW_ASSIGN_OR_RAISE(const Cells right, operands()[1]->EvaluateCells(input));
    Builder builder(field()->type(), arrow::default_memory_pool());
    ARROW_RETURN_NOT_OK(builder.Reserve(left.length()));
    for (int64_t row = 0; row < left.length(); ++row) {
      if (left.IsNull(row) || right.IsNull(row)) {
        builder.UnsafeAppendNull();
        continue;
      }
      if (Divides(symbol_) && RealAt(right, row) == 0) return input.AtRow(row, ByZero(symbol_));
      const auto value = (this->*compute)(left, right, row);
      if (!value) return input.AtRow(row, Overflow(*field()->type()));
      builder.UnsafeAppend(*value);
    }
    return builder.Finish();
  }

  // These give nothing on overflow.

  template <typename T>
  std::optional<T> Integer(const Cells& left, const Cells& right, int64_t row) const {
    const Int128 value = Apply(left.Integer(row), symbol_, right.Integer(row));
    if (value != static_cast<T>(value)) return std::nullopt;
    return static_cast<T>(value);
  }

  template <typename T>
  std::optional<T> Real(const Cells& left, const Cells& right, int64_t row) const {
    return Apply(static_cast<T>(RealAt(left, row)), symbol_, static_cast<T>(RealAt(right, row)));
  }

  std::optional<arrow::Decimal128> Exact(const Cells& left, const Cells& right, int64_t row) const {
    const auto& type = static_cast<const arrow::DecimalType&>(*field()->type());
    const Wide first = WideAt(left, row);
    const Wide second = WideAt(right, row);
    Wide value;
    if (symbol_ == '/') {
      const int shift = type.scale() - left.scale() + right.scale();
      if (shift >= kWideDigits || !first.FitsInPrecision(kWideDigits - shift)) return std::nullopt;
      value = DivideRounding(first.IncreaseScaleBy(shift), second);
    } else if (symbol_ == '*') {
      value = (first * second).ReduceScaleBy(left.scale() + right.scale() - type.scale());
    } else {
      const int scale = std::max(left.scale(), right.scale());
      value = Apply(first.IncreaseScaleBy(scale - left.scale()), symbol_,
                    second.IncreaseScaleBy(scale - right.scale()))
                  .ReduceScaleBy(scale - type.scale());
    }
    if (!value.FitsInPrecision(type.precision())) return std::nullopt;
    const auto words = value.little_endian_array();
    return arrow::Decimal128(static_cast<int64_t>(words[1]), words[0]);
  }

  char symbol_;
};

Status CheckNumeric(const Node& node) {
  if (IsNumber(KindOf(node.type())) || node.type() == CellType::kNull) return Status::OK();
  return Status::Invalid("arithmetic needs numbers, not ", TypeToString(*node.field()),
                         "; add a cast such as ::bigint or ::double");
}

}  // namespace

Result<NodePtr> MakeArithmetic(const NodePtr& left, char symbol, const NodePtr& right) {
  ARROW_RETURN_NOT_OK(CheckNumeric(*left));
  ARROW_RETURN_NOT_OK(CheckNumeric(*right));
  return std::make_shared<Arithmetic>(ResultType(*left, symbol, *right), left, symbol, right);
}

Result<NodePtr> MakeNegation(const NodePtr& value) {
  ARROW_RETURN_NOT_OK(CheckNumeric(*value));
  ARROW_ASSIGN_OR_RAISE(auto array, arrow::MakeArrayFromScalar(arrow::Int8Scalar(-1), 1));
  ARROW_ASSIGN_OR_RAISE(auto minus_one, MakeLiteral(arrow::field("", arrow::int8()), array));
  // A value modulo itself has its own type, widened only if that is unsigned.
  return std::make_shared<Arithmetic>(ResultType(*value, '%', *value), value, '*', minus_one);
}

}  // namespace varlake::expr
