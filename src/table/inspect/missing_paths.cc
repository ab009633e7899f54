#include "varlake/table/inspect/missing_paths.h"

#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "varlake/expr/diagnostics.h"
#include "varlake/expr/json_rows.h"
#include "varlake/table/inspect/leaf_columns.h"
#include "varlake/table/inspect/path_census.h"
#include "varlake/table/inspect/path_text.h"
#include "varlake/table/inspect/row_walk.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

using Steps = std::span<const PathStep>;

/// What a search may fetch even after a scan that fetched less.
constexpr int64_t kSearchBytes = int64_t{256} << 20;
/// Suggestions come from so many bytes of Variants, and as many again at most in memory.
constexpr int64_t kSuggestionBytes = int64_t{32} << 20;

bool IsIndex(const PathStep& step) { return std::holds_alternative<uint32_t>(step); }

std::string ColumnText(const ColumnUse& use) {
  std::string text;
  for (const std::string& name : use.column) {
    text += (text.empty() ? "`" : ".`");
    for (const char c : name) text.append(c == '`' ? 2 : 1, c);
    text += '`';
  }
  return text;
}

std::string Spell(const ColumnUse& use, Steps path) {
  std::vector<std::string> names(use.column.size());
  std::ranges::transform(use.column, names.begin(), QuoteNameIfNeeded);
  return fmt::format("{}:{}", fmt::join(names, "."), SpellPath(path, Indices::kAsGiven));
}

bool IsColumn(const LeafColumns& leaves, const ColumnUse& use) {
  std::string group = fmt::to_string(fmt::join(use.column, "."));
  for (const PathStep& step : use.path) group = leaves.Step(group, step);
  return leaves.BytesOf(group).has_value();
}

/// An index is no typing mistake, so any element will do, and at the end of a path any array.
Result<bool> Has(const VariantMetadata& metadata, VariantValue value, Steps path) {
  const Steps names(path.begin(), std::ranges::find_if(path, IsIndex));
  ARROW_ASSIGN_OR_RAISE(const auto found, FindPath(metadata, value, names));
  if (!found || names.size() == path.size()) return found.has_value();
  if (found->type() != VariantType::kArray) return false;
  const Steps rest = path.subspan(names.size() + 1);
  if (rest.empty()) return true;
  MemberReader elements(*found);
  for (uint32_t i = 0; i < elements.size(); ++i) {
    VariantValue element;
    if (!elements.Read(i, &element)) return elements.WhyMalformed(i);
    ARROW_ASSIGN_OR_RAISE(const bool has, Has(metadata, element, rest));
    if (has) return true;
  }
  return false;
}

/// Reads replaced rows too: the table has had their paths. `visit` gives false to stop.
template <typename Skip>
Status ReadUntil(const ScanSource& source, const RowReader& reader, Skip skip,
                 const RowReader::Visitor& visit) {
  bool go_on = true;
  for (const auto& open : source.slices) {
    ARROW_ASSIGN_OR_RAISE(const auto slice, open());
    for (const RowGroupPtr& rows : slice->row_groups()) {
      ARROW_ASSIGN_OR_RAISE(const bool skips, skip(*rows));
      if (skips) continue;
      ARROW_RETURN_NOT_OK(reader.Read(*rows, nullptr, [&](const auto& batch) -> Result<bool> {
        ARROW_ASSIGN_OR_RAISE(go_on, visit(batch));
        return go_on;
      }));
      if (!go_on) return Status::OK();
    }
  }
  return Status::OK();
}

/// False too if there are no rows. Fails once the meter passes `most_bytes`.
Result<bool> IsMissing(const ScanSource& source, const ColumnUse& use, const ReadMeter& meter,
                       int64_t most_bytes) {
  const ColumnUse head{use.column, {use.path.begin(), std::ranges::find_if(use.path, IsIndex)}};
  const Steps rest = Steps(use.path).subspan(head.path.size());
  std::string select = ColumnText(use) + (head.path.empty() ? "" : ":");
  select += SpellPath(head.path, Indices::kAsGiven);
  ARROW_ASSIGN_OR_RAISE(const auto reader, RowReader::Make(select, *source.schema));
  bool has_rows = false;
  bool found = false;
  const auto skip = [&](const RowGroup& rows) -> Result<bool> {
    if (meter.bytes() > most_bytes) return Status::Cancelled("the search costs too much");
    has_rows = true;
    return rows.RangeOf(head).all_null;
  };
  const auto search = [&](const RowReader::Batch& batch) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> values, CellsOf(*batch.values));
    for (int64_t row = 0; row < values[0].length() && !found; ++row) {
      if (values[0].IsNull(row)) continue;
      ARROW_ASSIGN_OR_RAISE(const Variant value, values[0].VariantAt(row));
      ARROW_ASSIGN_OR_RAISE(found, Has(value.metadata, value.value, rest));
    }
    return !found;
  };
  ARROW_RETURN_NOT_OK(ReadUntil(source, reader, skip, search));
  return has_rows && !found;
}

/// Follows the path, and takes the nearest name wherever it has none.
std::optional<VariantPath> Repair(const PathNode& root, Steps path) {
  VariantPath repaired;
  const PathNode* node = &root;
  for (const PathStep& step : path) {
    if (!IsIndex(step) && node->fields.empty() && node->element != nullptr) {
      repaired.emplace_back(0U);
      node = node->element.get();
    }
    if (IsIndex(step)) {
      if (node->element == nullptr) continue;
      repaired.push_back(step);
      node = node->element.get();
      continue;
    }
    std::optional<std::string> name = std::get<std::string>(step);
    if (!node->fields.contains(*name)) {
      std::vector<std::string> names;
      names.reserve(node->fields.size());
      for (const auto& field : node->fields) names.push_back(field.first);
      std::ranges::stable_sort(names, {},
                               [&](const auto& own) { return -node->fields.at(own)->count; });
      name = expr::NearestName(*name, names);
    }
    if (!name) return std::nullopt;
    node = node->fields.at(*name).get();
    repaired.emplace_back(std::move(*name));
  }
  if (repaired.empty()) return std::nullopt;
  return repaired;
}

/// The most frequent path that ends in a name, for one that is right but in the wrong place.
struct NameFinder {
  void Search(const PathNode& node) {
    for (const auto& [own, field] : node.fields) {
      path.emplace_back(own);
      if (own == name && field->count > best_count) {
        best = path;
        best_count = field->count;
      }
      Search(*field);
      path.pop_back();
    }
    if (node.element == nullptr) return;
    path.emplace_back(0U);
    Search(*node.element);
    path.pop_back();
  }

  std::string name;
  VariantPath path;
  std::optional<VariantPath> best;
  int64_t best_count = 0;
};

/// The paths in the first rows of a Variant.
Result<PathNode::Ptr> FirstPaths(const ScanSource& source, const ColumnUse& use) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, RowReader::Make(ColumnText(use), *source.schema));
  VariantSamples none;
  PathCensus census(*reader.schema(), none, kSuggestionBytes);
  PathNode::Ptr& variant = census.root().fields.begin()->second;
  ARROW_RETURN_NOT_OK(ReadUntil(
      source, reader, [](const RowGroup& /*rows*/) -> Result<bool> { return false; },
      [&](const RowReader::Batch& batch) -> Result<bool> {
        census.NoteColumns(*batch.stored);
        ARROW_RETURN_NOT_OK(census.Add(*batch.values, 0));
        return variant->bytes < kSuggestionBytes;
      }));
  return std::move(variant);
}

std::optional<VariantPath> NearestPath(const PathNode& variant, const VariantPath& path) {
  if (auto repaired = Repair(variant, path)) return repaired;
  if (IsIndex(path.back())) return std::nullopt;
  NameFinder finder{.name = std::get<std::string>(path.back())};
  finder.Search(variant);
  return finder.best;
}

}  // namespace

std::vector<std::string> WarnOfMissingPaths(const ScanSource& source, const ReadMeter& meter,
                                            std::span<const ColumnUse> uses) {
  const int64_t most_bytes = meter.bytes() + std::max(meter.bytes(), kSearchBytes);
  const LeafColumns leaves(meter);
  std::set<std::string> seen;
  std::map<std::vector<std::string>, PathNode::Ptr> known_paths;
  std::vector<std::string> warnings;
  for (const ColumnUse& use : uses) {
    if (use.path.empty() || !seen.insert(Spell(use, use.path)).second || IsColumn(leaves, use))
      continue;
    const auto is_missing_in = [&](const ScanSource& rows) {
      return IsMissing(rows, use, meter, most_bytes).ValueOr(false);
    };
    if (!is_missing_in(source)) continue;
    if (source.latest) {
      const Result<ScanSource> latest = source.latest();
      if (!latest.ok() || !is_missing_in(*latest)) continue;
    }
    std::string& warning = warnings.emplace_back("no row has the path " + Spell(use, use.path));
    PathNode::Ptr& known = known_paths[use.column];
    if (known == nullptr) known = FirstPaths(source, use).ValueOr(nullptr);
    const auto nearest = known != nullptr ? NearestPath(*known, use.path) : std::nullopt;
    warning += nearest && *nearest != use.path ? "; did you mean " + Spell(use, *nearest) + "?"
                                               : "; 'varlake paths' lists those that there are";
  }
  return warnings;
}

std::vector<std::string> WarnOfMissingPaths(const std::shared_ptr<const Snapshot>& table,
                                            std::span<const ExpressionPtr> expressions) {
  std::vector<ColumnUse> uses;
  for (const ExpressionPtr& expression : expressions) expression->CollectUses(uses);
  const auto meter = std::make_shared<ReadMeter>();
  return WarnOfMissingPaths(ScanSource::Of(table, meter), *meter, uses);
}

}  // namespace varlake
