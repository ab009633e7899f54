#include "varlake/table/inspect/variant_sample.h"

namespace varlake {

void VariantSample::Keep(uint64_t ticket, const Variant& variant) {
  const auto size_of = [](const auto& entry) {
    return std::ssize(entry->second.first) + std::ssize(entry->second.second);
  };
  const std::scoped_lock lock(mutex_);
  if (ticket >= bound_) return;
  const auto [added, is_new] =
      kept_.try_emplace(ticket, variant.metadata.bytes(), variant.value.bytes());
  if (is_new) room_ -= size_of(added);
  while (std::ssize(kept_) > LayoutSampler::kSampledRows || (room_ < 0 && kept_.size() > 1)) {
    const auto last = std::prev(kept_.end());
    room_ += size_of(last);
    bound_ = last->first;
    kept_.erase(last);
  }
}

Status VariantSample::AddTo(LayoutSampler& sampler) const {
  for (const auto& [ticket, bytes] : kept_) {
    ARROW_ASSIGN_OR_RAISE(const Variant variant, Variant::Make(bytes.first, bytes.second));
    ARROW_RETURN_NOT_OK(sampler.Add(variant));
  }
  return Status::OK();
}

}  // namespace varlake
