#include "varlake/vortex/arrays/variant_group.h"

#include <arrow/scalar.h>

#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

Result<DTypePtr> TypeInField(const ProtoMessage& metadata, uint32_t field) {
  const std::optional<std::string_view> bytes = metadata.FindBytes(field);
  if (!bytes) return nullptr;
  ARROW_ASSIGN_OR_RAISE(DType type, DTypeFromProto(*bytes));
  return std::make_shared<const DType>(std::move(type));
}

/// The first child, if there is one more than `others`.
Result<std::optional<ArrayNode>> LeadingValidity(const ArrayNode& node, int64_t others) {
  if (node.child_count() == others) return std::nullopt;
  if (node.child_count() != others + 1 || !node.dtype()->nullable) {
    return Status::Invalid(node.child_count(), " children where ", others, " belong");
  }
  return node.Child(0, SharedType(Kind::kBool), node.length());
}

/// Walks down a shredded Variant in either of its forms. A step gives false where it cannot tell.
class Follower {
 public:
  Result<bool> EnterVariant(const ArrayNode& node) {
    if (node.id() == "vortex.variant") {
      ARROW_ASSIGN_OR_RAISE(const auto parts, VariantParts::Of(node));
      ARROW_ASSIGN_OR_RAISE(const bool entered, EnterVariant(parts.core));
      if (!entered || !parts.tree) return entered;
      if (typed_) return false;
      typed_ = parts.tree;
      is_bare_ = true;
      return true;
    }
    if (node.id() != "vortex.parquet.variant") return node.IsAllNull();
    ARROW_ASSIGN_OR_RAISE(const auto parts, ParquetVariantParts::Of(node));
    if (parts.validity) validities_.push_back(*parts.validity);
    residual_ = parts.value;
    typed_ = parts.typed_value;
    is_bare_ = false;
    return true;
  }

  Result<bool> EnterField(const std::string& name) {
    const auto index = typed_ ? FindField(*typed_->dtype(), name) : std::nullopt;
    if (!index) {
      typed_.reset();
      return !HasResidual();
    }
    const ArrayNode object = *std::exchange(typed_, std::nullopt);
    residual_.reset();
    if (object.id() != "vortex.struct") return object.IsAllNull();
    ARROW_ASSIGN_OR_RAISE(const auto field, StructField::Of(object, *index));
    if (field.validity) validities_.push_back(*field.validity);
    if (!is_bare_) return EnterGroup(field.values);
    if (field.values.dtype()->kind == Kind::kVariant) return EnterVariant(field.values);
    typed_ = field.values;
    return true;
  }

  std::optional<TypedPath> Finish() && {
    if (HasResidual() || (typed_ && !IsLeaf(*typed_->dtype()))) return std::nullopt;
    return TypedPath{std::move(typed_), std::move(validities_)};
  }

 private:
  bool HasResidual() const { return residual_ && !residual_->IsAllNull(); }

  Result<bool> EnterGroup(const ArrayNode& group) {
    const DType& type = *group.dtype();
    if (group.id() != "vortex.struct" || type.kind != Kind::kStruct) return false;
    for (size_t i = 0; i < type.names.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto part, StructField::Of(group, i));
      // What a NULL group means is a matter of policy.
      if (part.validity || (type.names[i] != "value" && type.names[i] != "typed_value"))
        return false;
      (type.names[i] == "value" ? residual_ : typed_) = part.values;
    }
    return true;
  }

  std::optional<ArrayNode> residual_;
  std::optional<ArrayNode> typed_;
  std::vector<ArrayNode> validities_;
  bool is_bare_ = false;
};

}  // namespace

Result<ParquetVariantParts> ParquetVariantParts::Of(const ArrayNode& node) {
  ARROW_ASSIGN_OR_RAISE(const auto metadata, ProtoMessage::Parse(node.metadata()));
  const bool has_value = metadata.Varint(1) != 0;
  ARROW_ASSIGN_OR_RAISE(const DTypePtr typed, TypeInField(metadata, 2));
  if (!has_value && typed == nullptr) return Status::Invalid("neither value nor typed_value");

  ParquetVariantParts parts;
  ARROW_ASSIGN_OR_RAISE(parts.validity,
                        LeadingValidity(node, 1 + int{has_value} + int{typed != nullptr}));
  int next = parts.validity ? 1 : 0;
  const auto take = [&](const DTypePtr& type) { return node.Child(next++, type, node.length()); };
  ARROW_ASSIGN_OR_RAISE(parts.metadata, take(SharedType(Kind::kBinary)));
  if (has_value) {
    ARROW_ASSIGN_OR_RAISE(parts.value, take(SharedType(Kind::kBinary, metadata.Varint(3) != 0)));
  }
  if (typed != nullptr) {
    ARROW_ASSIGN_OR_RAISE(parts.typed_value, take(typed));
  }
  return parts;
}

Result<VariantParts> VariantParts::Of(const ArrayNode& node) {
  ARROW_ASSIGN_OR_RAISE(const auto metadata, ProtoMessage::Parse(node.metadata()));
  ARROW_ASSIGN_OR_RAISE(const DTypePtr tree, TypeInField(metadata, 1));
  if (node.child_count() > (tree != nullptr ? 2 : 1)) return Status::Invalid("too many children");
  ARROW_ASSIGN_OR_RAISE(ArrayNode core, node.Child(0, node.dtype(), node.length()));
  VariantParts parts{.core = std::move(core)};
  if (tree != nullptr) {
    ARROW_ASSIGN_OR_RAISE(parts.tree, node.Child(1, tree, node.length()));
  }
  return parts;
}

Result<StructField> StructField::Of(const ArrayNode& node, size_t index) {
  ARROW_ASSIGN_OR_RAISE(auto validity, LeadingValidity(node, std::ssize(node.dtype()->children)));
  ARROW_ASSIGN_OR_RAISE(
      ArrayNode values,
      node.Child(index + (validity ? 1 : 0), ChildType(node.dtype(), index), node.length()));
  return StructField{std::move(values), std::move(validity)};
}

Result<std::optional<TypedPath>> TypedPath::Follow(const ArrayNode& variant,
                                                   const VariantPath& path) {
  Follower follower;
  ARROW_ASSIGN_OR_RAISE(bool can_tell, follower.EnterVariant(variant));
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    if (!can_tell || name == nullptr) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(can_tell, follower.EnterField(*name));
  }
  return can_tell ? std::move(follower).Finish() : std::nullopt;
}

Made TypedPath::Decode(const std::string& name, const VariantPath& path, int64_t length) const {
  if (!values)
    return lazy::Constant(arrow::boolean(), arrow::MakeNullScalar(arrow::null()), length);
  Request request{.name = name + ".typed_value"};
  for (const PathStep& step : path) {
    request.name.append(".").append(std::get<std::string>(step)).append(".typed_value");
  }
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr typed, vortex::Decode(*values, request));
  for (const ArrayNode& node : validities) {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, vortex::Decode(node));
    ARROW_ASSIGN_OR_RAISE(typed, lazy::Masked(typed, std::move(validity)));
  }
  return typed;
}

ValueRange TypedPath::Range() const {
  if (!values) return {.all_null = true};
  ValueRange range = values->Range();
  range.none_null &= validities.empty();
  return range;
}

}  // namespace varlake::vortex
