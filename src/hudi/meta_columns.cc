#include "varlake/hudi/meta_columns.h"

#include <arrow/type.h>

#include <algorithm>

namespace varlake::hudi {

bool IsMetaColumn(std::string_view name) {
  return std::ranges::find(kMetaColumns, name) != kMetaColumns.end();
}

std::shared_ptr<arrow::Schema> WithMetaColumns(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (const std::string_view name : kMetaColumns) {
    fields.push_back(arrow::field(std::string(name), arrow::utf8()));
  }
  fields.insert(fields.end(), schema.fields().begin(), schema.fields().end());
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::Schema> WithoutMetaColumns(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  std::erase_if(fields, [](const auto& field) { return IsMetaColumn(field->name()); });
  return arrow::schema(std::move(fields));
}

}  // namespace varlake::hudi
