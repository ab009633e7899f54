#include "varlake/parquet/nearest_types.h"

#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

namespace varlake {
namespace {

std::shared_ptr<arrow::DataType> Nearest(const std::shared_ptr<arrow::DataType>& type);

arrow::FieldVector Nearest(arrow::FieldVector fields) {
  for (auto& field : fields) field = field->WithType(Nearest(field->type()));
  return fields;
}

std::shared_ptr<arrow::DataType> Nearest(const std::shared_ptr<arrow::DataType>& type) {
  switch (type->id()) {
    case arrow::Type::NA:
      return arrow::int32();
    case arrow::Type::HALF_FLOAT:
      return arrow::float32();
    case arrow::Type::DATE64:
      return arrow::date32();
    case arrow::Type::TIME32:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(*type);
      if (timestamp.unit() != arrow::TimeUnit::SECOND) return type;
      return arrow::timestamp(arrow::TimeUnit::MILLI, timestamp.timezone());
    }
    case arrow::Type::LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::list(Nearest(type->fields())[0]);
    case arrow::Type::STRUCT:
      return arrow::struct_(Nearest(type->fields()));
    case arrow::Type::MAP:
      return std::make_shared<arrow::MapType>(
          Nearest(type->fields())[0], static_cast<const arrow::MapType&>(*type).keys_sorted());
    default:
      return type;
  }
}

}  // namespace

std::shared_ptr<arrow::Schema> NearestParquetTypes(const arrow::Schema& schema) {
  return arrow::schema(Nearest(schema.fields()), schema.metadata());
}

Result<std::shared_ptr<arrow::RecordBatch>> InParquetTypes(const arrow::RecordBatch& batch,
                                                           std::shared_ptr<arrow::Schema> schema) {
  arrow::ArrayVector columns = batch.columns();
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *schema->field(i);
    if (batch.schema()->field(i)->type()->Equals(field.type())) continue;
    ARROW_ASSIGN_OR_RAISE(columns[i], WithContext(arrow::compute::Cast(*columns[i], field.type()),
                                                  "column ", Quoted(field.name())));
  }
  return arrow::RecordBatch::Make(std::move(schema), batch.num_rows(), std::move(columns));
}

}  // namespace varlake
