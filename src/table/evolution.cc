#include "varlake/table/evolution.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/shredding/layout.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

using arrow::Type;
using FieldPtr = std::shared_ptr<arrow::Field>;

/// A type may become any of a higher rank. 0 for a type outside that chain.
int PromotionRank(Type::type id) {
  switch (id) {
    case Type::INT8:
    case Type::INT16:
    case Type::INT32:
      return 1;
    case Type::INT64:
      return 2;
    case Type::FLOAT:
      return 3;
    case Type::DOUBLE:
      return 4;
    case Type::STRING:
      return 5;
    default:
      return 0;
  }
}

bool IsSameOrWider(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == Type::DECIMAL128 && to.id() == Type::DECIMAL128) {
    const auto& narrow = static_cast<const arrow::DecimalType&>(from);
    const auto& wide = static_cast<const arrow::DecimalType&>(to);
    return wide.scale() == narrow.scale() && wide.precision() >= narrow.precision();
  }
  if (from.id() == Type::STRING && to.id() == Type::BINARY) return true;
  const int rank = PromotionRank(from.id());
  return rank != 0 ? PromotionRank(to.id()) >= rank : from.Equals(to);
}

Result<FieldPtr> Evolve(const FieldPtr& stored, const FieldPtr& wanted, const std::string& place);

Result<arrow::FieldVector> EvolveMembers(const arrow::FieldVector& stored,
                                         const arrow::FieldVector& wanted,
                                         const std::string& parent) {
  const auto place_of = [&](const FieldPtr& field) {
    return parent.empty() ? field->name() : MemberPlace(parent, field->name());
  };
  arrow::FieldVector members;
  for (const FieldPtr& old : stored) {
    const auto same = std::ranges::find(wanted, old->name(), &arrow::Field::name);
    if (same == wanted.end()) {
      return Status::Invalid("the schema lacks the table's column ", Quoted(place_of(old)),
                             "; a column cannot be dropped or renamed");
    }
    ARROW_ASSIGN_OR_RAISE(members.emplace_back(), Evolve(old, *same, place_of(old)));
  }
  for (const FieldPtr& field : wanted) {
    if (std::ranges::count(stored, field->name(), &arrow::Field::name) != 0) continue;
    if (std::ranges::any_of(members, [&](const FieldPtr& other) {
          return arrow::internal::AsciiEqualsCaseInsensitive(other->name(), field->name());
        })) {
      return Status::Invalid("the new column ", Quoted(place_of(field)),
                             " differs from another only by case");
    }
    members.push_back(field);
  }
  return members;
}

Result<FieldPtr> Evolve(const FieldPtr& stored, const FieldPtr& wanted, const std::string& place) {
  const arrow::DataType& from = *stored->type();
  const arrow::DataType& to = *wanted->type();
  if (IsVariant(*stored) || IsVariant(*wanted)) {
    if (IsVariant(*stored) && IsVariant(*wanted)) return stored;
  } else if (from.id() == Type::STRUCT && to.id() == Type::STRUCT) {
    ARROW_ASSIGN_OR_RAISE(const auto members, EvolveMembers(from.fields(), to.fields(), place));
    return stored->WithType(arrow::struct_(members));
  } else if (from.id() == Type::LIST && to.id() == Type::LIST) {
    ARROW_ASSIGN_OR_RAISE(auto element, Evolve(from.field(0), to.field(0), ElementPlace(place)));
    return stored->WithType(arrow::list(std::move(element)));
  } else if (from.id() == Type::MAP && to.id() == Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(to);
    ARROW_ASSIGN_OR_RAISE(auto value, Evolve(static_cast<const arrow::MapType&>(from).item_field(),
                                             map.item_field(), ElementPlace(place)));
    return stored->WithType(arrow::map(map.key_type(), std::move(value)));
  } else if (IsSameOrWider(from, to)) {
    return stored->WithType(wanted->type());
  }
  return Status::Invalid("the column ", Quoted(place), " is ", TypeToString(*stored),
                         " and cannot become ", TypeToString(*wanted),
                         "; a type can only widen, as from int to bigint, double or string");
}

}  // namespace

Result<std::shared_ptr<arrow::Schema>> AsTableTypes(const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const std::string avro, hudi::ArrowToAvroSchema(schema, "table"));
  return hudi::AvroToArrowSchema(avro);
}

Result<std::shared_ptr<arrow::Schema>> EvolveSchema(const arrow::Schema& stored,
                                                    const arrow::Schema& wanted) {
  ARROW_ASSIGN_OR_RAISE(auto fields, EvolveMembers(stored.fields(), wanted.fields(), ""));
  return arrow::schema(std::move(fields));
}

}  // namespace varlake
