#include "varlake/variant/repeated_path.h"

#include "varlake/util/short_text.h"

namespace varlake {

[[gnu::flatten]] bool RepeatedPath::FollowFields(const VariantMetadata& metadata,
                                                 VariantValue& value) {
  // In a larger object, a search by halves is quicker than trying all.
  constexpr uint32_t kMostTried = 64;
  for (auto place = places_.begin(); const PathStep& step : path_) {
    const auto* name = std::get_if<std::string>(&step);
    if (name == nullptr || value.type() != VariantType::kObject) return false;
    const VariantContainer fields = value.AsContainer();
    const auto is_at = [&](uint32_t i) {
      const Result<std::string_view> key = metadata.Key(fields.FieldId(i));
      if (!key.ok() || key->size() != name->size()) return false;
      return key->size() <= ShortText::kLongest ? ShortText(*key) == ShortText(*name)
                                                : *key == *name;
    };
    uint32_t& i = *place++;
    if (i >= fields.size() || !is_at(i)) {
      if (fields.size() > kMostTried) return false;
      for (i = 0; i < fields.size() && !is_at(i);) ++i;
      if (i == fields.size()) return false;
    }
    if (!VariantValue::TryMake(fields.BytesFrom(i), &value)) return false;
  }
  return true;
}

}  // namespace varlake
