#include "varlake/table/foreign_spec.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/text.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

/// Gives the list as an option would spell it.
std::string AddFields(const std::vector<std::string>& names, std::vector<size_t>& indices,
                      bool PathColumn::* role, std::vector<PathColumn>& columns) {
  for (const std::string& name : names) {
    indices.push_back(std::ranges::find(columns, name, &PathColumn::name) - columns.begin());
    if (indices.back() == columns.size()) {
      PathColumn& column = columns.emplace_back(PathColumn{.name = name, .declared = true});
      for (const std::string_view step : hudi::Split(name, '.')) {
        column.path.emplace_back(std::string(step));
      }
    }
    columns[indices.back()].*role = true;
  }
  return fmt::format("{}", fmt::join(names, ","));
}

std::string_view Property(const hudi::TableConfig& config, std::string_view key) {
  const auto found = config.properties.find(key);
  return found == config.properties.end() ? std::string_view() : found->second;
}

Status CheckGenerator(const hudi::TableConfig& config) {
  using hudi::KeyGenerator;
  if (config.key_generator == KeyGenerator::kTimestamp ||
      config.key_generator == KeyGenerator::kOther) {
    const std::string_view type = Property(config, "hoodie.table.keygenerator.type");
    return Status::NotImplemented(
        "the key generator ",
        type.empty() ? Property(config, "hoodie.table.keygenerator.class") : type,
        " is not supported for writing documents, only SIMPLE, COMPLEX and NON_PARTITION");
  }
  if (config.key_generator == KeyGenerator::kComplex && config.key_fields.size() == 1 &&
      Property(config, "hoodie.table.initial.version") != "9") {
    return Status::NotImplemented("the key generator COMPLEX has spelled one key field in two ",
                                  "ways, and this table was upgraded from before that was settled");
  }
  constexpr std::string_view kSlashes = "hoodie.datasource.write.slash.separated.date.partitioning";
  if (Property(config, kSlashes) == "true") {
    return Status::NotImplemented(kSlashes, " is not supported for writing documents");
  }
  return Status::OK();
}

/// Java's text for the others depends on the writer's settings and time zone.
bool HasOneSpelling(arrow::Type::type id) {
  return arrow::is_integer(id) || arrow::is_floating(id) || id == arrow::Type::STRING ||
         id == arrow::Type::BOOL || id == arrow::Type::DATE32;
}

}  // namespace

TableSpec ForeignSpec(const Snapshot& table) {
  const hudi::TableConfig& config = table.config();
  TableSpec spec{.is_foreign = true};
  WriteOptions& options = spec.options;
  options.key = AddFields(config.key_fields, spec.key, &PathColumn::in_key, spec.columns);
  if (!spec.key.empty() && config.merge_mode == hudi::MergeMode::kEventTime) {
    options.order_by =
        AddFields(config.ordering_fields, spec.ordering, &PathColumn::in_ordering, spec.columns);
  }
  options.partition_by =
      AddFields(config.partition_fields, spec.partition, &PathColumn::in_partition, spec.columns);
  std::vector<std::string> columns;
  for (const auto& field : table.schema->fields()) {
    if (hudi::IsMetaColumn(field->name())) continue;
    columns.push_back(field->name() + " " + TypeToString(*field));
  }
  options.documents.schema = fmt::format("{}", fmt::join(columns, ", "));
  // Released Java Hudi could not read its own table otherwise.
  options.documents.shredding = {"unmarked"};
  return spec;
}

Status CheckKeysAreJavas(const Snapshot& table, const TableSpec& spec) {
  ARROW_RETURN_NOT_OK(CheckGenerator(table.config()));
  for (const PathColumn& column : spec.columns) {
    const auto field = column.FieldIn(*table.schema);
    if (field == nullptr) return Status::Invalid(column.Describe(), " is not a column");
    if ((!column.in_key && !column.in_partition) || HasOneSpelling(field->type()->id())) continue;
    return Status::NotImplemented(column.Describe(), " is a ", TypeToString(*field),
                                  ", whose text in a key or partition depends on Java's settings");
  }
  return Status::OK();
}

}  // namespace varlake
