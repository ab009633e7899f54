#include "varlake/expr/bounds.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <cmath>
#include <limits>

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

/// A bound that cannot be used is no bound.
std::optional<Atom> ReadBound(const std::shared_ptr<arrow::Scalar>& bound,
                              arrow::ArrayVector& owners) {
  if (bound == nullptr || !bound->is_valid) return std::nullopt;
  const auto array = arrow::MakeArrayFromScalar(*bound, 1);
  if (!array.ok()) return std::nullopt;
  const auto cells = Cells::Make(arrow::Field("", bound->type), *array);
  if (!cells.ok()) return std::nullopt;
  const Atom atom = AtomAt(*cells, 0).ValueOr(Atom{});
  if (atom.kind == Kind::kNull || atom.kind == Kind::kOther || std::isnan(atom.real)) {
    return std::nullopt;
  }
  owners.push_back(*array);
  return atom;
}

/// Whether a value that survives the cast compares exactly as it did before.
bool KeepsValue(const Cells& from, const arrow::Field& target) {
  const CellType to = CellTypeOf(target);
  const arrow::DataType& type = *ValueTypeOf(target.type());
  if (to == CellType::kVariant || from.array()->type()->Equals(type)) return true;
  if (KindOf(from.type()) != KindOf(to)) return false;
  switch (to) {
    case CellType::kInteger:
      return from.scale() == 0;
    case CellType::kDecimal:
      return from.scale() <= static_cast<const arrow::DecimalType&>(type).scale();
    case CellType::kFloat:
    case CellType::kDate:
      return from.type() == to;
    case CellType::kTimestamp:
    case CellType::kTimestampNtz:
    case CellType::kTime:
      return from.unit() > 1;
    default:
      return true;
  }
}

bool MayEqual(const Bounds& values, Kind kind, const Atom& constant) {
  if (!values.may_hold || kind != constant.kind) return true;
  if (kind == Kind::kText) return values.may_hold(constant.bytes);
  const auto number = static_cast<int64_t>(constant.number);
  return constant.scale != 0 || number != constant.number || values.may_hold(BytesOf(number));
}

}  // namespace

Bounds Bounds::Of(const ValueRange& range) {
  Bounds bounds{
      .all_null = range.all_null, .none_null = range.none_null, .may_hold = range.may_hold};
  bounds.min = ReadBound(range.min, bounds.owners);
  bounds.max = ReadBound(range.max, bounds.owners);
  const auto& either = bounds.min ? bounds.min : bounds.max;
  bounds.may_be_nan = either && either->kind == Kind::kReal;
  return bounds;
}

Bounds Bounds::CastTo(const arrow::Field& target) const {
  // Without bounds a residual may hold Variant null, which casts to NULL.
  Bounds unknown{.all_null = all_null};
  if (owners.empty()) return unknown;
  const auto from = Cells::Make(arrow::Field("", owners[0]->type()), owners[0]);
  if (!from.ok()) return unknown;

  Bounds cast = *this;
  // JSON's fractions are decimals and are mostly read as doubles. Rounding keeps their order.
  if (KindOf(from->type()) == Kind::kExact && CellTypeOf(target) == CellType::kDouble) {
    for (std::optional<Atom>* bound : {&cast.min, &cast.max}) {
      if (*bound) *bound = Atom{.kind = Kind::kReal, .real = NearestDouble(**bound)};
    }
    cast.owners.clear();
    cast.may_hold = nullptr;
    return cast;
  }
  return KeepsValue(*from, target) ? cast : unknown;
}

Possible CompareBounds(const Bounds& left, Comparator comparator, const Constant& right) {
  Possible possible{false, false};
  const auto allow = [&](Order order) {
    possible.may_be_true |= comparator(order) == Truth::kTrue;
    possible.may_be_false |= comparator(order) == Truth::kFalse;
  };
  allow(Order::kUnknown);
  if (right.value().kind == Kind::kNull) allow(Order::kBothNull);
  if (right.value().kind == Kind::kNull || left.all_null) return possible;
  if (!left.min && !left.max) return {};

  const Kind kind = (left.min ? left.min : left.max)->kind;
  const Atom& constant = right.Beside(kind);
  if (!AreAlike(kind, constant.kind)) {
    // Text is read as the constant's kind, and then its bounds say nothing.
    if (kind == Kind::kText) return {};
    allow(Order::kUnlike);
    return possible;
  }
  const Order lowest = left.min ? Compare(*left.min, constant) : Order::kLess;
  const Order highest = left.max ? Compare(*left.max, constant) : Order::kGreater;
  if (lowest > highest) return {};
  if (lowest == Order::kLess) allow(Order::kLess);
  if (highest == Order::kGreater) allow(Order::kGreater);
  // The question is put only where its answer can rule out a match.
  const bool decides = !possible.may_be_true && comparator(Order::kEqual) == Truth::kTrue;
  if (lowest <= Order::kEqual && Order::kEqual <= highest &&
      (!decides || MayEqual(left, kind, constant))) {
    allow(Order::kEqual);
  }
  if (left.may_be_nan) {
    allow(
        Compare({.kind = Kind::kReal, .real = std::numeric_limits<double>::quiet_NaN()}, constant));
  }
  return possible;
}

}  // namespace varlake::expr
