#include "varlake/vortex/write/zone_map.h"

#include "varlake/util/byte_bounds.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/write/compressor.h"
#include "varlake/vortex/write/numbers.h"

namespace varlake::vortex {
namespace {

using Bound = Statistics::Bound;

bool HasShortenedBounds(const Shape& shape) {
  return shape.type.kind == DType::Kind::kUtf8 || shape.type.kind == DType::Kind::kBinary;
}

Node Bounds(const Shape& column, std::span<const Statistics> zones,
            std::optional<Bound> Statistics::* side) {
  Bitmap present;
  std::vector<uint64_t> numbers;
  StringList strings;
  for (const Statistics& zone : zones) {
    const std::optional<Bound>& bound = zone.*side;
    present.Append(bound && !bound->is_infinite);
    if (!bound || bound->is_infinite) continue;
    numbers.push_back(bound->number);
    strings.Add(bound->bytes);
  }
  const Shape shape{.type = column.type.WithNullable(true)};
  return CompressLeaf({shape, std::move(present), numbers, strings.view()});
}

/// A struct that is NULL without values, and that says where there are values but no bound.
Node ShortenedMaxima(Node bounds, std::span<const Statistics> zones) {
  Bitmap has_values;
  Bitmap is_unknown;
  for (const Statistics& zone : zones) {
    has_values.Append(zone.max.has_value());
    is_unknown.Append(zone.max && zone.max->is_infinite);
  }
  Node node = Node(ArrayId::kStruct).With(std::move(bounds)).With(CompressBits(is_unknown));
  return has_values.all() ? std::move(node)
                          : WithValidity(std::move(node), CompressBits(has_values));
}

Node Counts(std::span<const Statistics> zones, uint64_t Statistics::* count) {
  std::vector<uint64_t> counts;
  for (const Statistics& zone : zones) counts.push_back(zone.*count);
  return CompressNumbers({counts, PType::kU64});
}

}  // namespace

std::string ZoneMapMetadata(const Shape& shape) {
  ProtoWriter message;
  message.Varint(1, kZoneRows);
  const auto add = [&](std::string_view id, std::string_view options) {
    message.Bytes(2, ProtoWriter().Bytes(1, id).Bytes(2, options).Finish());
  };
  if (HasShortenedBounds(shape)) {
    const uint64_t limit = kLongestBound;
    add("vortex.bounded_max", BytesOf(limit));
    add("vortex.bounded_min", BytesOf(limit));
  } else {
    const std::string skip_nans = ProtoWriter().Varint(1, 1).Finish();
    add("vortex.max", skip_nans);
    add("vortex.min", skip_nans);
  }
  if (Statistics::HasNans(shape)) add("vortex.nan_count", "");
  add("vortex.null_count", "");
  constexpr char kVersion = 1;
  return kVersion + message.Finish();
}

Node ZoneTable(const Shape& shape, std::span<const Statistics> zones) {
  Node maxima = Bounds(shape, zones, &Statistics::max);
  if (HasShortenedBounds(shape)) maxima = ShortenedMaxima(std::move(maxima), zones);
  Node table =
      Node(ArrayId::kStruct).With(std::move(maxima)).With(Bounds(shape, zones, &Statistics::min));
  if (Statistics::HasNans(shape)) table.children.push_back(Counts(zones, &Statistics::nan_count));
  return std::move(table).With(Counts(zones, &Statistics::null_count));
}

}  // namespace varlake::vortex
