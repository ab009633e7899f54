#include "varlake/vortex/layouts/zone_table.h"

#include <arrow/array.h>

#include <cmath>

#include "varlake/expr/atom.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;
using ArrayPtr = LazyArray::ArrayPtr;

void Add(DType& table, const char* name, DType column) {
  table.names.emplace_back(name);
  table.children.push_back(std::move(column));
}

DType Count() { return DType::Primitive(PType::kU64, true); }

/// A statistic that does not apply to a type has no column.
bool HasNans(const DType& type) {
  return type.storage().kind == Kind::kPrimitive && !IsInteger(type.storage().ptype);
}

bool HasSum(const DType& type) {
  const Kind kind = type.storage().kind;
  return kind == Kind::kBool || kind == Kind::kPrimitive || kind == Kind::kDecimal;
}

/// The zone among `zones` whose bound lies furthest in one direction, if all have a bound.
std::shared_ptr<arrow::Scalar> Furthest(const std::optional<Cells>& bounds,
                                        std::span<const int64_t> zones, expr::Order direction) {
  if (!bounds || zones.empty()) return nullptr;
  int64_t best_zone = -1;
  expr::Atom best;
  for (const int64_t zone : zones) {
    const expr::Atom atom = expr::AtomAt(*bounds, zone).ValueOr(expr::Atom{});
    if (expr::Compare(atom, atom) != expr::Order::kEqual || std::isnan(atom.real)) return nullptr;
    if (best_zone >= 0 && expr::Compare(atom, best) != direction) continue;
    best_zone = zone;
    best = atom;
  }
  return bounds->array()->GetScalar(best_zone).ValueOr(nullptr);
}

/// From struct<bound, unknown>, where a bound that is unknown is NULL as well.
Result<ArrayPtr> UpperBounds(const ArrayPtr& pairs) {
  return static_cast<const arrow::StructArray&>(*pairs).GetFlattenedField(0);
}

}  // namespace

std::optional<ZoneColumns> ZoneColumns::OfAggregates(std::string_view metadata,
                                                     const DType& column) {
  if (!metadata.starts_with('\1')) return std::nullopt;
  const auto message = ProtoMessage::Parse(metadata.substr(1));
  if (!message.ok() || message->Varint(1) > UINT32_MAX) return std::nullopt;
  ZoneColumns columns{.zone_length = static_cast<int64_t>(message->Varint(1))};
  const DType bound = column.WithNullable(true);
  for (const std::string_view aggregate : message->RepeatedBytes(2)) {
    const auto spec = ProtoMessage::Parse(aggregate);
    const std::string_view id = spec.ok() ? spec->Bytes(1) : "";
    if (id == "vortex.min" || id == "vortex.bounded_min") {
      Add(columns.type, "min", bound);
    } else if (id == "vortex.max") {
      Add(columns.type, "max", bound);
    } else if (id == "vortex.bounded_max") {
      DType pair = DType::Of(Kind::kStruct, true);
      Add(pair, "bound", bound);
      Add(pair, "unknown", DType::Of(Kind::kBool));
      Add(columns.type, "bounded_max", std::move(pair));
    } else if (id == "vortex.null_count") {
      Add(columns.type, "null_count", Count());
    } else if (id == "vortex.nan_count" || id == "vortex.sum") {
      if (id == "vortex.sum" ? HasSum(column) : HasNans(column))
        Add(columns.type, "unused", Count());
    } else {
      return std::nullopt;
    }
  }
  return columns;
}

std::optional<ZoneColumns> ZoneColumns::OfLegacyBits(std::string_view metadata,
                                                     const DType& column) {
  enum Bit : uint8_t { kMax = 3, kMin, kSum, kNullCount, kSize, kNanCount, kBits };
  if (metadata.size() < sizeof(uint32_t)) return std::nullopt;
  ZoneColumns columns{.zone_length = Load<uint32_t>(metadata.data())};
  metadata.remove_prefix(sizeof(uint32_t));
  for (size_t bit = 0; bit < 8 * metadata.size(); ++bit) {
    if ((metadata[bit / 8] >> bit % 8 & 1) == 0) continue;
    if (bit >= kBits) return std::nullopt;
    if (bit == kMax || bit == kMin) {
      Add(columns.type, bit == kMax ? "max" : "min", column.WithNullable(true));
      Add(columns.type, "unused", DType::Of(Kind::kBool));
    } else if ((bit != kSum || HasSum(column)) && (bit != kNanCount || HasNans(column))) {
      Add(columns.type, bit == kNullCount ? "null_count" : "unused", Count());
    }
  }
  return columns;
}

Result<ZoneTable> ZoneTable::Read(const Layout& table, int64_t zone_length, int64_t column_rows) {
  // A constant could claim any number of them.
  constexpr int64_t kMostZones = 1 << 22;
  if (table.num_rows() > kMostZones) return Status::CapacityError("too many zones");
  Wanted wanted;
  for (const std::string& name : table.dtype().names) {
    if (name != "unused") wanted.Add(table.dtype(), {&name, 1}, {});
  }
  std::vector<Pin> pins;
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr encoded,
                        table.Read({.request = {.wanted = &wanted}}, {0, table.num_rows()}, pins));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, encoded->Flatten());
  const auto& columns = static_cast<const arrow::StructArray&>(*flat);

  ZoneTable zones;
  zones.zone_length_ = zone_length;
  zones.column_rows_ = column_rows;
  zones.null_counts_ =
      std::static_pointer_cast<arrow::UInt64Array>(columns.GetFieldByName("null_count"));
  ArrayPtr max = columns.GetFieldByName("max");
  if (const ArrayPtr pairs = columns.GetFieldByName("bounded_max")) {
    ARROW_ASSIGN_OR_RAISE(max, UpperBounds(pairs));
  }
  if (max != nullptr) {
    ARROW_ASSIGN_OR_RAISE(zones.max_, Cells::Make(arrow::Field("", max->type()), max));
  }
  if (const ArrayPtr min = columns.GetFieldByName("min")) {
    ARROW_ASSIGN_OR_RAISE(zones.min_, Cells::Make(arrow::Field("", min->type()), min));
  }
  return zones;
}

ValueRange ZoneTable::RangeOf(RowRange rows) const {
  ValueRange range{.none_null = true};
  std::vector<int64_t> with_values;
  for (int64_t zone = rows.offset / zone_length_; zone * zone_length_ < rows.end(); ++zone) {
    const bool is_counted = null_counts_ != nullptr && null_counts_->IsValid(zone);
    const uint64_t size = std::min(zone_length_, column_rows_ - zone * zone_length_);
    range.none_null &= is_counted && null_counts_->Value(zone) == 0;
    if (!is_counted || null_counts_->Value(zone) != size) with_values.push_back(zone);
  }
  range.all_null = with_values.empty();
  range.min = Furthest(min_, with_values, expr::Order::kLess);
  range.max = Furthest(max_, with_values, expr::Order::kGreater);
  return range;
}

}  // namespace varlake::vortex
