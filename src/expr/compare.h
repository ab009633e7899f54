#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/expr/atom.h"
#include "varlake/expr/cells.h"
#include "varlake/util/error.h"

// Comparing whole columns.

namespace varlake::expr {

/// In this order, so that AND is the minimum and OR the maximum.
enum class Truth : uint8_t { kFalse, kNull, kTrue };
using Truths = std::vector<Truth>;

constexpr Truth TruthOf(bool value) { return value ? Truth::kTrue : Truth::kFalse; }

/// Sets `truth` for each row whose bit, counted from `offset`, is clear.
void OverwriteWhereClear(const uint8_t* bits, int64_t offset, Truth truth, std::span<Truth> truths);

/// A comparison operator, as its answer for each Order.
class Comparator {
 public:
  /// One of = == != <> < <= > >= <=>
  explicit Comparator(std::string_view symbol);

  Truth operator()(Order order) const { return answers_[static_cast<size_t>(order)]; }

  /// The same test with its operands exchanged.
  Comparator Mirrored() const;

 private:
  std::array<Truth, 6> answers_;
};

/// A literal, with what its text spells worked out once.
class Constant {
 public:
  /// From the first row.
  static Result<Constant> Make(const Cells& cells);

  const Atom& value() const { return value_; }

  /// As TextReader would read it beside a value of this kind.
  const Atom& Beside(Atom::Kind kind) const {
    if (IsNumber(kind)) return as_number_;
    return kind == Atom::Kind::kInstant ? as_instant_ : value_;
  }

 private:
  std::shared_ptr<arrow::Array> owner_;
  Atom value_;
  Atom as_number_;
  Atom as_instant_;
};

Result<Truths> CompareColumns(const Cells& left, Comparator comparator, const Cells& right);
Result<Truths> CompareWithConstant(const Cells& left, Comparator comparator, const Constant& right);

/// A long IN list, searched rather than scanned. Agrees with `=` against each member.
class ConstantSet {
 public:
  explicit ConstantSet(std::vector<Constant> members);

  Result<Truths> Contains(const Cells& values) const;

 private:
  /// Sorted values of one kind; kinds together have no single order.
  using Groups = std::vector<std::vector<Atom>>;

  std::vector<Constant> members_;
  Groups as_written_;
  Groups read_from_text_;
  bool has_null_ = false;
};

}  // namespace varlake::expr
