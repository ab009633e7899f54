#include "varlake/ingest/value_tools.h"

#include "varlake/variant/json_writer.h"
#include "varlake/variant/number_parse.h"

namespace varlake {

std::optional<int64_t> IntegerOf(const Variant& variant) {
  if (IsInteger(variant.value.type())) return variant.value.AsInt();
  // Tools that hold numbers as doubles write 5 as 5.0.
  if (IsDecimal(variant.value.type())) {
    const Decimal number = WithoutTrailingZeros(variant.value.AsDecimal());
    if (number.scale != 0 || number.unscaled != static_cast<int64_t>(number.unscaled)) return {};
    return static_cast<int64_t>(number.unscaled);
  }
  return ParseInteger(TextOf(variant));
}

std::string QuotedJson(const Variant& variant) {
  ByteBuffer json;
  return WriteJson(json, variant.metadata, variant.value).ok() ? Quoted(json.view()) : "a value";
}

Result<Variant> InputJsonParser::ParseNested(std::string_view json, JsonChanges& changes) {
  const JsonChanges before = this->changes();
  ARROW_ASSIGN_OR_RAISE(const Variant parsed, Parse(json));
  AddChanges(changes, this->changes());
  AddChanges(changes, before, -1);
  return parsed;
}

}  // namespace varlake
