#include "varlake/expr/binder.h"

#include <algorithm>
#include <limits>

#include "varlake/expr/access.h"
#include "varlake/expr/arithmetic.h"
#include "varlake/expr/conditions.h"
#include "varlake/expr/diagnostics.h"
#include "varlake/expr/functions.h"
#include "varlake/expr/like.h"
#include "varlake/expr/literals.h"
#include "varlake/util/characters.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

using Kind = Syntax::Kind;

std::vector<std::string> NamesOf(const arrow::FieldVector& fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &arrow::Field::name);
  return names;
}

/// The field of exactly that name, or else the only one that differs in case. Null if none does.
Result<FieldPtr> FindField(const arrow::FieldVector& fields, const std::string& name) {
  arrow::FieldVector found;
  std::ranges::copy_if(fields, std::back_inserter(found),
                       [&](const FieldPtr& field) { return field->name() == name; });
  if (found.empty()) {
    std::ranges::copy_if(fields, std::back_inserter(found), [&](const FieldPtr& field) {
      return Lowered(field->name()) == Lowered(name);
    });
  }
  if (found.size() < 2) return found.empty() ? nullptr : found[0];
  return Status::Invalid(Quoted(name), " is ambiguous: it could be ", Quoted(found[0]->name()),
                         " or ", Quoted(found[1]->name()));
}

Result<NodePtr> VariantStep(const NodePtr& variant, PathStep step) {
  return MakePath(variant, {std::move(step)}, VariantField(""), CastMode::kStrict);
}

Result<NodePtr> Member(const NodePtr& parent, const std::string& name) {
  if (parent->type() == CellType::kVariant) return VariantStep(parent, name);
  if (parent->type() == CellType::kMap) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr key, MakeStringLiteral(name));
    return MakeLookup(parent, key);
  }
  if (parent->type() != CellType::kStruct) {
    return Status::Invalid(TypeToString(*parent->field()), " has no field ", Quoted(name),
                           parent->type() == CellType::kList ? "; pick an element with [0]" : "");
  }
  const arrow::FieldVector& members = ValueTypeOf(parent->field()->type())->fields();
  ARROW_ASSIGN_OR_RAISE(const FieldPtr member, FindField(members, name));
  if (member != nullptr) return MakeMember(parent, member);
  return Status::Invalid("the struct has no field ", Quoted(name), "; ",
                         Suggestion(name, NamesOf(members)));
}

Result<NodePtr> Index(const NodePtr& parent, const NodePtr& index) {
  const CellType type = parent->type();
  if (type == CellType::kList || type == CellType::kMap) return MakeLookup(parent, index);
  if (type != CellType::kVariant && type != CellType::kStruct) {
    return Status::Invalid(TypeToString(*parent->field()), " has no elements");
  }
  if (const Cells* literal = index->literal(); literal != nullptr && !literal->IsNull(0)) {
    if (literal->type() == CellType::kText) return Member(parent, std::string(literal->Bytes(0)));
    if (type == CellType::kVariant && literal->type() == CellType::kInteger &&
        literal->Integer(0) >= 0 && literal->Integer(0) <= std::numeric_limits<int32_t>::max()) {
      return VariantStep(parent, static_cast<uint32_t>(literal->Integer(0)));
    }
  }
  return Status::Invalid("a step in brackets must be a quoted name",
                         type == CellType::kVariant ? " or an index from 0 to 2147483647" : "");
}

Result<NodePtr> Colon(const NodePtr& value) {
  if (value->type() == CellType::kVariant) return value;
  std::string_view remedy;
  if (value->type() == CellType::kText) remedy = "; wrap it in parse_json(), or write :: to cast";
  if (value->type() == CellType::kStruct) {
    remedy = "; use '.' for a member, or --variant if the file does not mark it as a Variant";
  }
  return Status::Invalid("':' needs a variant, not ", TypeToString(*value->field()), remedy);
}

Result<NodePtr> Cast(const NodePtr& value, const std::string& type, CastMode mode) {
  ARROW_ASSIGN_OR_RAISE(const FieldPtr target, ParseType(type));
  return MakeCast(value, target, mode);
}

/// The name that a column, or a step or cast of one, carries.
const std::string* CarriedName(const Syntax& syntax) {
  switch (syntax.kind) {
    case Kind::kName:
    case Kind::kMember:
      return &syntax.text;
    case Kind::kCast:
    case Kind::kTryCast:
      return CarriedName(syntax.operands[0]);
    case Kind::kIndex:
      break;
    default:
      return nullptr;
  }
  const Syntax* root = &syntax;
  while (root->kind == Kind::kIndex || root->kind == Kind::kMember) root = root->operands.data();
  if (root->kind != Kind::kColon) return nullptr;
  const Syntax& index = syntax.operands[1];
  return index.kind == Kind::kString ? &index.text : CarriedName(syntax.operands[0]);
}

}  // namespace

template <typename T>
Result<T> Binder::At(const Syntax& syntax, Result<T> result) const {
  // An error about an operand has its place already.
  if (result.ok() || result.status().message().ends_with('^')) {
    return result;
  }
  return ErrorAt(source_, syntax.focus, result.status().message());
}

Result<NodePtr> Binder::Bind(const Syntax& syntax) const {
  std::vector<NodePtr> operands;
  for (const Syntax& operand : syntax.operands) {
    ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Bind(operand));
  }
  ARROW_ASSIGN_OR_RAISE(NodePtr node, At(syntax, Combine(syntax, std::move(operands))));
  return At(syntax, FoldConstants(std::move(node)));
}

Result<ConditionPtr> Binder::BindCondition(const Syntax& syntax) const {
  ARROW_ASSIGN_OR_RAISE(const NodePtr node, Bind(syntax));
  return At(syntax, AsCondition(node));
}

std::string Binder::NameOf(const Syntax& syntax) const {
  if (const std::string* name = CarriedName(syntax)) return *name;
  return std::string(source_.substr(syntax.begin, syntax.end - syntax.begin));
}

Result<NodePtr> Binder::Combine(const Syntax& syntax, std::vector<NodePtr> operands) const {
  switch (syntax.kind) {
    case Kind::kName:
      return Column(syntax.text);
    case Kind::kNumber:
      return MakeNumberLiteral(syntax.text);
    case Kind::kString:
      return MakeStringLiteral(syntax.text);
    case Kind::kKeyword:
      return MakeKeywordLiteral(Lowered(syntax.text));
    case Kind::kMember:
      return Member(operands[0], syntax.text);
    case Kind::kColon:
      return Colon(operands[0]);
    case Kind::kIndex:
      return Index(operands[0], operands[1]);
    case Kind::kTypedString:
    case Kind::kCast:
      return Cast(operands[0], syntax.text, CastMode::kStrict);
    case Kind::kTryCast:
      return Cast(operands[0], syntax.text, CastMode::kTry);
    case Kind::kCall:
      return MakeCall(syntax.text, operands);
    case Kind::kNegate:
      return MakeNegation(operands[0]);
    case Kind::kArithmetic:
      return MakeArithmetic(operands[0], syntax.text[0], operands[1]);
    case Kind::kComparison:
    case Kind::kBetween:
    case Kind::kIn:
      return Comparison(syntax, std::move(operands));
    case Kind::kLike:
      return MakeLike(operands[0], operands[1]);
    case Kind::kIsNull:
      return MakeIsNull(operands[0]);
    case Kind::kNot:
    case Kind::kAnd:
    case Kind::kOr:
      return Logic(syntax, operands);
    case Kind::kStar:
      break;
  }
  return Status::Invalid("'*' is not a value");
}

Result<NodePtr> Binder::Column(const std::string& name) const {
  ARROW_ASSIGN_OR_RAISE(const FieldPtr column, FindField(schema_.fields(), name));
  if (column != nullptr) return MakeColumn(column);

  const std::vector<std::string> names = NamesOf(schema_.fields());
  std::string advice = Suggestion(name, names);
  const auto variant =
      std::ranges::find_if(schema_.fields(), [](const FieldPtr& f) { return IsVariant(*f); });
  if (variant != schema_.fields().end() && !NearestName(name, names)) {
    advice += ", or write " + (*variant)->name() + ":" + name + " for a field of the Variant";
  }
  return Status::Invalid("there is no column ", Quoted(name), "; ", advice);
}

Result<NodePtr> Binder::Logic(const Syntax& syntax, const std::vector<NodePtr>& operands) const {
  std::vector<ConditionPtr> parts(operands.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(parts[i], At(syntax.operands[i], AsCondition(operands[i])));
  }
  if (syntax.kind == Kind::kNot) return MakeNot(parts[0]);
  return syntax.kind == Kind::kAnd ? MakeAnd(parts) : MakeOr(parts);
}

Result<NodePtr> Binder::Comparison(const Syntax& syntax, std::vector<NodePtr> operands) const {
  const bool literal_first = syntax.kind == Kind::kComparison &&
                             operands[0]->literal() != nullptr &&
                             operands[0]->type() == CellType::kText;
  const size_t value = literal_first ? 1 : 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i == value) continue;
    ARROW_ASSIGN_OR_RAISE(operands[i],
                          At(syntax.operands[i], ToCompareWith(*operands[value], operands[i])));
  }
  if (syntax.kind == Kind::kBetween) return MakeBetween(operands[0], operands[1], operands[2]);
  if (syntax.kind == Kind::kIn) return MakeIn(operands[0], {operands.begin() + 1, operands.end()});
  return MakeComparison(operands[0], Comparator(syntax.text), operands[1]);
}

}  // namespace varlake::expr
