#include "varlake/expr/compare_codes.h"

#include <arrow/scalar.h>

#include "varlake/encoding/claims.h"
#include "varlake/expr/encoded_input.h"
#include "varlake/expr/stored_column.h"

namespace varlake::expr {
namespace {

using Comparison = LazyArray::Comparison;

/// Nothing for <=>, which has an answer for NULL.
std::optional<Comparison> AsComparison(Comparator comparator) {
  using enum Comparison;
  if (comparator(Order::kUnknown) != Truth::kNull) return std::nullopt;
  const auto passes = [&](Order order) { return comparator(order) == Truth::kTrue; };
  const bool equal = passes(Order::kEqual);
  if (passes(Order::kLess) == passes(Order::kGreater)) return equal ? kEqual : kNotEqual;
  if (passes(Order::kLess)) return equal ? kLessOrEqual : kLess;
  return equal ? kGreaterOrEqual : kGreater;
}

/// Null unless it is a value of `type` as it stands.
lazy::ScalarPtr AsScalar(const Atom& constant, const lazy::TypePtr& type) {
  if (constant.kind == Atom::Kind::kText && type->id() == arrow::Type::STRING) {
    return arrow::MakeScalar(std::string(constant.bytes));
  }
  const bool fits = constant.kind == Atom::Kind::kExact && constant.scale == 0 &&
                    arrow::is_integer(type->id()) && lazy::Fits(constant.number, *type);
  return fits ? arrow::MakeScalar(type, static_cast<int64_t>(constant.number)).ValueOr(nullptr)
              : nullptr;
}

/// Null where the encoding does not help.
LazyArrayPtr CompareCodes(const Node& value, Comparator comparator, const Constant& constant,
                          const Input& input) {
  const auto* stored = dynamic_cast<const StoredColumn*>(&value);
  const EncodedColumn* column = stored != nullptr ? FindEncoded(input, stored->use()) : nullptr;
  if (column == nullptr || column->use != stored->use()) return nullptr;
  const LazyArray& values = *column->values;
  // A cast may change a value, or fail.
  const bool is_as_stored =
      value.type() == CellType::kVariant || value.field()->type()->Equals(values.type());
  if (!is_as_stored || values.encoding() == LazyArray::Encoding::kPlain) return nullptr;
  // Those keep their answers from batch to batch.
  if (FindRepetitive(input, column->use)) return nullptr;
  const std::optional<Comparison> comparison = AsComparison(comparator);
  const lazy::ScalarPtr scalar = AsScalar(constant.value(), values.type());
  if (!comparison || scalar == nullptr) return nullptr;
  return values.Compare(*comparison, scalar).ValueOr(nullptr);
}

Result<std::vector<int32_t>> TrueAmong(const LazyArray& mask, const RowSelection& rows) {
  if (rows.is_all()) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> found, mask.TrueRows());
    return std::vector<int32_t>(found.begin(), found.end());
  }
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr some, SelectedRows(mask, rows).Map(lazy::FromArrow));
  ARROW_ASSIGN_OR_RAISE(auto found, TrueAmong(*some, RowSelection::All(rows.size())));
  for (int32_t& row : found) row = static_cast<int32_t>(rows[row]);
  return found;
}

}  // namespace

std::optional<RowSelection> SelectByCodes(const Node& value, Comparator comparator,
                                          const Constant& constant, const Input& input) {
  const LazyArrayPtr mask = CompareCodes(value, comparator, constant, input);
  if (mask == nullptr) return std::nullopt;
  Result<std::vector<int32_t>> found = TrueAmong(*mask, input.rows);
  // An error comes again from decoding, with its row.
  if (!found.ok()) return std::nullopt;
  if (std::ssize(*found) == input.rows.size()) return input.rows;
  return input.rows.Narrow(*std::move(found));
}

}  // namespace varlake::expr
