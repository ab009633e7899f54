#include "varlake/expr/stored_column.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "varlake/expr/encoded_input.h"
#include "varlake/expr/followed_path.h"
#include "varlake/shredding/conform.h"
#include "varlake/shredding/unshred.h"

namespace varlake::expr {
namespace {

RowSelection WithoutNulls(const RowSelection& rows, const arrow::Array& array) {
  if (array.null_count() == 0) return rows;
  std::vector<int32_t> valid;
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (array.IsValid(rows[i])) valid.push_back(static_cast<int32_t>(rows[i]));
  }
  return rows.Narrow(std::move(valid));
}

/// Turns one value per row of `some` into one per row of `all`, with NULL for the others.
Result<ArrayPtr> Spread(const ArrayPtr& values, const RowSelection& some, const RowSelection& all) {
  if (some.size() == all.size()) return values;
  std::vector<int64_t> sources(all.size(), -1);
  int64_t next = 0;
  for (int64_t i = 0; i < all.size() && next < some.size(); ++i) {
    if (all[i] == some[next]) sources[i] = next++;
  }
  return TakeOrNull(*values, sources);
}

ArrayPtr MemberOf(const ArrayPtr& parent, const std::string& name) {
  if (parent == nullptr || parent->type_id() != arrow::Type::STRUCT) return nullptr;
  return static_cast<const arrow::StructArray&>(*parent).GetFieldByName(name);
}

/// The plain type that holds every value at `path` unchanged, if the layout shows one.
FieldPtr OnlyTypeAt(ArrayPtr node, std::span<const PathStep> path) {
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    if (name == nullptr) return nullptr;
    node = MemberOf(MemberOf(node, "typed_value"), *name);
  }
  const ArrayPtr typed = MemberOf(node, "typed_value");
  const ArrayPtr residual = MemberOf(node, "value");
  if (typed == nullptr || (residual != nullptr && residual->null_count() != residual->length())) {
    return nullptr;
  }
  auto field = arrow::field("", ValueTypeOf(typed->type()));
  if (arrow::is_signed_integer(field->type()->id())) return field->WithType(arrow::int64());
  switch (CellTypeOf(*field)) {
    case CellType::kText:
      return field->WithType(arrow::utf8());
    case CellType::kDecimal: {
      const int scale = static_cast<const arrow::DecimalType&>(*field->type()).scale();
      return field->WithType(arrow::decimal128(kMaxDecimalDigits, scale));
    }
    case CellType::kBoolean:
    case CellType::kDouble:
      return field;
    default:
      return nullptr;
  }
}

}  // namespace

StoredColumn::StoredColumn(std::vector<std::string> column, FieldPtr field)
    : Node(std::move(field)), use_{.column = std::move(column)} {}

StoredColumn::StoredColumn(ColumnUse use, FieldPtr target, CastMode mode)
    : Node(std::move(target)), use_(std::move(use)), in_variant_(true), mode_(mode) {}

std::string StoredColumn::DottedName() const { return fmt::to_string(fmt::join(use_.column, ".")); }

Result<StoredColumn::Located> StoredColumn::Locate(const Input& input) const {
  if (auto [group, steps] = FollowedPath::Find(input.stored, use_); group != nullptr) {
    return Located{std::move(group), input.rows, steps};
  }
  Located located{input.stored.GetColumnByName(use_.column[0]), input.rows};
  for (size_t depth = 1; located.array != nullptr; ++depth) {
    if (located.array->type_id() == arrow::Type::NA) return Located{nullptr, input.rows};
    if (depth == use_.column.size()) break;
    if (located.array->type_id() != arrow::Type::STRUCT) {
      return Status::TypeError("column ", Quoted(DottedName()), " should be in a struct, but ",
                               *located.array->type(), " is stored");
    }
    located.rows = WithoutNulls(located.rows, *located.array);
    located.array = MemberOf(located.array, use_.column[depth]);
  }
  return located;
}

Result<ArrayPtr> StoredColumn::Read(const Located& located, const FieldPtr& target,
                                    const Input& input) const {
  if (located.array == nullptr) return arrow::MakeArrayOfNull(target->type(), input.rows.size());
  Result<ArrayPtr> values;
  if (!in_variant_) {
    values = Conform(located.array, *target, located.rows, input.options);
  } else if (use_.path.empty() && CellTypeOf(*target) == CellType::kVariant) {
    values = UnshredRows(located.array, located.rows, input.options);
  } else {
    values = ExtractPath(located.array, use_.path, target, mode_, located.rows, input.options,
                         located.steps_taken);
  }
  if (!values.ok()) return WithContext(values.status(), "column ", Quoted(DottedName()));
  return Spread(*values, located.rows, input.rows);
}

Result<ArrayPtr> StoredColumn::Evaluate(const Input& input) const {
  if (const EncodedColumn* column = FindEncoded(input, use_)) {
    return OnDecoded(*column, input, [this](const Input& flat) { return Evaluate(flat); });
  }
  ARROW_ASSIGN_OR_RAISE(const Located located, Locate(input));
  return Read(located, field(), input);
}

Result<Cells> StoredColumn::EvaluateToCompare(const Input& input) const {
  if (const EncodedColumn* column = FindEncoded(input, use_)) {
    return OnDecoded(*column, input, [this](const Input& flat) { return EvaluateToCompare(flat); });
  }
  ARROW_ASSIGN_OR_RAISE(const Located located, Locate(input));
  FieldPtr target =
      type() == CellType::kVariant
          ? OnlyTypeAt(located.array, std::span(use_.path).subspan(located.steps_taken))
          : nullptr;
  if (target == nullptr) target = field();
  ARROW_ASSIGN_OR_RAISE(ArrayPtr values, Read(located, target, input));
  return Cells::Make(*target, std::move(values));
}

void StoredColumn::CollectUses(std::vector<ColumnUse>& uses) const {
  if (std::ranges::find(uses, use_) == uses.end()) uses.push_back(use_);
}

Bounds StoredColumn::BoundsIn(const Statistics& statistics) const {
  Bounds bounds = Bounds::Of(statistics.RangeOf(use_));
  // A stored type may be narrower than the declared one, so plain columns are cast too.
  if (type() == CellType::kVariant) return bounds;
  Bounds cast = bounds.CastTo(*field());
  if (!in_variant_) cast.none_null = bounds.none_null;
  if (mode_ == CastMode::kTry) cast.none_null = false;
  return cast;
}

}  // namespace varlake::expr
