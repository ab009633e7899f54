#pragma once

#include <cstdint>
#include <vector>

#include "varlake/util/string_interner.h"
#include "varlake/variant/metadata.h"

namespace varlake {

/// Finds the field ids of a fixed set of names, once for each distinct metadata.
class FieldIdCache {
 public:
  static constexpr uint32_t kUnlisted = UINT32_MAX;

  /// The id of each name, by its number in `names`, which must be the same in every call. Valid
  /// until the next call.
  const uint32_t* Find(const StringInterner& names, const VariantMetadata& metadata);

 private:
  StringInterner seen_;
  /// One run of ids for each entry of seen_.
  std::vector<uint32_t> ids_;
};

}  // namespace varlake
