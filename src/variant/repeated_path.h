#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/variant/path.h"

namespace varlake {

/// FindPath() for one path in many documents. A field is first looked for where the last had it.
class RepeatedPath {
 public:
  /// `path` must outlive it.
  explicit RepeatedPath(std::span<const PathStep> path) : path_(path), places_(path.size()) {}

  Result<std::optional<VariantValue>> Find(const Variant& document) {
    VariantValue value = document.value;
    if (FollowFields(document.metadata, value)) [[likely]] {
      return value;
    }
    return FindPath(document.metadata, document.value, path_);
  }

 private:
  /// False for all but a path of fields that are there.
  bool FollowFields(const VariantMetadata& metadata, VariantValue& value);

  std::span<const PathStep> path_;
  /// For each step, the number of its member.
  std::vector<uint32_t> places_;
};

}  // namespace varlake
