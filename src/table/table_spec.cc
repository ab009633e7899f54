#include "varlake/table/table_spec.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/ingest/row_builder.h"
#include "varlake/table/evolution.h"
#include "varlake/table/foreign_spec.h"
#include "varlake/table/ordering.h"
#include "varlake/table/stored_options.h"
#include "varlake/util/characters.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

constexpr const char* kDeleteMarker = "_hoodie_is_deleted";

std::string Trim(std::string_view text) { return arrow::internal::TrimString(std::string(text)); }

/// Splits at the commas that are not inside a quoted name.
std::vector<std::string> SplitList(std::string_view list) {
  std::vector<std::string> items;
  if (list.empty()) return items;
  size_t start = 0;
  char quote = '\0';
  for (size_t i = 0; i < list.size(); ++i) {
    if (quote != '\0') {
      if (list[i] == quote) quote = '\0';
    } else if ((list[i] == '"' || list[i] == '\'') && i > 0 && list[i - 1] == '[') {
      quote = list[i];
    } else if (list[i] == ',') {
      items.push_back(Trim(list.substr(start, i - start)));
      start = i + 1;
    }
  }
  items.push_back(Trim(list.substr(start)));
  return items;
}

Result<PathColumn> ParseColumn(std::string_view text, bool allow_day) {
  PathColumn column;
  // A field with such a name can still be written as $["f(x)"].
  const size_t open = text.find('(');
  if (text.ends_with(')') && open != std::string_view::npos &&
      hudi::IsLegalAvroName(Trim(text.substr(0, open)))) {
    column.day = arrow::internal::AsciiToLower(Trim(text.substr(0, open))) == "day";
    if (!column.day || !allow_day) {
      return Status::Invalid(Quoted(text),
                             " is not a path; the only function is day(PATH), for partitions");
    }
    text = text.substr(open + 1, text.size() - open - 2);
  }
  const std::string path = Trim(text);
  if (path.empty()) return Status::Invalid("a path is empty");
  ARROW_ASSIGN_OR_RAISE(column.path, ParsePath(path));
  if (column.path.empty()) return Status::Invalid("the whole document cannot serve; name a field");
  return column;
}

/// The steps joined by `_`, with `_` also for each character that Avro does not allow.
std::string AvroName(const PathColumn& column) {
  std::string name;
  for (const PathStep& step : column.path) {
    if (&step != &column.path.front()) name += '_';
    const auto* field = std::get_if<std::string>(&step);
    for (const char c : field != nullptr ? *field : std::to_string(std::get<uint32_t>(step))) {
      if (!ContinuesCharacter(c)) name += hudi::IsLegalAvroName(std::string{'_', c}) ? c : '_';
    }
  }
  if (column.day) name += "_day";
  return hudi::IsLegalAvroName(name) ? name : "_" + name;
}

void NameColumns(const arrow::Schema& document_schema, std::vector<PathColumn>& columns) {
  // Spark does not tell names apart by case.
  std::set<std::string> taken(hudi::kMetaColumns.begin(), hudi::kMetaColumns.end());
  taken.insert({kDeleteMarker, "_hoodie_operation", kRemainderColumn});
  for (const auto& field : document_schema.fields()) {
    taken.insert(arrow::internal::AsciiToLower(field->name()));
  }
  for (PathColumn& column : columns) {
    const auto* top = column.path.size() == 1 ? std::get_if<std::string>(&column.path[0]) : nullptr;
    const auto field =
        top != nullptr && !column.day ? document_schema.GetFieldByName(*top) : nullptr;
    column.declared = field != nullptr && field->type()->num_fields() == 0;
    const std::string name = column.declared ? *top : AvroName(column);
    column.name = name;
    for (int suffix = 2;
         !column.declared && !taken.insert(arrow::internal::AsciiToLower(column.name)).second;
         ++suffix) {
      column.name = name + "_" + std::to_string(suffix);
    }
  }
}

Result<std::vector<size_t>> AddColumns(std::string_view list, bool allow_day,
                                       std::vector<PathColumn>& columns) {
  std::vector<size_t> indices;
  for (const std::string& item : SplitList(list)) {
    ARROW_ASSIGN_OR_RAISE(PathColumn column, ParseColumn(item, allow_day));
    const auto same = std::ranges::find_if(columns, [&](const PathColumn& other) {
      return other.path == column.path && other.day == column.day;
    });
    const size_t index = same - columns.begin();
    if (std::ranges::find(indices, index) != indices.end()) {
      return Status::Invalid(Quoted(item), " is named twice");
    }
    if (same == columns.end()) columns.push_back(std::move(column));
    indices.push_back(index);
  }
  return indices;
}

Result<TableSpec> Parse(const WriteOptions& options) {
  TableSpec spec;
  spec.options = options;
  ARROW_ASSIGN_OR_RAISE(spec.document_schema, DocumentSchema(options.documents.schema));
  ARROW_ASSIGN_OR_RAISE(spec.key,
                        WithContext(AddColumns(options.key, false, spec.columns), "the key"));
  ARROW_ASSIGN_OR_RAISE(
      spec.ordering,
      WithContext(AddColumns(options.order_by, false, spec.columns), "the ordering"));
  ARROW_ASSIGN_OR_RAISE(
      spec.partition,
      WithContext(AddColumns(options.partition_by, true, spec.columns), "the partitioning"));
  for (const size_t index : spec.key) spec.columns[index].in_key = true;
  for (const size_t index : spec.ordering) spec.columns[index].in_ordering = true;
  for (const size_t index : spec.partition) spec.columns[index].in_partition = true;
  NameColumns(*spec.document_schema, spec.columns);
  for (const size_t index : std::views::reverse(spec.ordering)) {
    if (spec.columns[index].in_key) continue;
    spec.columns[index].keeps_remainder = !spec.columns[index].declared;
    break;
  }
  return spec;
}

bool SamePaths(const TableSpec& left, const TableSpec& right,
               std::vector<size_t> TableSpec::* role) {
  return std::ranges::equal(left.*role, right.*role, [&](size_t i, size_t j) {
    return left.columns[i].path == right.columns[j].path &&
           left.columns[i].day == right.columns[j].day;
  });
}

// Each in the order of its enum.
constexpr std::array kTypeNames = {"cow", "mor"};
constexpr std::array kFormatNames = {"parquet", "vortex"};
constexpr std::array kLoggingNames = {"off", "op_key_only", "data_before", "data_before_after"};

template <typename Enum, size_t N>
std::string NameOf(std::optional<Enum> value, const std::array<const char*, N>& names) {
  return value ? names[static_cast<size_t>(*value)] : "";
}

void SetDocumentSchema(std::shared_ptr<arrow::Schema> schema, TableSpec& spec) {
  spec.document_schema = std::move(schema);
  const auto marker = spec.document_schema->GetFieldByName(kDeleteMarker);
  if (marker == nullptr || marker->type()->id() != arrow::Type::BOOL ||
      std::ranges::any_of(spec.columns, &PathColumn::marks_deletes)) {
    return;
  }
  spec.columns.push_back({.path = {std::string(kDeleteMarker)},
                          .name = kDeleteMarker,
                          .declared = true,
                          .marks_deletes = true});
}

Status CheckDeclarable(const arrow::Schema& schema) {
  for (const auto& field : schema.fields()) {
    const bool is_marker =
        field->name() == kDeleteMarker && field->type()->id() == arrow::Type::BOOL;
    if (field->name().starts_with("_hoodie_") && !is_marker) {
      return UsageError("the column name ", Quoted(field->name()), " is reserved by Hudi");
    }
    if (field->name() == kRemainderColumn) {
      return UsageError("the column name ", Quoted(field->name()), " is reserved by Varlake");
    }
  }
  return AsUsageError(hudi::ArrowToAvroSchema(schema, "table").status());
}

/// Of a table's columns, which another engine may have changed, those that documents fill.
Result<std::shared_ptr<arrow::Schema>> FilledColumns(const TableSpec& spec,
                                                     const arrow::Schema& stored) {
  if (!spec.declares_columns()) {
    const auto data = stored.GetFieldByName(spec.document_schema->field(0)->name());
    if (data != nullptr && IsVariant(*data)) return spec.document_schema;
    return Status::Invalid("the table no longer has the Variant column for whole documents");
  }
  arrow::FieldVector fields = hudi::WithoutMetaColumns(stored)->fields();
  std::erase_if(fields, [&](const auto& field) {
    return field->name() == kRemainderColumn ||
           std::ranges::any_of(spec.columns, [&](const PathColumn& column) {
             return !column.declared && column.name == field->name();
           });
  });
  return arrow::schema(std::move(fields));
}

/// A later schema may repeat a column that a path fills, as a scan shows it, but not redefine it.
Result<std::shared_ptr<arrow::Schema>> WithoutPathColumns(const TableSpec& spec,
                                                          const arrow::Schema& wanted) {
  arrow::FieldVector fields;
  for (const auto& field : wanted.fields()) {
    const auto column = std::ranges::find_if(spec.columns, [&](const PathColumn& other) {
      return !other.declared &&
             arrow::internal::AsciiEqualsCaseInsensitive(other.name, field->name());
    });
    if (column == spec.columns.end()) {
      fields.push_back(field);
    } else if (const auto stored = column->FieldIn(*spec.stored_schema);
               stored == nullptr || !stored->Equals(field)) {
      return Status::Invalid("the column ", Quoted(field->name()), " holds ", column->Describe(),
                             " and cannot be declared anew");
    }
  }
  return arrow::schema(std::move(fields));
}

/// A key or partition must keep its text, and an ordering value its order.
Status CheckKeepsRole(const PathColumn& column, const arrow::Schema& before,
                      const arrow::Schema& after) {
  const auto from = column.FieldIn(before);
  const auto to = column.FieldIn(after);
  if (!column.declared || from == nullptr) return Status::OK();
  const arrow::Type::type id = to->type()->id();
  if (id == from->type()->id() || arrow::is_integer(id)) return Status::OK();
  const bool keeps_text = arrow::is_integer(from->type()->id()) && id == arrow::Type::STRING;
  const bool keeps_order = id == arrow::Type::DOUBLE || column.in_key;
  if ((keeps_text || (!column.in_key && !column.in_partition)) &&
      (keeps_order || !column.in_ordering)) {
    return Status::OK();
  }
  return Status::Invalid("the column ", Quoted(column.name), " holds ", column.Describe(),
                         ", whose meaning would change from ", TypeToString(*from), " to ",
                         TypeToString(*to));
}

Status AdoptColumns(const arrow::Schema& declared, TableSpec& spec) {
  ARROW_RETURN_NOT_OK(CheckDeclarable(declared));
  ARROW_ASSIGN_OR_RAISE(const auto wanted, WithoutPathColumns(spec, declared));
  ARROW_ASSIGN_OR_RAISE(auto evolved, EvolveSchema(*spec.document_schema, *wanted));
  for (const PathColumn& column : spec.columns) {
    ARROW_RETURN_NOT_OK(CheckKeepsRole(column, *spec.document_schema, *evolved));
  }
  SetDocumentSchema(std::move(evolved), spec);
  return Status::OK();
}

}  // namespace

std::string AuxPath(const hudi::TableLocation& table, std::string_view name) {
  return table.MetaPath(JoinPath(".aux/varlake", name));
}

std::shared_ptr<arrow::Field> PathColumn::FieldIn(const arrow::Schema& schema) const {
  if (!declared) return schema.GetFieldByName(name);
  auto field = schema.GetFieldByName(std::get<std::string>(path[0]));
  for (size_t i = 1; i < path.size() && field != nullptr; ++i) {
    if (field->type()->id() != arrow::Type::STRUCT) return nullptr;
    field = static_cast<const arrow::StructType&>(*field->type())
                .GetFieldByName(std::get<std::string>(path[i]));
  }
  return field;
}

std::string PathColumn::Describe() const {
  if (marks_deletes) return PathToString(path);
  const char* role = in_ordering ? "the ordering value " : "the partition value ";
  return (in_key ? "the key " : role) + PathToString(path);
}

Result<TableSpec> TableSpec::FromOptions(const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(TableSpec spec, AsUsageError(Parse(options)));
  if (spec.key.empty() && !spec.ordering.empty()) {
    return UsageError("an ordering decides between rows of one key, so it needs a key");
  }
  ARROW_RETURN_NOT_OK(CheckDeclarable(*spec.document_schema));
  SetDocumentSchema(spec.document_schema, spec);
  return spec;
}

Result<TableSpec> TableSpec::Load(const Snapshot& table) {
  const hudi::TableLocation& location = table.timeline.table();
  ARROW_ASSIGN_OR_RAISE(const std::optional<WriteOptions> options, LoadOptions(location));
  ARROW_ASSIGN_OR_RAISE(TableSpec spec, WithContext(options ? Parse(*options) : ForeignSpec(table),
                                                    location.base_path));
  const hudi::TableConfig& config = table.config();
  spec.options.type = config.type == hudi::TableType::kCopyOnWrite ? TableType::kCopyOnWrite
                                                                   : TableType::kMergeOnRead;
  spec.options.cdc = static_cast<ChangeLogging>(config.cdc);
  spec.options.base_format = static_cast<FileFormat>(config.base_format);
  spec.stored_schema = table.schema;
  ARROW_ASSIGN_OR_RAISE(auto filled,
                        WithContext(FilledColumns(spec, *table.schema), location.base_path));
  SetDocumentSchema(std::move(filled), spec);
  return spec;
}

Status TableSpec::Save(const hudi::TableLocation& table) const {
  return SaveOptions(table, options);
}

Status TableSpec::Adopt(const WriteOptions& given) {
  ARROW_ASSIGN_OR_RAISE(const TableSpec other, AsUsageError(Parse(given)));
  const auto check = [](bool same, std::string_view what, const std::string& stored,
                        const std::string& wanted) {
    if (same || wanted.empty()) return Status::OK();
    return UsageError("the table was created with ",
                      stored.empty() ? "no " + std::string(what)
                                     : "the " + std::string(what) + " " + Quoted(stored),
                      ", which cannot become ", Quoted(wanted),
                      "; leave the option out, or write a new table");
  };
  ARROW_RETURN_NOT_OK(
      check(SamePaths(*this, other, &TableSpec::key), "key", options.key, given.key));
  ARROW_RETURN_NOT_OK(check(SamePaths(*this, other, &TableSpec::ordering), "ordering",
                            options.order_by, given.order_by));
  ARROW_RETURN_NOT_OK(check(SamePaths(*this, other, &TableSpec::partition), "partitioning",
                            options.partition_by, given.partition_by));
  ARROW_RETURN_NOT_OK(check(given.type == options.type, "type", NameOf(options.type, kTypeNames),
                            NameOf(given.type, kTypeNames)));
  ARROW_RETURN_NOT_OK(check(given.base_format == options.base_format, "base format",
                            NameOf(options.base_format, kFormatNames),
                            NameOf(given.base_format, kFormatNames)));
  ARROW_RETURN_NOT_OK(check(given.cdc == options.cdc, "change logging",
                            NameOf(options.cdc, kLoggingNames), NameOf(given.cdc, kLoggingNames)));
  ARROW_RETURN_NOT_OK(check(declares_columns(), "schema", "", given.documents.schema));
  if (!other.declares_columns()) return Status::OK();
  return AsUsageError(AdoptColumns(*other.document_schema, *this));
}

bool TableSpec::MakesSameRows(const TableSpec& other) const {
  return SamePaths(*this, other, &TableSpec::key) &&
         SamePaths(*this, other, &TableSpec::ordering) &&
         SamePaths(*this, other, &TableSpec::partition) &&
         declares_columns() == other.declares_columns() &&
         document_schema->Equals(*other.document_schema);
}

Result<Layouts> TableSpec::LayoutsFor(const std::vector<std::string>& shredding) const {
  return LayoutsOfRun(shredding, options, *document_schema);
}

std::vector<std::string> TableSpec::NamesOf(const std::vector<size_t>& indices) const {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const size_t index : indices) names.push_back(columns[index].name);
  return names;
}

}  // namespace varlake
