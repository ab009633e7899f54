#include <arrow/array.h>

#include "varlake/shredding/infer.h"
#include "varlake/shredding/shred.h"
#include "varlake/variant.h"

namespace varlake {

Result<std::shared_ptr<arrow::StructArray>> Shred(const arrow::StructArray& variants,
                                                  std::string_view shredding) {
  ARROW_ASSIGN_OR_RAISE(const auto whole, Unshred(variants));
  if (shredding != "auto") {
    ARROW_ASSIGN_OR_RAISE(Layout layout, ParseLayout(shredding));
    return Shredder(std::move(layout)).Shred(*whole);
  }
  LayoutSampler sampler;
  ARROW_RETURN_NOT_OK(sampler.Add(*whole, LayoutSampler::kSampledRows));
  return Shredder(sampler.Choose()).Shred(*whole);
}

}  // namespace varlake
