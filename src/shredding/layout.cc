#include "varlake/shredding/layout.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "varlake/shredding/unmarked_layout.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

/// Each level of a layout costs up to two definition levels, which are kept in bytes.
constexpr int kMaxLayoutDepth = 50;

Status CheckShreddable(const arrow::Field& layout, int depth) {
  if (IsVariant(layout)) return Status::OK();
  const arrow::DataType& type = *layout.type();
  if (depth > kMaxLayoutDepth) return Status::Invalid("nested deeper than ", kMaxLayoutDepth);
  // Spark, for one, cannot read a typed column of times.
  if (type.id() == arrow::Type::MAP || type.id() == arrow::Type::TIME64 ||
      type.id() == arrow::Type::NA || (type.id() == arrow::Type::STRUCT && type.fields().empty())) {
    return Status::Invalid("a Variant cannot be shredded as ", TypeToString(layout));
  }
  for (const auto& child : type.fields()) ARROW_RETURN_NOT_OK(CheckShreddable(*child, depth + 1));
  return Status::OK();
}

arrow::FieldVector ValueFields(const arrow::Field& layout);

std::shared_ptr<arrow::DataType> TypedValueType(const arrow::DataType& type) {
  if (type.id() == arrow::Type::LIST) {
    return arrow::list(arrow::field("element", arrow::struct_(ValueFields(*type.field(0))), false));
  }
  if (type.id() != arrow::Type::STRUCT) return type.GetSharedPtr();
  arrow::FieldVector fields;
  for (const auto& field : type.fields()) {
    fields.push_back(arrow::field(field->name(), arrow::struct_(ValueFields(*field)), false));
  }
  return arrow::struct_(fields);
}

arrow::FieldVector ValueFields(const arrow::Field& layout) {
  arrow::FieldVector fields = {arrow::field("value", arrow::binary())};
  if (!IsVariant(layout))
    fields.push_back(arrow::field("typed_value", TypedValueType(*layout.type())));
  return fields;
}

void CollectPlaces(const arrow::Field& field, const std::string& place,
                   std::vector<std::string>& places) {
  const arrow::DataType& type = *field.type();
  if (IsVariant(field)) {
    places.push_back(place);
  } else if (type.id() == arrow::Type::STRUCT) {
    for (const auto& member : type.fields()) {
      CollectPlaces(*member, MemberPlace(place, member->name()), places);
    }
  } else if (type.id() == arrow::Type::MAP) {
    CollectPlaces(*static_cast<const arrow::MapType&>(type).item_field(), ElementPlace(place),
                  places);
  } else if (type.id() == arrow::Type::LIST) {
    CollectPlaces(*type.field(0), ElementPlace(place), places);
  }
}

std::string_view Trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

struct Rule {
  std::optional<std::string> place;
  Layout layout;  ///< Null for `auto`.
};

Result<Rule> ParseRule(std::string_view entry, const std::vector<std::string>& places) {
  Rule rule;
  if (!IsForEveryVariant(entry)) {
    const size_t equals = entry.find('=');
    rule.place = Trim(entry.substr(0, equals));
    entry.remove_prefix(equals + 1);
    if (std::ranges::find(places, *rule.place) == places.end()) {
      return Status::Invalid(Quoted(*rule.place), " is not a Variant; the Variants are: ",
                             fmt::to_string(fmt::join(places, ", ")));
    }
  }
  if (Trim(entry) != "auto") {
    ARROW_ASSIGN_OR_RAISE(rule.layout, ParseLayout(entry));
  }
  return rule;
}

}  // namespace

Layout UnshreddedLayout() { return VariantField(""); }

Result<Layout> ParseLayout(std::string_view text) {
  if (Trim(text) == "off") return UnshreddedLayout();
  if (Trim(text) == kUnmarked) return UnmarkedLayout();
  Result<Layout> layout = ParseType(text);
  if (!layout.ok()) {
    ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector fields, ParseColumns(text));
    layout = arrow::field("", arrow::struct_(fields));
  }
  ARROW_RETURN_NOT_OK(CheckShreddable(**layout, 0));
  return layout;
}

std::shared_ptr<arrow::DataType> StorageType(const Layout& layout,
                                             std::shared_ptr<arrow::DataType> metadata_type) {
  arrow::FieldVector fields = ValueFields(*layout);
  if (IsVariant(*layout)) fields[0] = fields[0]->WithNullable(false);
  fields.insert(fields.begin(), arrow::field("metadata", std::move(metadata_type), false));
  return arrow::struct_(fields);
}

std::vector<std::string> VariantPlaces(const arrow::Schema& schema) {
  std::vector<std::string> places;
  for (const auto& field : schema.fields()) CollectPlaces(*field, field->name(), places);
  return places;
}

std::string MemberPlace(const std::string& parent, const std::string& name) {
  return parent + "." + name;
}

std::string ElementPlace(const std::string& parent) { return parent + "[]"; }

bool IsForEveryVariant(std::string_view entry) {
  // In a layout, an equals sign can stand only inside backticks.
  return entry.find('=') >= entry.find('`');
}

Result<Layouts> ForcedLayouts(const std::vector<std::string>& entries,
                              const arrow::Schema& schema) {
  const std::vector<std::string> places = VariantPlaces(schema);
  std::vector<Rule> rules;
  for (const std::string& entry : entries) {
    ARROW_ASSIGN_OR_RAISE(
        rules.emplace_back(),
        AsUsageError(WithContext(ParseRule(entry, places), "shredding ", Quoted(entry))));
  }
  std::ranges::stable_partition(rules, [](const Rule& rule) { return !rule.place; });

  Layouts layouts;
  for (const std::string& place : places) {
    Layout layout;
    for (const Rule& rule : rules) {
      if (rule.place.value_or(place) == place) layout = rule.layout;
    }
    if (layout != nullptr) layouts[place] = layout;
  }
  return layouts;
}

}  // namespace varlake
