#include "varlake/shredding/rebuild_plan.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/util/limits.h"
#include "varlake/variant/arrow_type.h"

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

bool Is(const arrow::Field* target, arrow::Type::type id) {
  return target != nullptr && target->type()->id() == id && !IsVariant(*target);
}

/// What a field of an object is cast to: null for all of it, and nothing if it is not wanted.
std::optional<const arrow::Field*> TargetOfField(const arrow::Field* target,
                                                 const std::string& name) {
  if (Is(target, arrow::Type::MAP)) return target->type()->field(0)->type()->field(1).get();
  if (!Is(target, arrow::Type::STRUCT)) return nullptr;
  const auto members =
      static_cast<const arrow::StructType&>(*target->type()).GetAllFieldsByName(name);
  if (members.empty()) return std::nullopt;
  return members.size() == 1 ? members.front().get() : nullptr;
}

std::vector<std::string_view> MembersBeyond(const arrow::DataType& target,
                                            const std::vector<std::string_view>& sorted_names) {
  std::vector<std::string_view> beyond;
  for (const auto& member : target.fields()) {
    const std::string_view name = member->name();
    if (!std::ranges::binary_search(sorted_names, name)) beyond.push_back(name);
  }
  std::ranges::sort(beyond);
  return beyond;
}

}  // namespace

Result<RebuildPlan> RebuildPlan::Make(StoredGroup group, VariantPath path,
                                      const arrow::Field* target) {
  RebuildPlan plan;
  plan.root_.group = std::move(group);
  plan.path_ = std::move(path);
  const Status status = plan.Compile(plan.root_, target);
  // After an error, path_ still leads to the node at fault.
  if (!status.ok()) return WithContext(status, PathToString(plan.path_));
  return plan;
}

Status RebuildPlan::Compile(PlanNode& node, const arrow::Field* target) {
  if (node.group.typed == nullptr) return Status::OK();
  if (!IsContainer(node.group.type)) return CompileScalar(node);
  if (std::ssize(path_) >= kMaxDepth) {
    path_.clear();
    return MalformedVariant("shredded deeper than ", kMaxDepth, " levels");
  }
  if (node.group.type == VariantType::kObject) return CompileObject(node, target);
  node.lists = ListColumn(*node.group.typed);
  return CompileChild(node.children.emplace_back(), node.lists.elements(), uint32_t{0},
                      Is(target, arrow::Type::LIST) ? target->type()->field(0).get() : nullptr);
}

Status RebuildPlan::CompileChild(PlanNode& child, const std::shared_ptr<arrow::Array>& group,
                                 PathStep step, const arrow::Field* target) {
  path_.push_back(std::move(step));
  ARROW_RETURN_NOT_OK(StoredGroup::Make(group).Value(&child.group));
  ARROW_RETURN_NOT_OK(Compile(child, target));
  path_.pop_back();
  return Status::OK();
}

Status RebuildPlan::CompileObject(PlanNode& node, const arrow::Field* target) {
  const auto& object = static_cast<const arrow::StructArray&>(*node.group.typed);
  node.children.resize(object.num_fields());
  std::vector<const PlanNode*> fields;
  for (int i = 0; i < object.num_fields(); ++i) {
    const std::string& name = object.type()->field(i)->name();
    node.field_names.emplace_back(name);
    const std::optional<const arrow::Field*> field_target = TargetOfField(target, name);
    if (!field_target) continue;
    PlanNode& field = node.children[i];
    field.name = name;
    field.name_number = names_.Intern(name);
    ARROW_RETURN_NOT_OK(CompileChild(field, object.field(i), name, *field_target));
    if (MattersToSomeRow(field.group)) fields.push_back(&field);
  }
  node.fields = {fields, object.length()};
  std::ranges::sort(fields, {}, &PlanNode::name);
  node.fields_by_name = {std::move(fields), object.length()};
  std::ranges::sort(node.field_names);
  if (Is(target, arrow::Type::STRUCT)) {
    node.wanted_of_residual = MembersBeyond(*target->type(), node.field_names);
  }
  const auto repeated = std::ranges::adjacent_find(node.field_names);
  if (repeated == node.field_names.end()) return Status::OK();
  return InvalidSchema("the field ", Quoted(*repeated), " is shredded twice");
}

}  // namespace varlake
