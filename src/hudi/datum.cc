#include "varlake/hudi/datum.h"

#include <simdjson.h>

namespace varlake::hudi {
namespace {

// The parser has bounded the depth.
Datum FromJson(simdjson::dom::element json) {
  using Type = simdjson::dom::element_type;
  switch (json.type()) {
    case Type::ARRAY: {
      const simdjson::dom::array array = json.get_array().value_unsafe();
      Datum::Items items;
      for (const auto item : array) items.push_back(FromJson(item));
      return items;
    }
    case Type::OBJECT: {
      const simdjson::dom::object object = json.get_object().value_unsafe();
      Datum::Members members;
      for (const auto member : object) members.emplace_back(member.key, FromJson(member.value));
      return members;
    }
    case Type::STRING:
      return std::string(json.get_string().value_unsafe());
    case Type::BOOL:
      return json.get_bool().value_unsafe();
    case Type::INT64:
      return json.get_int64().value_unsafe();
    case Type::UINT64:
    case Type::DOUBLE:
      return json.get_double().value_unsafe();
    default:
      return {};
  }
}

}  // namespace

const Datum& Datum::operator[](std::string_view name) const {
  for (const auto& [key, value] : members()) {
    if (key == name) return value;
  }
  static const Datum kNull;
  return kNull;
}

Result<Datum> ParseJson(std::string_view text) {
  const simdjson::padded_string padded(text);
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(padded).get(root); error != simdjson::SUCCESS) {
    return Status::Invalid("malformed JSON: ", simdjson::error_message(error));
  }
  return FromJson(root);
}

}  // namespace varlake::hudi
