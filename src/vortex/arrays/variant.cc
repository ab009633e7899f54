#include <arrow/array.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include "varlake/variant/arrow_type.h"
#include "varlake/vortex/arrays/decoder.h"
#include "varlake/vortex/arrays/nested.h"
#include "varlake/vortex/arrays/own_keys.h"
#include "varlake/vortex/arrays/variant_group.h"

// Both forms of a Variant become Parquet's, which is what the one unshredder reads.

namespace varlake::vortex {
namespace {

using ArrayPtr = LazyArray::ArrayPtr;
using DataPtr = std::shared_ptr<arrow::ArrayData>;

Result<DataPtr> TypedValueOf(const DataPtr& tree);

/// A field or element of the bare tree as a group, which is never NULL itself.
Result<DataPtr> GroupOf(const arrow::Field& field, const DataPtr& member) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector parts;
  if (IsVariant(field)) {
    ARROW_ASSIGN_OR_RAISE(const auto flattened, arrow::StructArray(member).Flatten());
    for (size_t i = 0; i < flattened.size(); ++i) {
      fields.push_back(member->type->field(i)->WithNullable(true));
      parts.push_back(flattened[i]->data());
    }
  } else {
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), TypedValueOf(member));
    fields.push_back(arrow::field("typed_value", parts[0]->type));
  }
  return arrow::ArrayData::Make(arrow::struct_(fields), member->length, {nullptr}, parts, 0);
}

Result<DataPtr> TypedValueOf(const DataPtr& tree) {
  const arrow::Type::type id = tree->type->id();
  if (id != arrow::Type::STRUCT && id != arrow::Type::LIST) return tree;
  DataPtr typed = tree->Copy();
  arrow::FieldVector groups;
  for (size_t i = 0; i < tree->child_data.size(); ++i) {
    const arrow::Field& field = *tree->type->field(i);
    ARROW_ASSIGN_OR_RAISE(typed->child_data[i], GroupOf(field, tree->child_data[i]));
    groups.push_back(arrow::field(field.name(), typed->child_data[i]->type, false));
  }
  typed->type = id == arrow::Type::STRUCT ? arrow::struct_(groups) : arrow::list(groups[0]);
  return typed;
}

/// From struct<core, tree>.
Result<ArrayPtr> Joined(const ArrayPtr& pair) {
  const auto& both = static_cast<const arrow::StructArray&>(*pair);
  const auto& core = static_cast<const arrow::StructArray&>(*both.field(0));
  arrow::FieldVector fields = core.type()->fields();
  arrow::ArrayDataVector parts;
  for (const ArrayPtr& part : core.fields()) parts.push_back(part->data());
  ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), TypedValueOf(both.field(1)->data()));
  fields.push_back(arrow::field("typed_value", parts.back()->type));
  BufferPtr validity = core.null_bitmap();
  if (validity != nullptr && core.offset() != 0) {
    ARROW_ASSIGN_OR_RAISE(
        validity, arrow::internal::CopyBitmap(arrow::default_memory_pool(), validity->data(),
                                              core.offset(), core.length()));
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(arrow::struct_(fields), core.length(), {validity}, parts));
}

/// Lets statistics know of the columns that are not read.
void NoteLeaves(const ArrayNode& shredded, Request request) {
  if (request.name.empty()) return;
  request.wanted = &Wanted::All();
  for (const std::string& name : LeafNames(*shredded.dtype(), request)) {
    shredded.meter().AddColumn(name, 0);
  }
}

}  // namespace

Made DecodeParquetVariant(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, ParquetVariantParts::Of(in.node()));
  in.PassChildren();
  const Request& request = in.request();
  StructParts parts;
  const auto add = [&](const char* name, const ArrayNode& node, Role role) {
    return parts.Add(name, *node.dtype(), Decode(node, request.ForPart(name, role)));
  };
  // Inside a tree, the metadata repeats the row's.
  if (request.role != Role::kBareTree) {
    ARROW_RETURN_NOT_OK(add("metadata", *stored.metadata, Role::kPlain));
  }
  const DType* typed = stored.typed_value ? stored.typed_value->dtype().get() : nullptr;
  if (stored.value) NoteLeaves(*stored.value, request.ForPart("value"));
  if (stored.value && !request.wanted->IsServedBy(typed) &&
      (request.shows_layout || !stored.value->IsAllNull())) {
    ARROW_RETURN_NOT_OK(add("value", *stored.value, Role::kPlain));
  }
  if (typed != nullptr) {
    NoteLeaves(*stored.typed_value, request.ForPart("typed_value", Role::kTypedValue));
    ARROW_RETURN_NOT_OK(add("typed_value", *stored.typed_value, Role::kTypedValue));
  }
  LazyArrayPtr validity;
  if (stored.validity) {
    ARROW_ASSIGN_OR_RAISE(validity, Decode(*stored.validity));
  }
  return std::move(parts).Finish(std::move(validity), in.length());
}

Made DecodeVariant(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, VariantParts::Of(in.node()));
  in.PassChildren();
  if (!stored.tree) return Decode(stored.core, in.request());

  const DType& tree_type = *stored.tree->dtype();
  if (tree_type.kind == DType::Kind::kVariant)
    return Status::Invalid("the tree is a Variant itself");
  Request for_core = in.request();
  if (for_core.wanted->IsServedBy(&tree_type)) for_core.wanted = &Wanted::Nothing();
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr core, Decode(stored.core, for_core));
  if (static_cast<const arrow::StructType&>(*core->type()).GetFieldIndex("typed_value") >= 0) {
    return Status::NotImplemented("both a Variant and its core are shredded");
  }
  Request for_tree = in.request();
  for_tree.role = Role::kBareTree;
  NoteLeaves(*stored.tree, for_tree);
  StructParts parts;
  ARROW_RETURN_NOT_OK(parts.Add("core", in.dtype(), core));
  ARROW_RETURN_NOT_OK(parts.Add("tree", tree_type, Decode(*stored.tree, for_tree)));
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr pair, std::move(parts).Finish(nullptr, in.length()));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr no_rows, pair->Flatten(0, 0));
  const auto join = [is_inner = in.request().role == Role::kBareTree](const ArrayPtr& rows) {
    return is_inner ? Joined(rows) : Joined(rows).Map(AdoptOwnKeys);
  };
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr shape, join(no_rows));
  return pair->Map(shape->type(), join);
}

}  // namespace varlake::vortex
