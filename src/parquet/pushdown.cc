#include "varlake/parquet/pushdown.h"

#include <arrow/scalar.h>
#include <arrow/type.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "varlake/parquet/leaf_picker.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

/// Nothing where the count is absent, or cannot be believed.
std::optional<int64_t> NullCount(const SchemaNode& leaf,
                                 const parquet::ColumnChunkMetaData& chunk) {
  const auto statistics = chunk.is_stats_set() ? chunk.encoded_statistics() : nullptr;
  if (statistics == nullptr || !statistics->has_null_count || leaf.miscounts_nulls)
    return std::nullopt;
  const bool has_a_value = statistics->has_min || statistics->has_max;
  if (statistics->null_count > chunk.num_values() - (has_a_value ? 1 : 0)) return std::nullopt;
  return statistics->null_count;
}

/// Whether a node's `value` is known to hold nothing, or is not there.
bool HasNoResidual(const SchemaNode& node, const parquet::RowGroupMetaData& row_group) {
  const SchemaNode* value = node.Member("value");
  if (value == nullptr) return true;
  if (value->leaf < 0) return false;
  const auto chunk = row_group.ColumnChunk(value->leaf);
  return NullCount(*value, *chunk) == chunk->num_values();
}

/// How far a use's column and struct members are stored.
struct ColumnMatch {
  const SchemaNode* column;
  bool whole;
};

ColumnMatch MatchColumn(const SchemaNode& root, const ColumnUse& use) {
  const SchemaNode* column = &root;
  for (const std::string& name : use.column) {
    const SchemaNode* member = column->Member(name);
    if (member == nullptr) return {column, false};
    column = member;
  }
  return {column, true};
}

/// The node at which a path ends, or leaves the shredded part of a Variant.
struct PathMatch {
  const SchemaNode* node;
  bool whole = true;
  size_t steps = 0;
  std::vector<uint32_t> indices;
  bool has_optional_group = false;
};

PathMatch MatchPath(const SchemaNode& variant, const VariantPath& path) {
  PathMatch match{.node = &variant};
  for (const PathStep& step : path) {
    const SchemaNode* next = match.node->Member("typed_value");
    const auto* name = std::get_if<std::string>(&step);
    if (next != nullptr) next = name != nullptr ? next->Member(*name) : next->Element();
    match.whole = next != nullptr;
    if (!match.whole) break;
    match.node = next;
    ++match.steps;
    if (name == nullptr) match.indices.push_back(std::get<uint32_t>(step));
    match.has_optional_group |= next->field->nullable();
  }
  return match;
}

class LeafSelector {
 public:
  explicit LeafSelector(const parquet::RowGroupMetaData& row_group) : row_group_(row_group) {}

  void AddUse(const SchemaNode& root, const ColumnUse& use) {
    const auto [column, whole] = MatchColumn(root, use);
    if (!whole) {
      if (column->leaf >= 0) AddAll(*column);  // Not the struct it should be: an error follows.
    } else if (use.path.empty() || column->Member("metadata") == nullptr) {
      AddAll(*column);
    } else if (!AddPathToFollow(*column, use)) {
      AddPath(*column, use.path);
    }
  }

  LeafSelection selection;

 private:
  void AddAll(const SchemaNode& column) {
    if (IsVariant(*column.field)) {
      AddMetadata(column);
      AddNode(column);
      return;
    }
    if (column.leaf >= 0) selection.leaves.insert(column.leaf);
    for (const SchemaNode& child : column.children) AddAll(child);
  }

  /// All of a value and typed_value pair that can hold something.
  void AddNode(const SchemaNode& node) {
    const SchemaNode* typed = node.Member("typed_value");
    for (const SchemaNode& child : node.children) {
      if (&child == typed && typed->leaf < 0) {
        for (const SchemaNode& member : typed->children) AddNode(member);
      } else if (typed == nullptr || child.field->name() != "value" ||
                 !HasNoResidual(node, row_group_)) {
        AddAll(child);
      }
    }
    if (node.leaf >= 0) AddAll(node);
  }

  void AddMetadata(const SchemaNode& variant) {
    const SchemaNode* metadata = variant.Member("metadata");
    if (metadata == nullptr) return;
    AddAll(*metadata);
    if (metadata->leaf >= 0) selection.coded.insert(metadata->leaf);
  }

  /// False if the path needs the general route, which also reports what is invalid.
  bool AddPathToFollow(const SchemaNode& variant, const ColumnUse& use) {
    if (std::ranges::find(selection.paths, use, &PathToFollow::use) != selection.paths.end())
      return true;
    const PathMatch match = MatchPath(variant, use.path);
    if (match.steps == 0 || match.has_optional_group || match.node->children.empty() ||
        match.indices.size() > kMostPickedLists || variant.Member("metadata")->field->nullable()) {
      return false;
    }
    PathToFollow path{
        .use = use,
        .steps = match.steps,
        .indices = match.indices,
        .ends_at_element = match.whole && std::holds_alternative<uint32_t>(use.path.back()),
        .needs_metadata = !HasNoResidual(*match.node, row_group_)};
    const SchemaNode* typed = match.whole ? match.node->Member("typed_value") : nullptr;
    if (typed != nullptr) path.leaves.push_back(typed);
    if (path.needs_metadata || (path.ends_at_element && typed == nullptr)) {
      path.leaves.push_back(match.node->Member("value"));
    }
    const auto can_pick = [&](const SchemaNode* leaf) {
      if (leaf == nullptr || leaf->leaf < 0 || !leaf->field->nullable()) return false;
      const parquet::ColumnDescriptor& column = *row_group_.schema()->Column(leaf->leaf);
      return column.max_repetition_level() == std::ssize(path.indices) &&
             leaf->field->type()->id() != arrow::Type::DICTIONARY &&
             LeafDecoder::Supports(column, leaf->field->type());
    };
    const auto is_known = [](const SchemaNode& child) {
      return child.field->name() == "value" || child.field->name() == "typed_value";
    };
    if (!std::ranges::all_of(path.leaves, can_pick) ||
        !std::ranges::all_of(match.node->children, is_known)) {
      return false;
    }
    if (path.needs_metadata) AddMetadata(variant);
    selection.paths.push_back(std::move(path));
    return true;
  }

  void AddPath(const SchemaNode& variant, const VariantPath& path) {
    const PathMatch match = MatchPath(variant, path);
    const SchemaNode* typed = match.node->Member("typed_value");
    const SchemaNode* value = match.node->Member("value");
    if (match.whole || value == nullptr) {
      AddNode(*match.node);
    } else {
      // Even if it is empty: without a leaf of its own, the node would seem not to be shredded.
      AddAll(*value);
    }
    const bool rebuilds = match.whole && typed != nullptr && typed->leaf < 0;
    const SchemaNode& metadata = *variant.Member("metadata");
    if (rebuilds || !HasNoResidual(*match.node, row_group_) || metadata.field->nullable()) {
      AddMetadata(variant);
    }
  }

  const parquet::RowGroupMetaData& row_group_;
};

bool IsNan(const arrow::Scalar& scalar) {
  if (scalar.type->id() == arrow::Type::FLOAT) {
    return std::isnan(static_cast<const arrow::FloatScalar&>(scalar).value);
  }
  return scalar.type->id() == arrow::Type::DOUBLE &&
         std::isnan(static_cast<const arrow::DoubleScalar&>(scalar).value);
}

ValueRange RangeOfLeaf(const SchemaNode& leaf, const parquet::RowGroupMetaData& row_group,
                       const IndexedRows& rows) {
  ValueRange range;
  if (leaf.leaf < 0) return range;
  const auto chunk = row_group.ColumnChunk(leaf.leaf);
  const std::optional<int64_t> nulls = NullCount(leaf, *chunk);
  range.all_null = nulls == chunk->num_values();
  range.none_null = nulls == 0;

  auto statistics = chunk->is_stats_set() ? chunk->statistics() : nullptr;
  // The chunk's own bounds are there only if its writer's order of values is to be believed.
  if (rows.part && statistics != nullptr && statistics->HasMinMax()) {
    PageSummary summary = rows.indexes.SummarisePages(leaf.leaf, *rows.part);
    range.all_null |= summary.all_null;
    range.none_null |= summary.none_null;
    if (summary.bounds != nullptr) statistics = std::move(summary.bounds);
  }
  std::shared_ptr<arrow::Scalar> min;
  std::shared_ptr<arrow::Scalar> max;
  if (statistics != nullptr && statistics->HasMinMax() &&
      parquet::arrow::StatisticsAsScalars(*statistics, &min, &max).ok() &&
      min->type->Equals(leaf.field->type()) && !IsNan(*min) && !IsNan(*max)) {
    range.min = std::move(min);
    range.max = std::move(max);
  }
  if (chunk->bloom_filter_offset() && chunk->crypto_metadata() == nullptr &&
      BloomFilterBuilder::Supports(*leaf.field->type())) {
    range.may_hold = [indexes = &rows.indexes, number = leaf.leaf](std::string_view value) {
      return indexes->MayHold(number, value);
    };
  }
  return range;
}

}  // namespace

std::set<int> LeafSelection::AllLeaves() const {
  std::set<int> all = leaves;
  for (const PathToFollow& path : paths) {
    for (const SchemaNode* leaf : path.leaves) all.insert(leaf->leaf);
  }
  return all;
}

LeafSelection SelectLeaves(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           std::span<const ColumnUse> uses) {
  LeafSelector selector(row_group);
  for (const ColumnUse& use : uses) selector.AddUse(root, use);
  return std::move(selector.selection);
}

ValueRange RangeInRowGroup(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           const ColumnUse& use, const IndexedRows& rows) {
  const auto [column, whole] = MatchColumn(root, use);
  if (!whole) return {.all_null = column->field->type()->id() == arrow::Type::STRUCT};
  if (use.path.empty() && !IsVariant(*column->field)) return RangeOfLeaf(*column, row_group, rows);

  const PathMatch match = MatchPath(*column, use.path);
  if (match.node->children.empty() || !HasNoResidual(*match.node, row_group)) return {};
  const SchemaNode* typed = match.node->Member("typed_value");
  if (!match.whole) return {.all_null = true};

  // A root or an element with neither value is not missing but Variant null.
  const bool null_is_missing = !use.path.empty() && match.indices.empty();
  if (typed == nullptr) return {.all_null = null_is_missing};
  ValueRange range = RangeOfLeaf(*typed, row_group, rows);
  range.all_null &= null_is_missing;
  range.none_null &= null_is_missing;
  return range;
}

}  // namespace varlake
