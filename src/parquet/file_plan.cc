#include "varlake/parquet/file_plan.h"

#include <arrow/extension/uuid.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "varlake/shredding/shred_batch.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;

struct LeafType {
  parquet::Type::type physical;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
  int length = -1;
};

/// Inside a Variant, the shredding specification sets the physical type. Outside, it must be the
/// one of the Avro schema: Java Hudi merges an integer decimal as if it had no scale.
LeafType DecimalLeaf(const arrow::DecimalType& type, bool in_variant) {
  auto logical = LogicalType::Decimal(type.precision(), type.scale());
  if (!in_variant) {
    return {parquet::Type::FIXED_LEN_BYTE_ARRAY, logical,
            arrow::DecimalType::DecimalSize(type.precision())};
  }
  if (type.precision() <= 9) return {parquet::Type::INT32, logical};
  if (type.precision() <= 18) return {parquet::Type::INT64, logical};
  return {parquet::Type::FIXED_LEN_BYTE_ARRAY, logical, 16};
}

LogicalType::TimeUnit::unit UnitOf(arrow::TimeUnit::type unit) {
  if (unit == arrow::TimeUnit::MILLI) return LogicalType::TimeUnit::MILLIS;
  return unit == arrow::TimeUnit::MICRO ? LogicalType::TimeUnit::MICROS
                                        : LogicalType::TimeUnit::NANOS;
}

Result<LeafType> LeafFor(const arrow::DataType& type, bool in_variant) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return LeafType{parquet::Type::BOOLEAN};
    case arrow::Type::INT8:
    case arrow::Type::INT16:
      return LeafType{parquet::Type::INT32, LogicalType::Int(type.bit_width(), true)};
    case arrow::Type::UINT8:
    case arrow::Type::UINT16:
    case arrow::Type::UINT32:
      return LeafType{parquet::Type::INT32, LogicalType::Int(type.bit_width(), false)};
    case arrow::Type::UINT64:
      return LeafType{parquet::Type::INT64, LogicalType::Int(64, false)};
    case arrow::Type::INT32:
      return LeafType{parquet::Type::INT32};
    case arrow::Type::INT64:
      return LeafType{parquet::Type::INT64};
    case arrow::Type::FLOAT:
      return LeafType{parquet::Type::FLOAT};
    case arrow::Type::DOUBLE:
      return LeafType{parquet::Type::DOUBLE};
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256:
      return DecimalLeaf(static_cast<const arrow::DecimalType&>(type), in_variant);
    case arrow::Type::DATE32:
      return LeafType{parquet::Type::INT32, LogicalType::Date()};
    case arrow::Type::STRING:
    case arrow::Type::LARGE_STRING:
    case arrow::Type::STRING_VIEW:
      return LeafType{parquet::Type::BYTE_ARRAY, LogicalType::String()};
    case arrow::Type::BINARY:
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::BINARY_VIEW:
      return LeafType{parquet::Type::BYTE_ARRAY};
    case arrow::Type::FIXED_SIZE_BINARY:
      if (type.byte_width() == 0) break;
      return LeafType{parquet::Type::FIXED_LEN_BYTE_ARRAY, LogicalType::None(), type.byte_width()};
    case arrow::Type::EXTENSION:
      if (!type.Equals(arrow::extension::uuid())) break;
      return LeafType{parquet::Type::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16};
    case arrow::Type::DICTIONARY: {
      const auto& values = *static_cast<const arrow::DictionaryType&>(type).value_type();
      if (!arrow::is_base_binary_like(values.id())) break;
      return LeafFor(values, in_variant);
    }
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      if (timestamp.unit() == arrow::TimeUnit::SECOND) break;
      return LeafType{parquet::Type::INT64, LogicalType::Timestamp(!timestamp.timezone().empty(),
                                                                   UnitOf(timestamp.unit()))};
    }
    case arrow::Type::TIME64:
      return LeafType{
          parquet::Type::INT64,
          LogicalType::Time(false, UnitOf(static_cast<const arrow::TimeType&>(type).unit()))};
    default:
      break;
  }
  return Status::NotImplemented("cannot write the type ", type, " to Parquet");
}

Result<NodePtr> NodeFor(const arrow::Field& field, const std::string& name, bool in_variant);

Result<NodeVector> NodesFor(const arrow::FieldVector& fields, bool in_variant) {
  if (fields.empty()) return Status::Invalid("Parquet cannot hold a struct without members");
  NodeVector nodes;
  for (const auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(nodes.emplace_back(), NodeFor(*field, field->name(), in_variant));
  }
  return nodes;
}

Result<NodePtr> NodeFor(const arrow::Field& field, const std::string& name, bool in_variant) {
  const arrow::DataType& type = *field.type();
  const auto repetition = field.nullable() ? Repetition::OPTIONAL : Repetition::REQUIRED;
  if (type.id() == arrow::Type::STRUCT) {
    ARROW_ASSIGN_OR_RAISE(
        const NodeVector members,
        WithContext(NodesFor(type.fields(), in_variant || IsVariant(field)), name));
    return GroupNode::Make(name, repetition, members,
                           IsVariant(field) ? LogicalType::Variant() : nullptr);
  }
  if (type.id() == arrow::Type::LIST) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr element, NodeFor(*type.field(0), "element", in_variant));
    return GroupNode::Make(name, repetition,
                           {GroupNode::Make("list", Repetition::REPEATED, {element})},
                           LogicalType::List());
  }
  if (type.id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(type);
    ARROW_ASSIGN_OR_RAISE(const NodePtr key, NodeFor(*map.key_field(), "key", in_variant));
    ARROW_ASSIGN_OR_RAISE(const NodePtr value, NodeFor(*map.item_field(), "value", in_variant));
    return GroupNode::Make(name, repetition,
                           {GroupNode::Make("key_value", Repetition::REPEATED, {key, value})},
                           LogicalType::Map());
  }
  ARROW_ASSIGN_OR_RAISE(const LeafType leaf, WithContext(LeafFor(type, in_variant), name));
  return parquet::schema::PrimitiveNode::Make(name, repetition, leaf.logical, leaf.physical,
                                              leaf.length);
}

}  // namespace

Result<std::shared_ptr<const FilePlan>> FilePlan::Make(std::shared_ptr<arrow::Schema> schema,
                                                       Layouts layouts, ParquetTuning tuning) {
  auto plan = std::make_shared<FilePlan>();
  plan->shredded_schema = ShreddedSchema(*schema, layouts);
  plan->schema = std::move(schema);
  plan->layouts = std::move(layouts);
  plan->tuning = std::move(tuning);
  ARROW_ASSIGN_OR_RAISE(const NodeVector columns,
                        NodesFor(plan->shredded_schema->fields(), /*in_variant=*/false));
  plan->parquet_schema.Init(GroupNode::Make("schema", Repetition::REQUIRED, columns));
  for (int i = 0; i < plan->parquet_schema.num_columns(); ++i) {
    const parquet::ColumnDescriptor& column = *plan->parquet_schema.Column(i);
    if (column.max_definition_level() > UINT8_MAX) {
      return Status::Invalid("the column ", Quoted(column.path()->ToDotString()),
                             " is nested too deeply");
    }
  }
  return plan;
}

}  // namespace varlake
