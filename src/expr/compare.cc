#include "varlake/expr/compare.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/simd.h"

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

Truths WithNulls(const Cells& cells, Comparator comparator, Truths truths) {
  if (!cells.may_have_nulls()) return truths;
  const arrow::Array& array = *cells.array();
  OverwriteWhereClear(array.null_bitmap_data(), array.offset(), comparator(Order::kUnknown),
                      truths);
  return truths;
}

/// For values of fixed width. `order_at` is called for NULL rows too, so that the loop has no
/// branch.
template <typename OrderAt>
Truths CompareEvery(const Cells& cells, Comparator comparator, OrderAt order_at) {
  const int64_t rows = cells.length();
  Truths truths(rows);
  Truth* out = truths.data();
  for (int64_t row = 0; row < rows; ++row) out[row] = comparator(order_at(row));
  return WithNulls(cells, comparator, std::move(truths));
}

/// Values below `equal` are less, and those from `greater` on are greater.
template <typename T>
Truths CompareWithBounds(const Cells& cells, Comparator comparator, Int128 equal, Int128 greater) {
  // A bound past the last value of T is one that nothing reaches.
  const auto reached = [](Int128 bound) { return bound == static_cast<T>(bound); };
  const Truth below = comparator(Order::kLess);
  const Truth between = reached(equal) ? comparator(Order::kEqual) : below;
  const Truth above = reached(greater) ? comparator(Order::kGreater) : between;
  const T low = static_cast<T>(equal);
  const T high = reached(greater) ? static_cast<T>(greater) : low;
  Truths truths(cells.length());
  Vectorized([=, values = lazy::ValuesOf(*cells.array(), sizeof(T)), out = std::span(truths)] {
    for (size_t row = 0; row < out.size(); ++row) {
      const T value = Load<T>(values + row * sizeof(T));
      out[row] = value < low ? below : value < high ? between : above;
    }
  });
  return WithNulls(cells, comparator, std::move(truths));
}

/// The first stored number whose order beside `constant` is at least `wanted`, or one past the
/// last. Bisecting with Compare() settles scales, units and fractions once for the whole column.
template <typename T>
Int128 FirstReaching(const Cells& cells, const Atom& constant, Order wanted) {
  Int128 low = -kPowersOfTen[kMaxDecimalDigits];
  Int128 high = kPowersOfTen[kMaxDecimalDigits];
  if constexpr (sizeof(T) < sizeof(Int128)) {
    low = Int128{std::numeric_limits<T>::min()};
    high = Int128{std::numeric_limits<T>::max()} + 1;
  }
  while (low < high) {
    const Int128 middle = (low >> 1) + (high >> 1) + (low & high & 1);
    if (Compare(AtomOfStored(cells, KindOf(cells.type()), middle), constant) >= wanted) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Truths CompareIntegers(const Cells& cells, Comparator comparator, const Atom& constant) {
  return cells.VisitIntegerType([&]<typename T>(const T*) {
    const Int128 equal = FirstReaching<T>(cells, constant, Order::kEqual);
    const Int128 greater = FirstReaching<T>(cells, constant, Order::kGreater);
    return CompareWithBounds<T>(cells, comparator, equal, greater);
  });
}

Truths CompareBytes(const Cells& cells, Comparator comparator, std::string_view constant) {
  // Equality is mostly settled by the lengths.
  const bool only_equality = comparator(Order::kLess) == comparator(Order::kGreater);
  Truths truths(cells.length(), comparator(Order::kUnknown));
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    if (cells.IsNull(row)) continue;
    const std::string_view value = cells.Bytes(row);
    truths[row] = only_equality ? comparator(value == constant ? Order::kEqual : Order::kLess)
                                : comparator(OrderOf(value, constant));
  }
  return truths;
}

Result<Truths> CompareAtoms(const Cells& cells, Comparator comparator, const Constant& constant) {
  TextReader reader;
  Truths truths(cells.length());
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    ARROW_ASSIGN_OR_RAISE(const Atom value, AtomAt(cells, row));
    truths[row] = comparator(
        Compare(reader.ReadAs(value, constant.value().kind), constant.Beside(value.kind)));
  }
  return truths;
}

bool Less(const Atom& left, const Atom& right) { return Compare(left, right) == Order::kLess; }

bool Holds(const std::vector<Atom>& group, const Atom& value) {
  return AreAlike(value.kind, group.front().kind) && std::ranges::binary_search(group, value, Less);
}

void AddToGroup(std::vector<std::vector<Atom>>& groups, const Atom& atom) {
  const auto group = std::ranges::find(groups, atom.kind, [](const auto& g) { return g[0].kind; });
  (group == groups.end() ? groups.emplace_back() : *group).push_back(atom);
}

}  // namespace

void OverwriteWhereClear(const uint8_t* bits, int64_t offset, Truth truth,
                         std::span<Truth> truths) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const auto one = [&](int64_t row) {
    if (!arrow::bit_util::GetBit(bits, offset + row)) truths[row] = truth;
  };
  int64_t row = 0;
  for (; row < std::ssize(truths) && (offset + row) % 8 != 0; ++row) one(row);
  for (; row + 8 <= std::ssize(truths); row += 8) {
    // Each bit goes to a byte of its own, and then fills it.
    const uint64_t apart = bits[(offset + row) / 8] * kEachByte & 0x8040201008040201;
    const uint64_t kept = ((apart + 0x7F * kEachByte) >> 7 & kEachByte) * 0xFF;
    const uint64_t others = static_cast<uint8_t>(truth) * kEachByte & ~kept;
    Store(&truths[row], (Load<uint64_t>(&truths[row]) & kept) | others);
  }
  for (; row < std::ssize(truths); ++row) one(row);
}

Comparator::Comparator(std::string_view symbol) {
  using enum Truth;
  if (symbol == "<=>") {
    answers_ = {kFalse, kTrue, kFalse, kFalse, kFalse, kTrue};
  } else if (symbol == "=" || symbol == "==") {
    answers_ = {kFalse, kTrue, kFalse, kFalse, kNull, kNull};
  } else if (symbol == "!=" || symbol == "<>") {
    answers_ = {kTrue, kFalse, kTrue, kTrue, kNull, kNull};
  } else {
    const Truth less = TruthOf(symbol.starts_with('<'));
    const Truth greater = TruthOf(symbol.starts_with('>'));
    answers_ = {less, TruthOf(symbol.ends_with('=')), greater, kNull, kNull, kNull};
  }
}

Comparator Comparator::Mirrored() const {
  Comparator mirrored = *this;
  std::swap(mirrored.answers_[static_cast<size_t>(Order::kLess)],
            mirrored.answers_[static_cast<size_t>(Order::kGreater)]);
  return mirrored;
}

Result<Constant> Constant::Make(const Cells& cells) {
  Constant constant;
  constant.owner_ = cells.array();
  ARROW_ASSIGN_OR_RAISE(constant.value_, AtomAt(cells, 0));
  TextReader reader;
  constant.as_number_ = reader.ReadAs(constant.value_, Kind::kExact);
  constant.as_instant_ = reader.ReadAs(constant.value_, Kind::kInstant);
  return constant;
}

Result<Truths> CompareColumns(const Cells& left, Comparator comparator, const Cells& right) {
  Truths truths(left.length());
  const bool both_integers = left.type() == CellType::kInteger && right.type() == left.type();
  TextReader reader;
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    if (both_integers && !left.IsNull(row) && !right.IsNull(row)) {
      truths[row] = comparator(OrderOf(left.Integer(row), right.Integer(row)));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const Atom first, AtomAt(left, row));
    ARROW_ASSIGN_OR_RAISE(const Atom second, AtomAt(right, row));
    truths[row] = comparator(reader.Compare(first, second));
  }
  return truths;
}

Result<Truths> CompareWithConstant(const Cells& left, Comparator comparator,
                                   const Constant& right) {
  const Kind kind = KindOf(left.type());
  const Atom& constant = right.Beside(kind);
  if (!AreAlike(kind, constant.kind)) return CompareAtoms(left, comparator, right);
  switch (kind) {
    case Kind::kBoolean:
      return CompareEvery(left, comparator, [&](int64_t row) {
        return OrderOf(left.Boolean(row), constant.number != 0);
      });
    case Kind::kExact:
    case Kind::kInstant:
    case Kind::kTime:
      return CompareIntegers(left, comparator, constant);
    case Kind::kText:
    case Kind::kBinary:
      return CompareBytes(left, comparator, constant.bytes);
    case Kind::kReal:
      if (const auto real = EquivalentDouble(constant)) {
        return CompareEvery(left, comparator,
                            [&](int64_t row) { return OrderOf(left.Real(row), *real); });
      }
      [[fallthrough]];
    default:
      return CompareAtoms(left, comparator, right);
  }
}

ConstantSet::ConstantSet(std::vector<Constant> members) : members_(std::move(members)) {
  for (const Constant& member : members_) {
    const Kind kind = member.value().kind;
    has_null_ |= kind == Kind::kNull;
    if (kind != Kind::kNull) AddToGroup(as_written_, member.value());
    for (const Kind other : {Kind::kExact, Kind::kInstant}) {
      if (member.Beside(other).kind != kind) AddToGroup(read_from_text_, member.Beside(other));
    }
  }
  for (auto& group : as_written_) std::ranges::sort(group, Less);
  for (auto& group : read_from_text_) std::ranges::sort(group, Less);
}

Result<Truths> ConstantSet::Contains(const Cells& values) const {
  TextReader reader;
  Truths truths(values.length(), Truth::kNull);
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    ARROW_ASSIGN_OR_RAISE(const Atom value, AtomAt(values, row));
    if (value.kind == Kind::kNull) continue;
    const auto holds_as_its_kind = [&](const auto& group) {
      return Holds(group, reader.ReadAs(value, group.front().kind));
    };
    const auto holds = [&](const auto& group) { return Holds(group, value); };
    const bool found = std::ranges::any_of(as_written_, holds_as_its_kind) ||
                       std::ranges::any_of(read_from_text_, holds);
    if (found || !has_null_) truths[row] = TruthOf(found);
  }
  return truths;
}

}  // namespace varlake::expr
