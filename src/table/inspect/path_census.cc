#include "varlake/table/inspect/path_census.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/expr/json_rows.h"
#include "varlake/util/hash.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

/// Positions beyond this are those of a map, whose next object will have other keys.
constexpr uint32_t kMostRecentFields = 128;

/// Of a list, or of a map's values.
const arrow::Field& ElementOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? *type.field(0)->type()->field(1) : *type.field(0);
}

int64_t ScalarBytes(const Cells& cells, int64_t row) {
  if (cells.type() == CellType::kText || cells.type() == CellType::kBinary) {
    return std::ssize(cells.Bytes(row));
  }
  return std::max(cells.array()->type()->byte_width(), 1);
}

}  // namespace

PathCensus::PathCensus(const arrow::Schema& schema, VariantSamples& samples, int64_t memory)
    : root_{.kind = PathNode::Kind::kColumn}, all_samples_(samples), memory_(memory) {
  for (const auto& field : schema.fields()) {
    Declare(Field(root_, field->name()), *field, field->name());
  }
}

void PathCensus::Declare(PathNode& node, const arrow::Field& field, const std::string& place) {
  const CellType type = CellTypeOf(field);
  const auto values = ValueTypeOf(field.type());
  node.kind = type == CellType::kVariant ? PathNode::Kind::kVariant : PathNode::Kind::kColumn;
  if (type == CellType::kVariant) {
    node.column_type = "variant";
    const auto sample = all_samples_.find(place);
    if (sample != all_samples_.end()) samples_[&node] = &sample->second;
  } else if (type == CellType::kStruct) {
    node.column_type = "struct";
    for (const auto& member : values->fields()) {
      Declare(Field(node, member->name()), *member, MemberPlace(place, member->name()));
    }
  } else if (type == CellType::kList || type == CellType::kMap) {
    node.column_type = type == CellType::kList ? "array" : "map";
    Declare(Child(node.element), ElementOf(*values), ElementPlace(place));
  } else {
    node.column_type = TypeToString(*field.WithType(values));
  }
}

void PathCensus::NoteColumns(const arrow::Schema& stored) {
  NoteColumn(root_, arrow::StructType(stored.fields()));
}

void PathCensus::NoteColumn(PathNode& node, const arrow::DataType& stored) {
  if (node.kind == PathNode::Kind::kVariant) return NoteGroup(node, stored);
  if (stored.num_fields() == 0) return;
  if (node.element != nullptr) return NoteColumn(*node.element, *ElementOf(stored).type());
  for (const auto& member : stored.fields()) {
    const auto declared = node.fields.find(member->name());
    if (declared != node.fields.end()) NoteColumn(*declared->second, *member->type());
  }
}

void PathCensus::NoteGroup(PathNode& node, const arrow::DataType& group) {
  node.batch_with_column = batch_;
  if (node.column_type.empty()) node.column_type = "variant";
  const auto typed = std::ranges::find(group.fields(), "typed_value", &arrow::Field::name);
  if (typed == group.fields().end()) return;
  const auto type = ValueTypeOf((*typed)->type());
  if (type->id() == arrow::Type::STRUCT) {
    node.column_type = "object";
    for (const auto& member : type->fields()) {
      PathNode::Ptr& field = node.fields[member->name()];
      NoteGroup(Child(field, member->name().size()), *member->type());
    }
  } else if (type->num_fields() != 0) {
    node.column_type = "array";
    NoteGroup(Child(node.element), *type->field(0)->type());
  } else {
    node.column_type = TypeToString(*(*typed)->WithType(type));
  }
}

Status PathCensus::Add(const arrow::RecordBatch& rows, uint64_t seed) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> columns, CellsOf(rows));
  ticket_ = HashBytes(BytesOf(seed));
  root_.count += rows.num_rows();
  for (const Cells& column : columns) {
    PathNode& node = Field(root_, column.name());
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      ARROW_RETURN_NOT_OK(Count(node, column, row));
      if (used_ <= memory_) continue;
      if (!FoldToFit(root_, memory_ / 2)) {
        return Status::Invalid("there are too many paths to count; raise --memory-limit");
      }
      used_ = MemoryOf(root_);
    }
  }
  ++batch_;
  return Status::OK();
}

/// Gives the bytes of the cell.
Result<int64_t> PathCensus::Count(PathNode& node, const Cells& cells, int64_t row) {
  if (cells.IsNull(row)) return 0;
  if (cells.type() == CellType::kVariant) {
    ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
    ARROW_RETURN_NOT_OK(Count(node, variant.metadata, variant.value, 0));
    if (const auto sample = samples_.find(&node); sample != samples_.end()) {
      ++ticket_;
      sample->second->Offer(HashBytes(BytesOf(ticket_)), variant);
    }
    return std::ssize(variant.value.bytes());
  }
  int64_t bytes = 0;
  if (cells.type() == CellType::kStruct) {
    for (const Cells& member : cells.children()) {
      ARROW_ASSIGN_OR_RAISE(const int64_t more, Count(Field(node, member.name()), member, row));
      bytes += more;
    }
  } else if (node.element != nullptr) {
    for (auto [entry, end] = cells.Entries(row); entry < end; ++entry) {
      ARROW_ASSIGN_OR_RAISE(const int64_t more,
                            Count(*node.element, cells.children().back(), entry));
      bytes += more;
    }
  } else {
    bytes = ScalarBytes(cells, row);
  }
  ++node.count;
  node.bytes += bytes;
  return bytes;
}

Status PathCensus::Count(PathNode& node, const VariantMetadata& metadata, VariantValue value,
                         int depth) {
  ++node.count;
  ++node.by_type[static_cast<size_t>(value.type())];
  node.bytes += std::ssize(value.bytes());
  node.in_columns += node.batch_with_column == batch_ ? 1 : 0;
  if (!IsContainer(value.type())) return Status::OK();
  if (depth >= kMaxDepth) return NestedTooDeep();

  MemberReader members(value);
  for (uint32_t i = 0; i < members.size(); ++i) {
    VariantValue member;
    if (!members.Read(i, &member)) return members.WhyMalformed(i);
    PathNode* child = nullptr;
    if (value.type() == VariantType::kArray) {
      child = &Child(node.element);
    } else {
      ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(members.FieldId(i)));
      const bool is_recent = i < node.recent.size() && node.recent[i].second != nullptr &&
                             node.recent[i].first == name;
      child = is_recent ? node.recent[i].second : &Field(node, name);
      if (!is_recent && i < kMostRecentFields && child != node.other_keys.get()) {
        node.recent.resize(std::max<size_t>(node.recent.size(), i + 1));
        node.recent[i] = {node.fields.find(name)->first, child};
      }
    }
    ARROW_RETURN_NOT_OK(Count(*child, metadata, member, depth + 1));
  }
  return Status::OK();
}

PathNode& PathCensus::Field(PathNode& object, std::string_view name) {
  const auto known = object.fields.lower_bound(name);
  if (known != object.fields.end() && known->first == name) return *known->second;
  // One document alone can have more keys than fit.
  if (object.other_keys != nullptr ||
      (used_ > 2 * memory_ && object.kind != PathNode::Kind::kColumn)) {
    return Child(object.other_keys);
  }
  return Child(object.fields.emplace_hint(known, name, nullptr)->second, name.size());
}

PathNode& PathCensus::Child(PathNode::Ptr& child, size_t name_bytes) {
  if (child == nullptr) {
    child = std::make_unique<PathNode>();
    used_ += MemoryOf(*child) + static_cast<int64_t>(name_bytes);
  }
  return *child;
}

}  // namespace varlake
