#include "varlake/vortex/write/compressor.h"

#include <algorithm>

#include "varlake/util/bytes.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/common_row.h"
#include "varlake/vortex/write/patches.h"
#include "varlake/vortex/write/repetition.h"
#include "varlake/vortex/write/text.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

/// Whether naming the present rows takes less than a bit for every row.
bool IsRare(const Bitmap& present) {
  return present.count() != 0 && 16 * present.count() < present.size();
}

/// An absent row of a type that is not nullable lies under a NULL, and may hold anything.
Node WithNulls(Node node, const DType& type, const Bitmap& present) {
  if (present.all()) return node;
  DropPatchesOfAbsentRows(node, present);
  if (!type.nullable) return node;
  return WithValidity(std::move(node), CompressBits(present));
}

std::optional<Node> AsNarrowDecimals(Strings decimals, const Bitmap& present) {
  std::vector<uint64_t> integers(decimals.size());
  for (size_t row = 0; row < decimals.size(); ++row) {
    const std::string_view bytes = decimals[row];
    integers[row] = Load<uint64_t>(bytes.begin());
    for (size_t i = sizeof(uint64_t); i < bytes.size(); i += sizeof(uint64_t)) {
      if (Load<uint64_t>(&bytes[i]) != -(integers[row] >> 63)) return std::nullopt;
    }
  }
  Integers child = CompressSigned(Spread(integers, present));
  return Node(ArrayId::kDecimalParts, ProtoWriter().Varint(1, child.ptype()).Finish())
      .With(std::move(child.node));
}

/// An array of the storage type without NULLs, which has the leaf's values where `present` is set.
Node CompressValues(const Leaf& leaf, const Bitmap& present) {
  const DType& type = leaf.shape.type.storage();
  if (type.kind == Kind::kDecimal) {
    if (auto node = AsNarrowDecimals(leaf.strings, present)) return *std::move(node);
  }
  if (leaf.shape.holds_strings()) return CompressStrings(leaf.strings, present, type);
  std::vector<uint64_t> spread;
  const std::span<const uint64_t> values =
      present.all() ? leaf.numbers : spread = Spread(leaf.numbers, present);
  if (type.kind != Kind::kBool) return CompressNumbers({values, type.ptype});
  Bitmap bits;
  for (const uint64_t value : values) bits.Append(value != 0);
  return CompressBits(bits);
}

Node CompressStorage(const Leaf& leaf) {
  const Bitmap& present = leaf.present;
  const DType& type = leaf.shape.type;
  if (type.nullable && present.count() == 0) return ConstantNode(NullScalar());
  if (type.nullable && 2 * present.count() < present.size()) {
    Node values = CompressValues(leaf, Bitmap(present.count(), true));
    // Spread out, the absent rows would take as much as the others, or at least an offset.
    const auto rows = static_cast<double>(present.size());
    const auto count = static_cast<double>(present.count());
    const double row_bytes =
        std::min(values.Size() / count, leaf.shape.holds_strings() ? 3.0 : 8.0);
    if (IsRare(present) || count * IndexBytes(rows) < rows / 8 + (rows - count) * row_bytes) {
      return SparseNode(NullScalar(), present.Positions(), std::move(values));
    }
  }
  return WithNulls(CompressValues(leaf, present), type, present);
}

/// Days, seconds and the rest, for timestamps that are coarser than their unit.
std::optional<Node> AsDateTimeParts(const Leaf& leaf) {
  constexpr std::array<int64_t, 3> kTicksPerSecond = {1'000'000'000, 1'000'000, 1000};
  constexpr int64_t kSecondsPerDay = 86'400;
  const DType& type = leaf.shape.type;
  if (type.extension_id != "vortex.timestamp" || 2 * leaf.present.count() <= leaf.present.size())
    return std::nullopt;
  const auto unit = static_cast<uint8_t>(type.extension_metadata[0]);
  const auto is_coarse = [](uint64_t ticks) { return static_cast<int64_t>(ticks) % 1000 == 0; };
  if (unit >= kTicksPerSecond.size() || !std::ranges::all_of(leaf.numbers, is_coarse))
    return std::nullopt;

  std::vector<uint64_t> rest = Spread(leaf.numbers, leaf.present);
  std::vector<uint64_t> days(rest.size());
  std::vector<uint64_t> seconds(rest.size());
  for (size_t row = 0; row < rest.size(); ++row) {
    const auto [whole, part] = std::div(static_cast<int64_t>(rest[row]), kTicksPerSecond[unit]);
    days[row] = whole / kSecondsPerDay;
    seconds[row] = whole % kSecondsPerDay;
    rest[row] = part;
  }
  Node node(ArrayId::kDateTimeParts);
  ProtoWriter metadata;
  for (const auto* part : {&days, &seconds, &rest}) {
    Integers child = CompressSigned(*part);
    node.children.push_back(std::move(child.node));
    metadata.Varint(node.children.size(), child.ptype());
  }
  node.metadata = metadata.Finish();
  return WithNulls(std::move(node), type, leaf.present);
}

Node Compress(const Column& column, bool in_variant);

Node ListNode(const Column& column, bool in_variant) {
  const std::vector<uint64_t> offsets = SpreadOffsets(column.offsets(), column.present());
  const bool is_map = column.shape().type.kind == Kind::kMap;
  Integers starts = CompressOffsets(std::span(offsets).first(offsets.size() - (is_map ? 1 : 0)));
  ProtoWriter metadata;
  metadata.Varint(1, offsets.back()).Varint(2, starts.ptype());
  Node lists = Node(is_map ? ArrayId::kListView : ArrayId::kList)
                   .With(Compress(column.children()[0], in_variant))
                   .With(std::move(starts.node));
  if (is_map) {
    Integers sizes = CompressUnsigned(Lengths(offsets));
    metadata.Varint(3, sizes.ptype());
    lists.children.push_back(std::move(sizes.node));
  }
  lists.metadata = metadata.Finish();
  return is_map ? Node(ArrayId::kMap).With(std::move(lists)) : std::move(lists);
}

/// The members are metadata, value and perhaps typed_value.
std::string VariantMetadata(const Shape& variant) {
  ProtoWriter metadata;
  metadata.Varint(1, 1);
  if (variant.children.size() > 2) metadata.Bytes(2, DTypeToProto(variant.children[2].type));
  return metadata.Varint(3, variant.children[1].type.nullable).Finish();
}

/// With a child for each of the column's.
Node NestedNode(const Column& column, bool in_variant) {
  const Shape& shape = column.shape();
  const Kind kind = shape.type.kind;
  Node node(kind == Kind::kFixedSizeList ? ArrayId::kFixedSizeList : ArrayId::kStruct);
  if (kind == Kind::kVariant) node = Node(ArrayId::kVariant, VariantMetadata(shape));
  if (kind == Kind::kList || kind == Kind::kMap) {
    node = ListNode(column, in_variant);
  } else {
    for (const Column& child : column.children()) {
      node.children.push_back(Compress(child, in_variant || kind == Kind::kVariant));
    }
  }
  return WithNulls(std::move(node), shape.type, column.present());
}

/// `fill` in all rows but the `others`.
Node FilledNode(const Column& column, std::string_view fill, const Bitmap& others) {
  if (others.count() == 0) return ConstantNode(fill);
  return SparseNode(fill, others.Positions(), NestedNode(column.Select(others), false));
}

/// The Rust reader cannot spread out sparse maps, and makes the members of a sparse struct sparse.
bool HasMapOutsideLists(const Shape& shape) {
  return shape.type.kind == Kind::kMap || (shape.type.kind != Kind::kList &&
                                           std::ranges::any_of(shape.children, HasMapOutsideLists));
}

Node Compress(const Column& column, bool in_variant) {
  const Shape& shape = column.shape();
  const Bitmap& present = column.present();
  if (shape.type.kind == Kind::kNull) return Node(ArrayId::kNull);
  if (shape.holds_numbers() || shape.holds_strings()) {
    const Leaf rows = column.Slice(0, present.size());
    Node node = CompressLeaf(rows);
    // A Variant has no zone map, so this is all that a reader can skip it by.
    if (in_variant && node.id != ArrayId::kConstant) {
      node.statistics = Statistics(rows, /*with_bounds=*/shape.name == "typed_value").Stored();
    }
    return node;
  }
  // The Rust reader cannot spread out sparse Variants, and readers find the paths of a Variant only
  // through plain structs and lists.
  if (in_variant || shape.Has(Kind::kVariant)) return NestedNode(column, in_variant);
  const bool can_be_sparse = !HasMapOutsideLists(shape);
  if (can_be_sparse && shape.type.nullable && IsRare(present)) {
    return FilledNode(column, NullScalar(), present);
  }
  Node plain = NestedNode(column, false);
  const std::optional<CommonRow> common = FindCommonRow(column);
  if (common && (can_be_sparse || common->others.count() == 0)) {
    Node filled = FilledNode(column, common->scalar, common->others);
    if (filled.Size() < 0.9 * plain.Size()) return filled;
  }
  return plain;
}

}  // namespace

Node CompressLeaf(const Leaf& leaf) {
  Node node = CompressStorage(leaf);
  if (leaf.shape.type.kind != Kind::kExtension) return node;
  node = Node(ArrayId::kExtension).With(std::move(node));
  std::optional<Node> parts = AsDateTimeParts(leaf);
  return parts && parts->Size() < 0.9 * node.Size() ? *std::move(parts) : std::move(node);
}

Node CompressColumn(const Column& column) { return Compress(column, false); }

}  // namespace varlake::vortex
