#include "varlake/expr/compare.h"

#include <algorithm>
#include <utility>

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

bool Less(const Atom& left, const Atom& right) { return Compare(left, right) == Order::kLess; }

bool Holds(const std::vector<Atom>& group, const Atom& value) {
  return AreAlike(value.kind, group.front().kind) && std::ranges::binary_search(group, value, Less);
}

void AddToGroup(std::vector<std::vector<Atom>>& groups, const Atom& atom) {
  const auto group = std::ranges::find(groups, atom.kind, [](const auto& g) { return g[0].kind; });
  (group == groups.end() ? groups.emplace_back() : *group).push_back(atom);
}

}  // namespace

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
