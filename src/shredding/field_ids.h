#pragma once

#include <cstdint>
#include <vector>

#include "varlake/shredding/address_memo.h"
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

  /// The same for metadata that Find() has lately seen at the same address, or else null.
  const uint32_t* FindByAddress(std::string_view metadata) const {
    const size_t* start = starts_.Find(metadata);
    return start != nullptr ? ids_.data() + *start : nullptr;
  }

 private:
  AddressMemo<size_t> starts_;
  StringInterner seen_;
  /// One run of ids for each entry of seen_.
  std::vector<uint32_t> ids_;
};

}  // namespace varlake
