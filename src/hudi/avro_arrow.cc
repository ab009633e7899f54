#include "varlake/hudi/avro_arrow.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "varlake/hudi/avro_schema.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::hudi {
namespace {

using Kind = AvroType::Kind;
using ArrowType = std::shared_ptr<arrow::DataType>;

enum class VariantStorage : uint8_t { kUnshredded, kAsDeclared };

/// An Avro type that needs no parameter, with its Arrow type.
struct Scalar {
  Kind kind;
  std::string_view name;
  std::string_view logical_type;
  ArrowType arrow;
};

// Logical types come first, so that an unknown one falls back on its plain type, as Avro asks.
const std::vector<Scalar>& Scalars() {
  using Unit = arrow::TimeUnit;
  static const std::vector<Scalar> scalars = {
      {Kind::kInt, "int", "date", arrow::date32()},
      {Kind::kInt, "int", "time-millis", arrow::time32(Unit::MILLI)},
      {Kind::kLong, "long", "time-micros", arrow::time64(Unit::MICRO)},
      {Kind::kLong, "long", "timestamp-millis", arrow::timestamp(Unit::MILLI, "UTC")},
      {Kind::kLong, "long", "timestamp-micros", arrow::timestamp(Unit::MICRO, "UTC")},
      {Kind::kLong, "long", "timestamp-nanos", arrow::timestamp(Unit::NANO, "UTC")},
      {Kind::kLong, "long", "local-timestamp-millis", arrow::timestamp(Unit::MILLI)},
      {Kind::kLong, "long", "local-timestamp-micros", arrow::timestamp(Unit::MICRO)},
      {Kind::kLong, "long", "local-timestamp-nanos", arrow::timestamp(Unit::NANO)},
      {Kind::kNull, "null", "", arrow::null()},
      {Kind::kBoolean, "boolean", "", arrow::boolean()},
      {Kind::kInt, "int", "", arrow::int32()},
      {Kind::kLong, "long", "", arrow::int64()},
      {Kind::kFloat, "float", "", arrow::float32()},
      {Kind::kDouble, "double", "", arrow::float64()},
      {Kind::kBytes, "bytes", "", arrow::binary()},
      {Kind::kString, "string", "", arrow::utf8()},
  };
  return scalars;
}

bool IsNameCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

Result<std::shared_ptr<arrow::Field>> ToField(const std::string& name, const AvroType& declared,
                                              VariantStorage storage);

Result<arrow::FieldVector> ToFields(const AvroType& record, VariantStorage storage) {
  if (record.kind != Kind::kRecord) return Status::Invalid("the Avro schema is not a record");
  arrow::FieldVector fields;
  for (size_t i = 0; i < record.names.size(); ++i) {
    const std::string& name = record.names[i];
    ARROW_ASSIGN_OR_RAISE(
        fields.emplace_back(),
        WithContext(ToField(name, *record.children[i], storage), "field ", Quoted(name)));
  }
  return fields;
}

Result<ArrowType> ToDecimal(const AvroType& type) {
  if (type.precision < 1 || type.precision > arrow::Decimal128Type::kMaxPrecision ||
      type.scale < 0 || type.scale > type.precision) {
    return Status::NotImplemented("decimal(", type.precision, ", ", type.scale,
                                  ") is not supported");
  }
  return arrow::decimal128(type.precision, type.scale);
}

Result<ArrowType> ToType(const AvroType& type, VariantStorage storage) {
  if (type.logical_type == "decimal" && (type.kind == Kind::kBytes || type.kind == Kind::kFixed)) {
    return ToDecimal(type);
  }
  for (const Scalar& scalar : Scalars()) {
    if (scalar.kind != type.kind) continue;
    if (scalar.logical_type.empty() || scalar.logical_type == type.logical_type)
      return scalar.arrow;
  }
  if (type.kind == Kind::kEnum) return arrow::utf8();
  if (type.kind == Kind::kFixed) return arrow::fixed_size_binary(type.fixed_size);
  if (type.kind == Kind::kRecord) {
    ARROW_ASSIGN_OR_RAISE(const auto fields, ToFields(type, storage));
    return arrow::struct_(fields);
  }
  const bool is_array = type.kind == Kind::kArray;
  ARROW_ASSIGN_OR_RAISE(auto item,
                        ToField(is_array ? "element" : "value", *type.children[0], storage));
  return is_array ? arrow::list(std::move(item)) : arrow::map(arrow::utf8(), std::move(item));
}

Result<std::shared_ptr<arrow::Field>> ToField(const std::string& name, const AvroType& declared,
                                              VariantStorage storage) {
  const AvroType* type = declared.ValueType();
  if (type == nullptr) return Status::NotImplemented("a union of several types is not supported");
  const bool nullable = type->kind == Kind::kNull || declared.NullBranch() >= 0;
  ARROW_ASSIGN_OR_RAISE(auto arrow_type, ToType(*type, storage));
  if (type->kind != Kind::kRecord || type->logical_type != "variant") {
    return arrow::field(name, std::move(arrow_type), nullable);
  }
  if (storage == VariantStorage::kUnshredded) arrow_type = UnshreddedType();
  return VariantField(name, std::move(arrow_type))->WithNullable(nullable);
}

/// The type that Avro has for the same values.
ArrowType Widened(const ArrowType& type) {
  const arrow::Type::type id = type->id();
  if (arrow::is_integer(id) && type->bit_width() < 32) return arrow::int32();
  if (id == arrow::Type::UINT32) return arrow::int64();
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) return arrow::utf8();
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW) return arrow::binary();
  if (id == arrow::Type::DICTIONARY) {
    return Widened(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  if (id == arrow::Type::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(*type);
    if (!timestamp.timezone().empty()) return arrow::timestamp(timestamp.unit(), "UTC");
  }
  return type;
}

/// Where a named type stands. Its path is its full name, which is therefore unique.
struct Place {
  std::string space;
  std::string name;

  Place Inside(std::string child) const { return {space + "." + name, std::move(child)}; }

  std::string Define(std::string_view kind, std::string_view attributes) const {
    return fmt::format(R"({{"type":"{}","name":"{}","namespace":"{}",{}}})", kind, name, space,
                       attributes);
  }
};

Result<std::string> FieldJson(const arrow::Field& field, const Place& place);

Result<std::string> RecordJson(const arrow::FieldVector& fields, const Place& place) {
  std::vector<std::string> entries;
  std::set<std::string_view> seen;
  for (const auto& field : fields) {
    const std::string& name = field->name();
    if (!IsLegalAvroName(name)) {
      return Status::Invalid(Quoted(name), " cannot name a Hudi column or field: use ASCII ",
                             "letters, digits and '_', and do not start with a digit");
    }
    if (!seen.insert(name).second) return Status::Invalid("two fields are named ", Quoted(name));
    ARROW_ASSIGN_OR_RAISE(const std::string type, WithContext(FieldJson(*field, place.Inside(name)),
                                                              "field ", Quoted(name)));
    entries.push_back(fmt::format(R"({{"name":"{}","type":{}{}}})", name, type,
                                  field->nullable() ? R"(,"default":null)" : ""));
  }
  return place.Define("record", fmt::format(R"("fields":[{}])", fmt::join(entries, ",")));
}

Result<std::string> TypeJson(const arrow::DataType& type, const Place& place) {
  for (const Scalar& scalar : Scalars()) {
    if (!scalar.arrow->Equals(type)) continue;
    if (scalar.logical_type.empty()) return fmt::format(R"("{}")", scalar.name);
    return fmt::format(R"({{"type":"{}","logicalType":"{}"}})", scalar.name, scalar.logical_type);
  }
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::STRUCT) return RecordJson(type.fields(), place);
  if (id == arrow::Type::FIXED_SIZE_BINARY && type.byte_width() > 0) {
    return place.Inside("fixed").Define("fixed", fmt::format(R"("size":{})", type.byte_width()));
  }
  if (arrow::is_decimal(id) && id != arrow::Type::DECIMAL256) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    if (decimal.scale() >= 0 && decimal.scale() <= decimal.precision()) {
      return place.Inside("fixed").Define(
          "fixed", fmt::format(R"("size":{},"logicalType":"decimal","precision":{},"scale":{})",
                               arrow::DecimalType::DecimalSize(decimal.precision()),
                               decimal.precision(), decimal.scale()));
    }
  }
  if (id == arrow::Type::LIST || id == arrow::Type::LARGE_LIST) {
    ARROW_ASSIGN_OR_RAISE(const std::string items, FieldJson(*type.field(0), place));
    return fmt::format(R"({{"type":"array","items":{}}})", items);
  }
  if (id == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(type);
    if (Widened(map.key_type())->id() != arrow::Type::STRING) {
      return Status::NotImplemented("the keys of a map in a Hudi table must be strings");
    }
    ARROW_ASSIGN_OR_RAISE(const std::string values, FieldJson(*map.item_field(), place));
    return fmt::format(R"({{"type":"map","values":{}}})", values);
  }
  return Status::NotImplemented("a Hudi table cannot hold the type ", type.ToString());
}

std::string VariantJson(const Place& place) {
  return place.Inside("variant").Define(
      "record", R"("fields":[{"name":"metadata","type":"bytes"},)"
                R"({"name":"value","type":"bytes"}],"logicalType":"variant")");
}

Result<std::string> FieldJson(const arrow::Field& field, const Place& place) {
  const ArrowType type = Widened(field.type());
  ARROW_ASSIGN_OR_RAISE(std::string json,
                        IsVariant(field) ? VariantJson(place) : TypeJson(*type, place));
  if (!field.nullable() || type->id() == arrow::Type::NA) return json;
  return fmt::format(R"(["null",{}])", json);
}

/// The place just inside the `[` of the outermost record's fields.
size_t StartOfFields(std::string_view json) {
  int depth = 0;
  std::string_view last_text;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      const size_t start = ++i;
      while (i < json.size() && json[i] != '"') i += json[i] == '\\' ? 2 : 1;
      last_text = json.substr(start, i - start);
    } else if (json[i] == '[' || json[i] == '{') {
      if (depth++ == 1 && last_text == "fields") return i + 1;
    } else if (json[i] == ']' || json[i] == '}') {
      --depth;
    }
  }
  return std::string_view::npos;
}

}  // namespace

bool IsLegalAvroName(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         std::ranges::all_of(name, IsNameCharacter);
}

Result<std::shared_ptr<arrow::Schema>> AvroToArrowSchema(std::string_view avro_json) {
  ARROW_ASSIGN_OR_RAISE(const auto record, ParseAvroSchema(avro_json));
  ARROW_ASSIGN_OR_RAISE(auto fields, ToFields(*record, VariantStorage::kUnshredded));
  return arrow::schema(std::move(fields));
}

Result<std::shared_ptr<arrow::Schema>> AvroToArrowStorage(const AvroType& record) {
  ARROW_ASSIGN_OR_RAISE(auto fields, ToFields(record, VariantStorage::kAsDeclared));
  return arrow::schema(std::move(fields));
}

Result<std::string> ArrowToAvroSchema(const arrow::Schema& schema, std::string_view table_name) {
  std::string name(table_name);
  std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
  if (!IsLegalAvroName(name)) name.insert(0, "_");
  return RecordJson(schema.fields(), {"hoodie." + name, name + "_record"});
}

Result<std::string> WithMetaFields(std::string_view avro_json) {
  const size_t start = StartOfFields(avro_json);
  if (start == std::string_view::npos) return Status::Invalid("the Avro schema is not a record");
  std::string json(avro_json.substr(0, start));
  for (const std::string_view name : kMetaColumns) {
    json += fmt::format(R"({{"name":"{}","type":["null","string"],"default":null}},)", name);
  }
  return json.append(avro_json.substr(start));
}

}  // namespace varlake::hudi
