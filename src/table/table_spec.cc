#include "varlake/table/table_spec.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <set>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/properties.h"
#include "varlake/ingest/row_builder.h"

namespace varlake {
namespace {

constexpr std::string_view kOptionsFile = "options.properties";
constexpr std::string_view kFormatVersion = "1";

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
  if (allow_day && text.ends_with(')') && arrow::internal::AsciiToLower(text).starts_with("day(")) {
    column.day = true;
    text = text.substr(4, text.size() - 5);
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
      const bool continues_character = (static_cast<uint8_t>(c) & 0xC0) == 0x80;
      if (!continues_character) name += hudi::IsLegalAvroName(std::string{'_', c}) ? c : '_';
    }
  }
  if (column.day) name += "_day";
  return hudi::IsLegalAvroName(name) ? name : "_" + name;
}

void NameColumns(const arrow::Schema& document_schema, std::vector<PathColumn>& columns) {
  // Spark does not tell names apart by case.
  std::set<std::string> taken(hudi::kMetaColumns.begin(), hudi::kMetaColumns.end());
  taken.insert({"_hoodie_is_deleted", "_hoodie_operation"});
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
  spec.options = {.key = options.key,
                  .order_by = options.order_by,
                  .partition_by = options.partition_by,
                  .documents = options.documents};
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
  return spec;
}

bool SamePaths(const TableSpec& left, const TableSpec& right,
               std::vector<size_t> TableSpec::* role) {
  return std::ranges::equal(left.*role, right.*role, [&](size_t i, size_t j) {
    return left.columns[i].path == right.columns[j].path &&
           left.columns[i].day == right.columns[j].day;
  });
}

bool SameSchema(const TableSpec& left, const TableSpec& right) {
  return left.options.documents.schema.empty() == right.options.documents.schema.empty() &&
         left.document_schema->Equals(*right.document_schema, /*check_metadata=*/true);
}

}  // namespace

std::string AuxPath(const hudi::TableLocation& table, std::string_view name) {
  return table.MetaPath(JoinPath(".aux/varlake", name));
}

std::string PathColumn::Describe() const {
  const char* role = in_ordering ? "the ordering value " : "the partition value ";
  return (in_key ? "the key " : role) + PathToString(path);
}

Result<TableSpec> TableSpec::FromOptions(const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(TableSpec spec, AsUsageError(Parse(options)));
  if (spec.key.empty() && !spec.ordering.empty()) {
    return UsageError("an ordering decides between rows of one key, so it needs a key");
  }
  for (const auto& field : spec.document_schema->fields()) {
    if (field->name().starts_with("_hoodie_")) {
      return UsageError("the column name ", Quoted(field->name()), " is reserved by Hudi");
    }
  }
  ARROW_RETURN_NOT_OK(AsUsageError(hudi::ArrowToAvroSchema(*spec.document_schema, "table")));
  return spec;
}

Result<TableSpec> TableSpec::Load(const hudi::TableLocation& table) {
  const std::string path = AuxPath(table, kOptionsFile);
  ARROW_ASSIGN_OR_RAISE(const auto entry, table.storage->Stat(path));
  if (!entry) {
    return Status::NotImplemented(table.base_path, ": Varlake reads this table but writes only to ",
                                  "tables that it created");
  }
  ARROW_ASSIGN_OR_RAISE(const auto text, table.storage->ReadAll(path));
  ARROW_ASSIGN_OR_RAISE(auto stored,
                        WithContext(hudi::ParseProperties(std::string_view(*text)), path));
  if (stored["version"] != kFormatVersion) {
    return Status::NotImplemented(path, " has version ", Quoted(stored["version"]),
                                  "; writing to this table needs a newer Varlake");
  }
  WriteOptions options{.key = stored["key"],
                       .order_by = stored["order_by"],
                       .partition_by = stored["partition_by"],
                       .documents = {.schema = stored["schema"]}};
  options.documents.key_order = stored["key_order"] == "utf16" ? KeyOrder::kUtf16 : KeyOrder::kUtf8;
  for (int i = 0; stored.contains("shredding." + std::to_string(i)); ++i) {
    options.documents.shredding.push_back(stored["shredding." + std::to_string(i)]);
  }
  return WithContext(Parse(options), path);
}

Status TableSpec::Save(const hudi::TableLocation& table) const {
  hudi::Properties stored = {
      {"version", std::string(kFormatVersion)},
      {"key", options.key},
      {"order_by", options.order_by},
      {"partition_by", options.partition_by},
      {"schema", options.documents.schema},
      {"key_order", options.documents.key_order == KeyOrder::kUtf16 ? "utf16" : "utf8"}};
  int index = 0;
  for (const std::string& entry : options.documents.shredding) {
    stored["shredding." + std::to_string(index++)] = entry;
  }
  ARROW_ASSIGN_OR_RAISE(const std::string text, hudi::FormatProperties(stored));
  // A creation that was cut short may have left one.
  ARROW_RETURN_NOT_OK(table.storage->Remove(AuxPath(table, kOptionsFile)));
  return table.storage->Publish(AuxPath(table, kOptionsFile), text);
}

Status TableSpec::CheckAgreement(const WriteOptions& given) const {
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
  return check(SameSchema(*this, other), "schema", options.documents.schema,
               given.documents.schema);
}

bool TableSpec::MakesSameRows(const TableSpec& other) const {
  return SamePaths(*this, other, &TableSpec::key) &&
         SamePaths(*this, other, &TableSpec::ordering) &&
         SamePaths(*this, other, &TableSpec::partition) && SameSchema(*this, other);
}

Result<Layouts> TableSpec::LayoutsFor(const std::vector<std::string>& shredding) const {
  std::vector<std::string> entries;
  if (std::ranges::none_of(shredding, IsForEveryVariant)) entries = options.documents.shredding;
  entries.insert(entries.end(), shredding.begin(), shredding.end());
  return ForcedLayouts(entries, *document_schema);
}

std::vector<std::string> TableSpec::NamesOf(const std::vector<size_t>& indices) const {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const size_t index : indices) names.push_back(columns[index].name);
  return names;
}

}  // namespace varlake
