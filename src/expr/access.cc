#include "varlake/expr/access.h"

#include <algorithm>

#include "varlake/expr/cell_encoder.h"
#include "varlake/expr/stored_column.h"
#include "varlake/shredding/conform.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

NodePtr MakeStored(std::vector<std::string> column, const FieldPtr& declared) {
  FieldPtr field = UnshreddedField(declared)->WithNullable(true);
  if (!IsVariant(*field)) return std::make_shared<StoredColumn>(std::move(column), field);
  return std::make_shared<StoredColumn>(ColumnUse{.column = std::move(column)}, field,
                                        CastMode::kStrict);
}

/// A member of a computed struct.
class Member final : public Node {
 public:
  Member(NodePtr parent, const FieldPtr& member, int index)
      : Node(member->WithNullable(true), {std::move(parent)}), index_(index) {}

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells parent, operands()[0]->EvaluateCells(input));
    return static_cast<const arrow::StructArray&>(*parent.array()).GetFlattenedField(index_);
  }

 private:
  int index_;
};

class Lookup final : public Node {
 public:
  using Node::Node;

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells container, operands()[0]->EvaluateCells(input));
    ARROW_ASSIGN_OR_RAISE(const Cells keys, operands()[1]->EvaluateCells(input));
    std::vector<int64_t> found(container.length(), -1);
    for (int64_t row = 0; row < container.length(); ++row) {
      if (container.IsNull(row) || keys.IsNull(row)) continue;
      ARROW_ASSIGN_OR_RAISE(found[row], Find(container, keys, row));
    }
    ArrayPtr values = arrow::MakeArray(container.array()->data()->child_data[0]);
    if (container.type() == CellType::kMap) {
      values = static_cast<const arrow::StructArray&>(*values).field(1);
    }
    return TakeOrNull(*values, found);
  }

 private:
  static Result<int64_t> Find(const Cells& container, const Cells& keys, int64_t row) {
    const auto [begin, end] = container.Entries(row);
    ARROW_ASSIGN_OR_RAISE(const Atom key, AtomAt(keys, row));
    if (container.type() == CellType::kList) {
      return key.number >= 0 && key.number < end - begin ? begin + static_cast<int64_t>(key.number)
                                                         : -1;
    }
    for (int64_t entry = begin; entry < end; ++entry) {
      ARROW_ASSIGN_OR_RAISE(const Atom candidate, AtomAt(container.children()[0], entry));
      if (Compare(candidate, key) == Order::kEqual) return entry;
    }
    return -1;
  }
};

/// A path in a computed Variant, or any cast: a plain value is encoded as a Variant first.
class Cast final : public Node {
 public:
  Cast(NodePtr value, VariantPath path, FieldPtr target, CastMode mode)
      : Node(std::move(target), {std::move(value)}), path_(std::move(path)), mode_(mode) {}

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells values, operands()[0]->EvaluateCells(input));
    ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(field(), mode_));
    VariantBuilder builder;
    for (int64_t row = 0; row < values.length(); ++row) {
      const Status status =
          values.IsNull(row) ? caster->AppendNull() : Append(*caster, builder, values, row);
      if (!status.ok()) return input.AtRow(row, status);
    }
    return caster->Finish();
  }

  Bounds BoundsIn(const Statistics& statistics) const override {
    if (!path_.empty()) return {};
    Bounds bounds = operands()[0]->BoundsIn(statistics).CastTo(*field());
    if (mode_ == CastMode::kTry) bounds.none_null = false;
    return bounds;
  }

 private:
  Status Append(VariantCaster& caster, VariantBuilder& builder, const Cells& values,
                int64_t row) const {
    if (values.type() == CellType::kVariant) {
      ARROW_ASSIGN_OR_RAISE(const Variant variant, values.VariantAt(row));
      ARROW_ASSIGN_OR_RAISE(const auto found, FindPath(variant.metadata, variant.value, path_));
      return found ? caster.Append(variant.metadata, *found) : caster.AppendNull();
    }
    builder.Reset();
    if (values.type() == CellType::kDecimal && type() == CellType::kText) {
      // A Variant's text drops trailing zeros, but a decimal column's keeps its scale.
      thread_local ByteBuffer text;
      text.Clear();
      values.WriteDecimalText(text, row);
      WriteString(builder.out(), text.view());
    } else {
      ARROW_RETURN_NOT_OK(EncodeCell(builder, values, row));
    }
    const bool nested = values.type() > CellType::kVariant;
    ARROW_ASSIGN_OR_RAISE(
        const Variant variant,
        Variant::Make(nested ? builder.metadata() : kEmptyMetadata, builder.value()));
    return caster.Append(variant.metadata, variant.value);
  }

  VariantPath path_;
  CastMode mode_;
};

Result<NodePtr> MakeComputedCast(const NodePtr& value, const VariantPath& path,
                                 const FieldPtr& target, CastMode mode) {
  ARROW_RETURN_NOT_OK(VariantCaster::Make(target, mode));
  return std::make_shared<Cast>(value, path, target, mode);
}

}  // namespace

NodePtr MakeColumn(const FieldPtr& column) { return MakeStored({column->name()}, column); }

NodePtr MakeMember(const NodePtr& parent, const FieldPtr& member) {
  const auto* stored = dynamic_cast<const StoredColumn*>(parent.get());
  if (stored != nullptr && !stored->in_variant()) {
    std::vector<std::string> column = stored->use().column;
    column.push_back(member->name());
    return MakeStored(std::move(column), member);
  }
  const arrow::FieldVector& members = ValueTypeOf(parent->field()->type())->fields();
  return std::make_shared<Member>(parent, member,
                                  std::ranges::find(members, member) - members.begin());
}

Result<NodePtr> MakeLookup(const NodePtr& container, const NodePtr& key) {
  if (container->type() != CellType::kList && container->type() != CellType::kMap) {
    return Status::Invalid("expected an array or a map but found ",
                           TypeToString(*container->field()));
  }
  FieldPtr value = ValueTypeOf(container->field()->type())->field(0);
  if (container->type() == CellType::kMap) {
    const arrow::Field& keys = *value->type()->field(0);
    if (!AreAlike(KindOf(CellTypeOf(keys)), KindOf(key->type()))) {
      return Status::Invalid("this map's keys are ", TypeToString(keys), ", not ",
                             TypeToString(*key->field()));
    }
    value = value->type()->field(1);
  } else if (key->type() != CellType::kInteger) {
    return Status::Invalid("an array's index is an integer, not ", TypeToString(*key->field()));
  }
  return std::make_shared<Lookup>(value->WithNullable(true), std::vector{container, key});
}

Result<NodePtr> MakePath(const NodePtr& variant, const VariantPath& path, const FieldPtr& target,
                         CastMode mode) {
  const auto* stored = dynamic_cast<const StoredColumn*>(variant.get());
  if (stored == nullptr) return MakeComputedCast(variant, path, target, mode);
  ARROW_RETURN_NOT_OK(VariantCaster::Make(target, mode));
  ColumnUse use = stored->use();
  use.path.insert(use.path.end(), path.begin(), path.end());
  return std::make_shared<StoredColumn>(std::move(use), target, mode);
}

Result<NodePtr> MakeCast(const NodePtr& value, const FieldPtr& target, CastMode mode) {
  if (value->type() == CellTypeOf(*target) && value->field()->type()->Equals(target->type()) &&
      value->type() <= CellType::kVariant) {
    return value;
  }
  if (value->type() == CellType::kVariant) return MakePath(value, {}, target, mode);
  return MakeComputedCast(value, {}, target, mode);
}

}  // namespace varlake::expr
