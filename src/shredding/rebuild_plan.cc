#include "varlake/shredding/rebuild_plan.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/util/limits.h"

namespace varlake {
namespace {

Status CompileScalar(PlanNode& node) {
  const arrow::Array& typed = *node.group.typed;
  if (BinaryColumn::Supports(*typed.type())) {
    node.text = PlainText::Of(*typed.data());
    return BinaryColumn::Make(node.group.typed).Value(&node.bytes.emplace());
  }
  node.values = typed.data()->GetValues<uint8_t>(1, 0);
  node.values_offset = typed.offset();
  node.width = typed.type()->byte_width();
  if (IsDecimal(node.group.type)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*typed.type());
    node.precision = decimal.precision();
    node.scale = decimal.scale();
  }
  return Status::OK();
}

/// A NULL group counts, since the Spark policy rejects it.
bool MattersToSomeRow(const StoredGroup& field) {
  return field.any_typed || field.residual.any() || field.validity.bits() != nullptr;
}

}  // namespace

Result<RebuildPlan> RebuildPlan::Make(StoredGroup group, VariantPath path) {
  RebuildPlan plan;
  plan.root_.group = std::move(group);
  plan.path_ = std::move(path);
  const Status status = plan.Compile(plan.root_);
  // After an error, path_ still leads to the node at fault.
  if (!status.ok()) return WithContext(status, PathToString(plan.path_));
  return plan;
}

Status RebuildPlan::Compile(PlanNode& node) {
  if (node.group.typed == nullptr) return Status::OK();
  if (!IsContainer(node.group.type)) return CompileScalar(node);
  if (std::ssize(path_) >= kMaxDepth) {
    path_.clear();
    return MalformedVariant("shredded deeper than ", kMaxDepth, " levels");
  }
  if (node.group.type == VariantType::kObject) return CompileObject(node);
  node.lists = ListColumn(*node.group.typed);
  return CompileChild(node.children.emplace_back(), node.lists.elements(), uint32_t{0});
}

Status RebuildPlan::CompileChild(PlanNode& child, const std::shared_ptr<arrow::Array>& group,
                                 PathStep step) {
  path_.push_back(std::move(step));
  ARROW_RETURN_NOT_OK(StoredGroup::Make(group).Value(&child.group));
  ARROW_RETURN_NOT_OK(Compile(child));
  path_.pop_back();
  return Status::OK();
}

Status RebuildPlan::CompileObject(PlanNode& node) {
  const auto& object = static_cast<const arrow::StructArray&>(*node.group.typed);
  node.children.resize(object.num_fields());
  std::vector<const PlanNode*> fields;
  for (int i = 0; i < object.num_fields(); ++i) {
    const std::string& name = object.type()->field(i)->name();
    PlanNode& field = node.children[i];
    field.name = name;
    field.name_number = names_.Intern(name);
    ARROW_RETURN_NOT_OK(CompileChild(field, object.field(i), name));
    node.field_names.push_back(field.name);
    if (MattersToSomeRow(field.group)) fields.push_back(&field);
  }
  node.fields = {fields, object.length()};
  std::ranges::sort(fields, {}, &PlanNode::name);
  node.fields_by_name = {std::move(fields), object.length()};
  std::ranges::sort(node.field_names);
  const auto repeated = std::ranges::adjacent_find(node.field_names);
  if (repeated == node.field_names.end()) return Status::OK();
  return InvalidSchema("the field ", Quoted(*repeated), " is shredded twice");
}

}  // namespace varlake
