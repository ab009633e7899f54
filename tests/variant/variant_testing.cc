#include "variant/variant_testing.h"

#include <arrow/api.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <sstream>

#include "varlake/variant/arrow_type.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/number_format.h"
#include "varlake/variant/path.h"
#include "varlake/variant/schema_of.h"

namespace varlake::test {
namespace {

std::string ShowScalar(const arrow::Array& array, int64_t row) {
  const arrow::ArrayData& data = *array.data();
  ByteBuffer out;
  switch (array.type_id()) {
    case arrow::Type::BINARY:
      return ToHex(static_cast<const arrow::BinaryArray&>(array).GetView(row));
    case arrow::Type::FLOAT:
      FormatFloat(out, data.GetValues<float>(1)[row]);
      break;
    case arrow::Type::DOUBLE:
      FormatDouble(out, data.GetValues<double>(1)[row]);
      break;
    case arrow::Type::DECIMAL128:
      FormatDecimal(out,
                    {Load<Int128>(static_cast<const arrow::Decimal128Array&>(array).Value(row)),
                     static_cast<const arrow::DecimalType&>(*array.type()).scale()});
      break;
    case arrow::Type::DATE32:
      return FormatDate(data.GetValues<int32_t>(1)[row]);
    case arrow::Type::TIME64:
      FormatTime(out, data.GetValues<int64_t>(1)[row]);
      break;
    case arrow::Type::TIMESTAMP:
      FormatTimestamp(out, data.GetValues<int64_t>(1)[row]);
      break;
    default:
      return Unwrap(array.GetScalar(row))->ToString();
  }
  return std::string(out.view());
}

std::string ShowMember(const arrow::Field& field, const arrow::Array& array, int64_t row) {
  return array.IsNull(row) ? "null" : Show(field, array, row);
}

std::string ShowItems(const arrow::ListArray& list, int64_t row) {
  const auto* map = dynamic_cast<const arrow::MapArray*>(&list);
  std::vector<std::string> items;
  for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
    items.push_back(map ? ShowScalar(*map->keys(), i) + " -> " +
                              ShowMember(*map->map_type()->item_field(), *map->items(), i)
                        : ShowMember(*list.type()->field(0), *list.values(), i));
  }
  return fmt::format("{}{}{}", map ? '{' : '[', fmt::join(items, ", "), map ? '}' : ']');
}

Result<std::string> TryGet(const Encoded& encoded, std::string_view path, std::string_view type,
                           CastMode mode) {
  ARROW_ASSIGN_OR_RAISE(const auto field, ParseType(type));
  ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(field, mode, KeyOrder::kUtf16));
  ARROW_ASSIGN_OR_RAISE(const VariantPath steps, ParseJsonPath(path));
  ARROW_ASSIGN_OR_RAISE(const Variant variant, encoded.Open());
  ARROW_ASSIGN_OR_RAISE(const auto found, FindPath(variant.metadata, variant.value, steps));
  ARROW_RETURN_NOT_OK(found ? caster->Append(variant.metadata, *found) : caster->AppendNull());
  ARROW_ASSIGN_OR_RAISE(const auto array, caster->Finish());
  EXPECT_OK(array->ValidateFull());
  EXPECT_TRUE(array->type()->Equals(field->type(), /*check_metadata=*/true));
  return Show(*field, *array, 0);
}

std::string Members(const std::vector<std::string>& members, int width) {
  std::string offsets = LittleEndian(0, width);
  std::string payload;
  for (const std::string& member : members) {
    payload += member;
    offsets += LittleEndian(payload.size(), width);
  }
  return offsets + payload;
}

void Flatten(simdjson::dom::object object, const std::string& prefix, Recording& into) {
  for (const auto [key, value] : object) {
    const std::string name = prefix + std::string(key);
    if (value.is_object()) {
      Flatten(value.get_object(), name + ".", into);
    } else {
      into[name] = value.is_null() ? "NULL" : value.get_string().value();
    }
  }
}

}  // namespace

Encoded FromJson(std::string_view json, ParseJsonOptions options) {
  JsonParser parser(options);
  const Variant variant = Unwrap(parser.Parse(json));
  return {std::string(variant.value.bytes()), std::string(variant.metadata.bytes())};
}

Result<std::string> ToJson(const Encoded& encoded) {
  ARROW_ASSIGN_OR_RAISE(const Variant variant, encoded.Open());
  ByteBuffer out;
  ARROW_RETURN_NOT_OK(WriteJson(out, variant.metadata, variant.value));
  return std::string(out.view());
}

Result<std::string> SchemaOf(const Encoded& encoded) {
  ARROW_ASSIGN_OR_RAISE(const Variant variant, encoded.Open());
  return SchemaOfVariant(variant.metadata, variant.value);
}

std::string Get(const Encoded& encoded, std::string_view path, std::string_view type,
                CastMode mode) {
  const Result<std::string> result = TryGet(encoded, path, type, mode);
  return result.ok() ? *result : result.status().message();
}

std::string Show(const arrow::Field& field, const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return "NULL";
  if (const auto* list = dynamic_cast<const arrow::ListArray*>(&array))
    return ShowItems(*list, row);
  const auto* group = dynamic_cast<const arrow::StructArray*>(&array);
  if (group == nullptr) return ShowScalar(array, row);
  if (IsVariant(field)) {
    const auto bytes = [&](const std::string& name) {
      return static_cast<const arrow::BinaryArray&>(*group->GetFieldByName(name)).GetString(row);
    };
    return Unwrap(ToJson({bytes("value"), bytes("metadata")}));
  }
  std::vector<std::string> members(group->num_fields());
  for (int i = 0; i < group->num_fields(); ++i) {
    members[i] = ShowMember(*group->type()->field(i), *group->field(i), row);
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string LittleEndian(uint64_t value, int width) {
  return std::string(BytesOf(value).substr(0, width));
}

std::string Primitive(VariantType type, int64_t value, int width) {
  return LittleEndian(static_cast<int>(type) << 2, 1) + LittleEndian(value, width);
}

std::string Metadata(const std::vector<std::string>& keys, int width, bool sorted) {
  return LittleEndian(1 | int{sorted} << 4 | (width - 1) << 6, 1) +
         LittleEndian(keys.size(), width) + Members(keys, width);
}

std::string Array(const std::vector<std::string>& elements, Widths widths) {
  return LittleEndian(3 | (widths.offset - 1) << 2 | int{widths.large} << 4, 1) +
         LittleEndian(elements.size(), widths.large ? 4 : 1) + Members(elements, widths.offset);
}

std::string Object(const std::vector<uint32_t>& ids, const std::vector<std::string>& values,
                   Widths widths) {
  std::string bytes =
      LittleEndian(2 | (widths.offset - 1) << 2 | (widths.id - 1) << 4 | int{widths.large} << 6,
                   1) +
      LittleEndian(ids.size(), widths.large ? 4 : 1);
  for (const uint32_t id : ids) bytes += LittleEndian(id, widths.id);
  return bytes + Members(values, widths.offset);
}

std::vector<Recording> ReadRecordings(const std::filesystem::path& path) {
  std::vector<Recording> recordings;
  simdjson::dom::parser parser;
  std::istringstream lines(ReadWholeFile(path));
  for (std::string line; std::getline(lines, line);) {
    Flatten(parser.parse(line).get_object(), "", recordings.emplace_back());
  }
  return recordings;
}

}  // namespace varlake::test
