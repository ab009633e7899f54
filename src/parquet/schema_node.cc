#include "varlake/parquet/schema_node.h"

#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <optional>

#include "varlake/parquet/int96.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/json_parser.h"

namespace varlake {
namespace {

/// A node of the JSON schema that Spark keeps in the footer. Only a hint, so whatever is not as
/// expected reads as "no such node".
class SparkType {
 public:
  SparkType() = default;
  explicit SparkType(Variant json) : json_(json) {}

  bool Is(std::string_view text) const {
    return json_.value.type() == VariantType::kString && json_.value.AsBytes() == text;
  }

  SparkType operator[](std::string_view key) const {
    if (json_.value.type() != VariantType::kObject) return {};
    const auto found = json_.value.AsContainer().Find(json_.metadata, key).ValueOr(std::nullopt);
    return SparkType({json_.metadata, found.value_or(VariantValue())});
  }

  SparkType Member(size_t index, std::string_view name) const {
    const VariantValue fields = (*this)["fields"].json_.value;
    if (fields.type() != VariantType::kArray || index >= fields.AsContainer().size()) return {};
    const SparkType member(
        {json_.metadata, fields.AsContainer().At(index).ValueOr(VariantValue())});
    return member["name"].Is(name) ? member["type"] : SparkType();
  }

 private:
  Variant json_;
};

/// The Parquet group behind an Arrow struct.
const parquet::schema::Node* NodeOf(const parquet::arrow::SchemaField& column,
                                    const parquet::SchemaDescriptor& schema) {
  // A Variant has a leaf directly beneath it, so no other struct needs an answer.
  for (const auto& member : column.children) {
    if (member.is_leaf()) return schema.Column(member.column_index)->schema_node()->parent();
  }
  return nullptr;
}

arrow::FieldVector FieldsOf(const std::vector<SchemaNode>& nodes) {
  arrow::FieldVector fields;
  for (const SchemaNode& node : nodes) fields.push_back(node.field);
  return fields;
}

SchemaNode DescribeLeaf(SchemaNode leaf, const parquet::FileMetaData& file) {
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf.leaf);
  if (column.logical_type()->is_UUID()) leaf.field = leaf.field->WithType(arrow::extension::uuid());
  if (column.physical_type() == parquet::Type::INT96)
    leaf.field = leaf.field->WithType(Int96Type());
  // Before version 2, DuckDB counts some of the NULLs beneath a list twice.
  const std::string& writer = file.created_by();
  leaf.miscounts_nulls = column.max_repetition_level() > 0 &&
                         (writer.starts_with("DuckDB version v1.") || writer == "DuckDB");
  return leaf;
}

SchemaNode Describe(const parquet::arrow::SchemaField& column, const SparkType& hint,
                    const parquet::FileMetaData& file, bool is_map_entry = false) {
  SchemaNode described{.field = column.field->RemoveMetadata(), .leaf = column.column_index};
  if (column.is_leaf()) return DescribeLeaf(std::move(described), file);

  std::shared_ptr<arrow::DataType> type = column.field->type();
  if (type->id() == arrow::Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType&>(*type).storage_type();
  }
  const bool is_struct = type->id() == arrow::Type::STRUCT;
  const bool is_map = type->id() == arrow::Type::MAP;
  for (const auto& child : column.children) {
    const size_t index = described.children.size();
    SparkType child_hint = is_map ? hint : hint["elementType"];
    if (is_struct) child_hint = hint.Member(index, child.field->name());
    if (is_map_entry && index == 1) child_hint = hint["valueType"];
    described.children.push_back(Describe(child, child_hint, file, is_map));
  }
  type = WithChildFields(*type, FieldsOf(described.children));

  const parquet::schema::Node* node = is_struct ? NodeOf(column, *file.schema()) : nullptr;
  const bool is_variant = node != nullptr && (node->logical_type()->is_variant() ||
                                              hint.Is("variant") || IsVariant(*column.field));
  described.field =
      is_variant ? VariantField(column.field->name(), type) : described.field->WithType(type);
  return described;
}

}  // namespace

std::shared_ptr<arrow::DataType> WithChildFields(const arrow::DataType& group,
                                                 const arrow::FieldVector& fields) {
  if (group.id() == arrow::Type::STRUCT) return arrow::struct_(fields);
  // Of a map whose keys or values were left out, a list of the rest remains.
  if (group.id() == arrow::Type::MAP && fields[0]->type()->num_fields() == 2) {
    return std::make_shared<arrow::MapType>(fields[0]);
  }
  return arrow::list(fields[0]);
}

const SchemaNode* SchemaNode::Member(std::string_view name) const {
  if (field->type()->id() != arrow::Type::STRUCT) return nullptr;
  const auto member = std::ranges::find_if(
      children, [&](const SchemaNode& child) { return child.field->name() == name; });
  return member != children.end() ? &*member : nullptr;
}

const SchemaNode* SchemaNode::Element() const {
  return field->type()->id() == arrow::Type::LIST ? &children.front() : nullptr;
}

Result<SchemaNode> DescribeColumns(const parquet::FileMetaData& metadata,
                                   const parquet::ArrowReaderProperties& properties) {
  const auto& footer = metadata.key_value_metadata();
  parquet::arrow::SchemaManifest manifest;
  ARROW_RETURN_NOT_OK(
      parquet::arrow::SchemaManifest::Make(metadata.schema(), footer, properties, &manifest));

  std::optional<JsonParser> parser;
  SparkType hint;
  const int entry = footer ? footer->FindKey("org.apache.spark.sql.parquet.row.metadata") : -1;
  if (entry >= 0) hint = SparkType(parser.emplace().Parse(footer->value(entry)).ValueOr(Variant()));

  SchemaNode root;
  for (const auto& column : manifest.schema_fields) {
    const SparkType column_hint = hint.Member(root.children.size(), column.field->name());
    root.children.push_back(Describe(column, column_hint, metadata));
  }
  root.field = arrow::field("", arrow::struct_(FieldsOf(root.children)));
  return root;
}

}  // namespace varlake
