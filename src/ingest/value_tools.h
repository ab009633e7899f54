#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/variant/builder.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/value.h"

// Small helpers for the decoders, whose Variants are known to be sound.

namespace varlake {

/// An object's field. Nothing if it is missing, or if `object` is no object.
inline std::optional<Variant> FieldOf(const Variant& object, std::string_view name) {
  if (object.value.type() != VariantType::kObject) return std::nullopt;
  const auto found = object.value.AsContainer().Find(object.metadata, name).ValueOr(std::nullopt);
  return found ? std::optional(Variant{object.metadata, *found}) : std::nullopt;
}

/// Variant null in place of nothing.
inline Variant FieldOrNull(const Variant& object, std::string_view name) {
  return FieldOf(object, name).value_or(Variant{});
}

inline bool IsNull(const Variant& variant) { return variant.value.type() == VariantType::kNull; }
inline bool IsObject(const Variant& variant) {
  return variant.value.type() == VariantType::kObject;
}
inline bool IsString(const Variant& variant) {
  return variant.value.type() == VariantType::kString;
}

/// Empty for what is no string.
inline std::string_view TextOf(const Variant& variant) {
  return IsString(variant) ? variant.value.AsBytes() : std::string_view();
}

/// An integer, or text that spells one.
std::optional<int64_t> IntegerOf(const Variant& variant);

/// For messages.
std::string QuotedJson(const Variant& variant);

inline void AddChanges(JsonChanges& total, const JsonChanges& more, int64_t times = 1) {
  total.rounded_numbers += more.rounded_numbers * times;
  total.dropped_fields += more.dropped_fields * times;
  total.lone_surrogates += more.lone_surrogates * times;
}

/// Calls `visit(name, value)` for each field of an object, until that fails.
template <typename Visit>
Status VisitFields(const Variant& object, Visit visit) {
  const VariantContainer fields = object.value.AsContainer();
  for (uint32_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view name, object.metadata.Key(fields.FieldId(i)));
    ARROW_ASSIGN_OR_RAISE(const VariantValue value, fields.At(i));
    ARROW_RETURN_NOT_OK(visit(name, Variant{object.metadata, value}));
  }
  return Status::OK();
}

/// Writes an object or array anew, with what `write(name, member)` writes for each member. An
/// element's name is empty.
template <typename Write>
Status RewriteMembers(VariantBuilder& builder, const Variant& container, Write write) {
  const VariantContainer members = container.value.AsContainer();
  const VariantBuilder::Container copy = builder.BeginContainer();
  for (uint32_t i = 0; i < members.size(); ++i) {
    std::string_view name;
    if (IsObject(container)) {
      ARROW_ASSIGN_OR_RAISE(name, container.metadata.Key(members.FieldId(i)));
      builder.AddField(copy, name);
    } else {
      builder.AddElement(copy);
    }
    ARROW_ASSIGN_OR_RAISE(const VariantValue member, members.At(i));
    ARROW_RETURN_NOT_OK(write(name, Variant{container.metadata, member}));
  }
  if (IsObject(container)) return builder.EndObject(copy);
  builder.EndArray(copy);
  return Status::OK();
}

/// What has been built. Valid until the builder's next change.
inline Result<Variant> Built(VariantBuilder& builder) {
  return Variant::Make(builder.metadata(), builder.value());
}

/// A parser of JSON as input may spell it.
class InputJsonParser : public JsonParser {
 public:
  explicit InputJsonParser(KeyOrder key_order)
      : JsonParser({.duplicate_keys = DuplicateKeys::kLastWins, .key_order = key_order}) {
    ReadAsInput();
  }

  /// For JSON within a string. What the parse changed is added to `changes` if it succeeds.
  Result<Variant> ParseNested(std::string_view json, JsonChanges& changes);
};

}  // namespace varlake
