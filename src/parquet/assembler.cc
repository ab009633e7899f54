#include "varlake/parquet/assembler.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/schema.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "varlake/parquet/levels.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

/// Where a node stands, in levels.
struct Depth {
  Depth Within(const arrow::Field& field) const {
    return {.slot = slot, .valid = valid + (field.nullable() ? 1 : 0), .lists = lists};
  }
  Depth OfChildren(const arrow::Field& field) const {
    if (field.type()->id() == arrow::Type::STRUCT) return *this;
    return {.slot = valid + 1, .valid = valid + 1, .lists = lists + 1};
  }

  /// From these definition levels up, an entry has a slot in the node's array, and one not NULL.
  int slot = 0;
  int valid = 0;
  /// Entries that repeat more deeply belong to the slot before.
  int lists = 0;
};

bool HasAny(const SchemaNode& node, const std::set<int>& leaves) {
  return leaves.contains(node.leaf) || std::ranges::any_of(node.children, [&](const auto& child) {
           return HasAny(child, leaves);
         });
}

bool CanAssemble(const SchemaNode& node, Depth outer, const parquet::SchemaDescriptor& schema,
                 const std::set<int>& leaves) {
  if (!HasAny(node, leaves)) return true;
  const Depth depth = outer.Within(*node.field);
  if (node.leaf >= 0) {
    const parquet::ColumnDescriptor& column = *schema.Column(node.leaf);
    return column.max_definition_level() == depth.valid &&
           column.max_repetition_level() == depth.lists &&
           node.field->type()->id() != arrow::Type::DICTIONARY &&
           LeafDecoder::Supports(column, node.field->type());
  }
  return std::ranges::all_of(node.children, [&](const SchemaNode& child) {
    return CanAssemble(child, depth.OfChildren(*node.field), schema, leaves);
  });
}

Status LeavesDisagree() { return Status::Invalid("the columns of a list differ in its lengths"); }

}  // namespace

class Assembler::Node {
 public:
  Node(const SchemaNode& node, Depth outer, bool in_variant, const std::set<int>& leaves,
       const OpenLeaf& open)
      : field_(node.field), depth_(outer.Within(*field_)) {
    if (node.leaf >= 0) decoder_.emplace(open(node, in_variant));
    for (const SchemaNode& child : node.children) {
      if (!HasAny(child, leaves)) continue;
      children_.emplace_back(child, depth_.OfChildren(*field_), in_variant || IsVariant(*field_),
                             leaves, open);
    }
  }

  /// With the type of what Next() gave.
  const std::shared_ptr<arrow::Field>& field() const { return field_; }

  Result<ArrayDataPtr> Next(int64_t rows) {
    ARROW_ASSIGN_OR_RAISE(ArrayDataPtr array, decoder_ ? NextLeaf(rows) : NextGroup(rows));
    if (field_->type() != array->type) field_ = field_->WithType(array->type);
    return array;
  }

 private:
  Result<ArrayDataPtr> NextLeaf(int64_t rows) {
    ARROW_ASSIGN_OR_RAISE(levels_, decoder_->Next(rows));
    ArrayDataPtr values = std::move(levels_.values);
    if (values->length == std::ssize(levels_.definition)) return values;
    ArrayDataPtr array = SpreadValues(values, SlotValidity::Of(SlotLevels(), depth_.valid));
    // Beneath a NULL, a required leaf has an empty value. A dictionary may have no entry for that.
    if (!field_->nullable() && array->dictionary == nullptr) {
      array->buffers[0] = nullptr;
      array->null_count = 0;
    }
    return array;
  }

  Result<ArrayDataPtr> NextGroup(int64_t rows) {
    arrow::ArrayDataVector children;
    for (Node& child : children_) {
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), child.Next(rows));
      if (children.back()->length != children.front()->length) return LeavesDisagree();
    }
    levels_ = children_.front().levels_;
    if (type_ == nullptr) type_ = TypeOfGroup();
    if (type_->id() != arrow::Type::STRUCT) return MakeLists(std::move(children));

    SlotValidity slots{.length = children.front()->length};
    if (field_->nullable()) slots = SlotValidity::Of(SlotLevels(), depth_.valid);
    if (slots.length != children.front()->length) return LeavesDisagree();
    return arrow::ArrayData::Make(type_, slots.length, {slots.bitmap}, std::move(children),
                                  slots.null_count);
  }

  Result<ArrayDataPtr> MakeLists(arrow::ArrayDataVector elements) {
    const size_t entries = levels_.definition.size();
    if (entries > std::numeric_limits<int32_t>::max()) {
      return Status::CapacityError("a batch has over 2^31 list elements; use smaller batches");
    }
    ByteBuffer offsets;
    auto* starts = reinterpret_cast<int32_t*>(offsets.Extend((entries + 1) * sizeof(int32_t)));
    const Depth depth = depth_;
    size_t lists = 0;
    int32_t end = 0;
    for (size_t i = 0; i < entries; ++i) {
      const int definition = levels_.definition[i];
      const int repetition = levels_.repetition[i];
      starts[lists] = end;
      lists += int{definition >= depth.slot} & int{repetition <= depth.lists};
      end += int{definition > depth.valid} & int{repetition <= depth.lists + 1};
    }
    starts[lists] = end;
    if (end != elements.front()->length) return LeavesDisagree();
    offsets.Truncate((lists + 1) * sizeof(int32_t));

    SlotValidity slots{.length = static_cast<int64_t>(lists)};
    if (field_->nullable()) slots = SlotValidity::Of(SlotLevels(), depth_.valid);
    return arrow::ArrayData::Make(type_, slots.length, {slots.bitmap, offsets.Finish()},
                                  std::move(elements), slots.null_count);
  }

  /// The definition levels of the entries that have a slot.
  std::span<const uint8_t> SlotLevels() {
    if (levels_.repetition.empty()) return levels_.definition;
    const DecodedLeaf levels = levels_;
    const Depth depth = depth_;
    slot_levels_.resize(levels.definition.size());
    uint8_t* next = slot_levels_.data();
    for (size_t i = 0; i < levels.definition.size(); ++i) {
      const uint8_t definition = levels.definition[i];
      *next = definition;
      next += int{definition >= depth.slot} & int{levels.repetition[i] <= depth.lists};
    }
    return {slot_levels_.data(), next};
  }

  std::shared_ptr<arrow::DataType> TypeOfGroup() const {
    arrow::FieldVector fields;
    for (const Node& child : children_) fields.push_back(child.field_);
    return WithChildFields(*field_->type(), fields);
  }

  std::shared_ptr<arrow::Field> field_;
  Depth depth_;
  std::optional<LeafDecoder> decoder_;
  std::vector<Node> children_;
  /// Of a group, once its first batch has shown which leaves are dictionaries.
  std::shared_ptr<arrow::DataType> type_;
  /// Those of the first leaf beneath the node.
  DecodedLeaf levels_;
  std::vector<uint8_t> slot_levels_;
};

bool Assembler::Supports(const SchemaNode& root, const parquet::SchemaDescriptor& schema,
                         const std::set<int>& leaves) {
  return std::ranges::all_of(root.children, [&](const SchemaNode& column) {
    return CanAssemble(column, {}, schema, leaves);
  });
}

Assembler::Assembler(const SchemaNode& root, const std::set<int>& leaves, const OpenLeaf& open) {
  for (const SchemaNode& column : root.children) {
    if (HasAny(column, leaves)) columns_.emplace_back(column, Depth{}, false, leaves, open);
  }
}

Assembler::~Assembler() = default;

Result<std::shared_ptr<arrow::RecordBatch>> Assembler::Next(int64_t rows) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays;
  for (Node& column : columns_) {
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), column.Next(rows));
    if (arrays.back()->length != rows) return LeavesDisagree();
    fields.push_back(column.field());
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

}  // namespace varlake
