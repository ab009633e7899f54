#include "varlake/shredding/field_ids.h"

namespace varlake {
namespace {

/// Where every row has keys of its own, the cache starts anew before it outgrows the CPU's.
constexpr size_t kRememberedBytes = size_t{1} << 20;

}  // namespace

const uint32_t* FieldIdCache::Find(const StringInterner& names, const VariantMetadata& metadata) {
  if (seen_.total_bytes() + ids_.size() * sizeof(uint32_t) > kRememberedBytes) {
    seen_.Clear();
    ids_.clear();
    starts_.Clear();
  }
  const size_t start = size_t{seen_.Intern(metadata.bytes())} * names.size();
  if (start == ids_.size()) {
    ids_.resize(start + names.size(), kUnlisted);
    for (uint32_t id = 0; id < metadata.size(); ++id) {
      // A broken key is an error only for a value that uses it.
      const Result<std::string_view> key = metadata.Key(id);
      if (!key.ok()) continue;
      if (const auto number = names.Find(*key)) ids_[start + *number] = id;
    }
  }
  return ids_.data() + starts_.Put(metadata.bytes(), start);
}

}  // namespace varlake
