#include "varlake/table/inspect/leaf_columns.h"

namespace varlake {

std::string LeafColumns::Step(const std::string& group, const PathStep& step) const {
  const std::string typed = group + ".typed_value";
  const auto* name = std::get_if<std::string>(&step);
  return name != nullptr ? typed + "." + *name : Element(typed);
}

std::string LeafColumns::Element(const std::string& list) const {
  const std::string item = list + ".list.item";
  return BytesOf(item) ? item : list + ".list.element";
}

std::optional<int64_t> LeafColumns::BytesOf(const std::string& column) const {
  std::optional<int64_t> total;
  if (const auto leaf = bytes_.find(column); leaf != bytes_.end()) total = leaf->second;
  const std::string prefix = column + ".";
  for (auto leaf = bytes_.lower_bound(prefix);
       leaf != bytes_.end() && leaf->first.starts_with(prefix); ++leaf) {
    total = total.value_or(0) + leaf->second;
  }
  return total;
}

}  // namespace varlake
