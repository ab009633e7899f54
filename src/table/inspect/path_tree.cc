#include "varlake/table/inspect/path_tree.h"

#include <algorithm>
#include <set>

namespace varlake {
namespace {

/// No one reads more names than this, whatever their values are.
constexpr size_t kMostNames = 500;
/// Few keys make a map only if their values are objects of one shape; for scalars it takes many.
constexpr size_t kLeastKeysOfObjects = 8;
constexpr size_t kLeastKeysOfScalars = 64;

void AbsorbChild(PathNode::Ptr& into, PathNode::Ptr from) {
  if (into == nullptr) {
    into = std::move(from);
  } else if (from != nullptr) {
    into->Absorb(std::move(*from));
  }
}

template <typename Node, typename Visit>
void VisitChildren(Node& node, Visit visit) {
  for (const auto& [name, field] : node.fields) visit(*field);
  if (node.element != nullptr) visit(*node.element);
  if (node.other_keys != nullptr) visit(*node.other_keys);
}

/// The names that may be folded, the most frequent first.
std::vector<std::string> FoldableNames(const PathNode& node) {
  std::vector<std::pair<int64_t, const std::string*>> fields;
  for (const auto& [name, field] : node.fields) {
    if (!field->is_kept()) fields.emplace_back(-field->count, &name);
  }
  std::ranges::stable_sort(fields, {}, [](const auto& field) { return field.first; });
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), [](const auto& field) { return *field.second; });
  return names;
}

void FoldBeyond(PathNode& node, size_t most_names) {
  if (node.fields.size() > most_names) {
    std::vector<std::string> names = FoldableNames(node);
    names.erase(names.begin(), names.begin() + std::min(names.size(), most_names));
    node.Fold(names);
  }
  VisitChildren(node, [&](PathNode& child) { FoldBeyond(child, most_names); });
}

int64_t CountOf(const PathNode& node, VariantType type) {
  return node.by_type[static_cast<size_t>(type)];
}

/// Whether most keys are absent from most objects, while their values look alike.
bool LooksLikeMap(const PathNode& node) {
  if (node.fields.size() < kLeastKeysOfObjects) return false;
  int64_t members = 0;
  size_t objects = 0;
  size_t inner_fields = 0;
  std::set<std::string_view> inner_names;
  std::map<int, size_t> keys_by_type;
  for (const auto& [name, field] : node.fields) {
    members += field->count;
    const PathNode& value = field->element != nullptr ? *field->element : *field;
    objects += value.fields.empty() ? 0 : 1;
    inner_fields += value.fields.size();
    for (const auto& inner : value.fields) inner_names.insert(inner.first);
    const auto type =
        static_cast<VariantType>(std::ranges::max_element(value.by_type) - value.by_type.begin());
    ++keys_by_type[IsInteger(type) || IsDecimal(type) ? -1
                   : IsBoolean(type)                  ? -2
                                                      : static_cast<int>(type)];
  }
  const size_t keys = node.fields.size();
  const bool is_sparse =
      members * 2 < CountOf(node, VariantType::kObject) * std::ssize(node.fields);
  if (objects * 10 >= keys * 9) {
    // On average, each has at least half of the names that any has.
    return (is_sparse || keys >= kLeastKeysOfScalars) &&
           inner_fields * 2 >= inner_names.size() * objects;
  }
  return is_sparse && keys >= kLeastKeysOfScalars &&
         std::ranges::any_of(keys_by_type,
                             [&](const auto& type) { return type.second * 10 >= keys * 9; });
}

}  // namespace

void PathNode::Absorb(PathNode&& other) {
  count += other.count;
  bytes += other.bytes;
  in_columns += other.in_columns;
  for (size_t i = 0; i < by_type.size(); ++i) by_type[i] += other.by_type[i];
  if (column_type.empty() || (column_type == "variant" && !other.column_type.empty())) {
    column_type = std::move(other.column_type);
  }
  folded_keys = std::max(folded_keys, other.folded_keys);
  // This moves the new names over, and leaves behind those that both have.
  fields.merge(other.fields);
  for (auto& [name, field] : other.fields) fields[name]->Absorb(std::move(*field));
  AbsorbChild(element, std::move(other.element));
  AbsorbChild(other_keys, std::move(other.other_keys));
}

void PathNode::Fold(const std::vector<std::string>& names) {
  recent.clear();
  for (const std::string& name : names) {
    AbsorbChild(other_keys, std::move(fields.extract(name).mapped()));
  }
  folded_keys += std::ssize(names);
}

int64_t MemoryOf(const PathNode& node) {
  constexpr int64_t kMapEntry = 96;
  auto bytes = static_cast<int64_t>(sizeof(PathNode)) + kMapEntry;
  for (const auto& field : node.fields) bytes += std::ssize(field.first);
  VisitChildren(node, [&](const PathNode& child) { bytes += MemoryOf(child); });
  return bytes;
}

bool FoldToFit(PathNode& root, int64_t memory) {
  for (size_t most_names = 4096; MemoryOf(root) > memory; most_names /= 4) {
    FoldBeyond(root, most_names);
    if (most_names == 0) return MemoryOf(root) <= memory;
  }
  return true;
}

void FoldMaps(PathNode& node) {
  if (node.kind != PathNode::Kind::kColumn) {
    std::vector<std::string> names = FoldableNames(node);
    if (LooksLikeMap(node)) {
      if (names.size() > 1) node.Fold(names);
    } else if (names.size() > kMostNames) {
      // Fields that most objects have are no keys of a map, even if they stand among such.
      std::erase_if(names, [&, place = size_t{0}](const std::string& name) mutable {
        return ++place <= kMostNames && node.fields[name]->count * 20 > node.count + 20;
      });
      node.Fold(names);
    }
  }
  VisitChildren(node, FoldMaps);
}

}  // namespace varlake
