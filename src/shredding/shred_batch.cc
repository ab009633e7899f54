#include "varlake/shredding/shred_batch.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "varlake/shredding/shred_column.h"
#include "varlake/shredding/unmarked_layout.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

std::shared_ptr<arrow::Field> ShreddedField(const std::shared_ptr<arrow::Field>& field,
                                            const std::string& place, const Layouts& layouts) {
  if (!ContainsVariant(*field)) return field;
  if (IsVariant(*field)) {
    const Layout& layout = layouts.at(place);
    const auto stored = field->WithType(StorageType(layout, arrow::binary()));
    return IsUnmarked(layout) ? stored->RemoveMetadata() : stored;
  }
  const arrow::DataType& type = *field->type();
  if (type.id() == arrow::Type::LIST) {
    return field->WithType(arrow::list(ShreddedField(type.field(0), ElementPlace(place), layouts)));
  }
  if (type.id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(type);
    return field->WithType(
        arrow::map(map.key_type(), ShreddedField(map.item_field(), ElementPlace(place), layouts)));
  }
  arrow::FieldVector members;
  for (const auto& member : type.fields()) {
    members.push_back(ShreddedField(member, MemberPlace(place, member->name()), layouts));
  }
  return field->WithType(arrow::struct_(members));
}

SparseValidity ValidityOf(const arrow::Array& column) {
  SparseValidity validity;
  validity.Reset(column.length());
  for (int32_t row = 0; row < column.length(); ++row) {
    if (column.IsValid(row)) validity.Set(row);
  }
  return validity;
}

/// The lists, with `elements` in the place of what Flatten() gives.
std::shared_ptr<arrow::Array> WithElements(const arrow::ListArray& lists,
                                           const arrow::Array& elements) {
  SparseOffsets offsets;
  offsets.Reset(lists.length());
  size_t end = 0;
  for (int64_t row = 0; row < lists.length(); ++row) {
    offsets.Start(row, end);
    if (lists.IsValid(row)) end += lists.value_length(row);
  }
  auto data = ValidityOf(lists).Finish(arrow::list(elements.type()), {offsets.Finish(end)});
  data->child_data = {elements.data()};
  return arrow::MakeArray(data);
}

}  // namespace

std::shared_ptr<arrow::Schema> ShreddedSchema(const arrow::Schema& schema, const Layouts& layouts) {
  arrow::FieldVector fields;
  for (const auto& field : schema.fields()) {
    fields.push_back(ShreddedField(field, field->name(), layouts));
  }
  return arrow::schema(fields);
}

int64_t RowsPerSlice(const arrow::RecordBatch& batch) {
  constexpr int64_t kSliceBytes = int64_t{384} << 10;
  constexpr int64_t kMostRows = 4096;
  const int64_t bytes = arrow::util::ReferencedBufferSize(batch).ValueOr(0);
  const int64_t row_bytes = 1 + bytes / std::max<int64_t>(1, batch.num_rows());
  return std::clamp<int64_t>(kSliceBytes / row_bytes, 1, kMostRows);
}

BatchShredder::BatchShredder(std::shared_ptr<arrow::Schema> schema, const Layouts& layouts)
    : schema_(std::move(schema)) {
  for (const auto& [place, layout] : layouts) shredders_.try_emplace(place, layout);
}

Result<arrow::ArrayVector> BatchShredder::Shred(const arrow::RecordBatch& batch) {
  arrow::ArrayVector columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *schema_->field(i);
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Shred(field, batch.column(i), field.name()));
  }
  return columns;
}

Result<std::shared_ptr<arrow::Array>> BatchShredder::Shred(
    const arrow::Field& field, const std::shared_ptr<arrow::Array>& column,
    const std::string& place) {
  if (!ContainsVariant(field)) return column;
  if (column->type_id() == arrow::Type::STRUCT) {
    const auto& structs = static_cast<const arrow::StructArray&>(*column);
    if (IsVariant(field)) return WithContext(shredders_.at(place).Shred(structs), place);
    return ShredMembers(field, structs, place, false);
  }
  const auto& lists = static_cast<const arrow::ListArray&>(*column);
  const arrow::Field& element = *field.type()->field(0);
  ARROW_ASSIGN_OR_RAISE(const auto elements, lists.Flatten());
  ARROW_ASSIGN_OR_RAISE(
      const auto shredded,
      column->type_id() == arrow::Type::MAP
          ? ShredMembers(element, static_cast<const arrow::StructArray&>(*elements), place, true)
          : Shred(element, elements, ElementPlace(place)));
  return WithElements(lists, *shredded);
}

Result<std::shared_ptr<arrow::Array>> BatchShredder::ShredMembers(const arrow::Field& field,
                                                                  const arrow::StructArray& column,
                                                                  const std::string& place,
                                                                  bool is_map_entry) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector children;
  for (int i = 0; i < column.num_fields(); ++i) {
    const arrow::Field& member = *field.type()->field(i);
    // Flattened, so that what lies under a NULL struct is not taken for a Variant.
    ARROW_ASSIGN_OR_RAISE(auto values, column.GetFlattenedField(i));
    ARROW_ASSIGN_OR_RAISE(
        values, Shred(member, values,
                      is_map_entry ? ElementPlace(place) : MemberPlace(place, member.name())));
    fields.push_back(member.WithType(values->type()));
    children.push_back(values->data());
  }
  auto data = ValidityOf(column).Finish(arrow::struct_(fields), {});
  data->child_data = std::move(children);
  return arrow::MakeArray(data);
}

}  // namespace varlake
