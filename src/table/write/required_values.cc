#include "varlake/table/write/required_values.h"

#include <arrow/type.h>

#include <algorithm>
#include <optional>

#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

const arrow::Field& ItemOf(const arrow::DataType& type) {
  return *(type.id() == arrow::Type::MAP ? type.field(0)->type()->field(1) : type.field(0));
}

/// The place of the first required part that is NULL, such as `.a[].b`.
using Gap = std::optional<std::string>;

Result<Gap> FindGap(const arrow::Field& field, const VariantMetadata& metadata,
                    std::optional<VariantValue> value) {
  if (!value || (value->type() == VariantType::kNull && !IsVariant(field))) {
    return field.nullable() ? Gap() : Gap("");
  }
  const arrow::DataType& type = *field.type();
  if (IsVariant(field) || type.num_fields() == 0 || !IsContainer(value->type())) return Gap();
  const VariantContainer parts = value->AsContainer();
  if (type.id() == arrow::Type::STRUCT) {
    for (const auto& member : type.fields()) {
      ARROW_ASSIGN_OR_RAISE(const auto part, parts.Find(metadata, member->name()));
      ARROW_ASSIGN_OR_RAISE(const Gap gap, FindGap(*member, metadata, part));
      if (gap) return Gap("." + member->name() + *gap);
    }
    return Gap();
  }
  for (uint32_t i = 0; i < parts.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const VariantValue part, parts.At(i));
    ARROW_ASSIGN_OR_RAISE(const Gap gap, FindGap(ItemOf(type), metadata, part));
    if (gap) return Gap("[]" + *gap);
  }
  return Gap();
}

}  // namespace

bool HasRequiredParts(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (IsVariant(field) || type.num_fields() == 0) return false;
  const auto is_or_has = [](const arrow::Field& part) {
    return !part.nullable() || HasRequiredParts(part);
  };
  if (type.id() != arrow::Type::STRUCT) return is_or_has(ItemOf(type));
  return std::ranges::any_of(type.fields(), [&](const auto& member) { return is_or_has(*member); });
}

Status CheckRequiredParts(const arrow::Field& field, const VariantMetadata& metadata,
                          VariantValue value) {
  ARROW_ASSIGN_OR_RAISE(const Gap gap, FindGap(field, metadata, value));
  if (!gap) return Status::OK();
  return Status::Invalid("the table requires a value at $", *gap, ", which is null or missing");
}

}  // namespace varlake
