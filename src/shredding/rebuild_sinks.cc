#include "varlake/shredding/rebuild_sinks.h"

#include <algorithm>

namespace varlake {

Status StoredKeysSink::EndMergedObject(Container object, const VariantMetadata& metadata) {
  const auto fields = std::span(members_).subspan(object.first_member);
  sorted_.clear();
  for (const ContainerMember field : fields) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view name, metadata.Key(field.field_id));
    sorted_.push_back({name, field});
  }
  std::ranges::sort(sorted_, {}, &NamedMember::name);
  const auto repeated = std::ranges::adjacent_find(sorted_, {}, &NamedMember::name);
  if (repeated != sorted_.end()) {
    return Status::Invalid("[VARIANT_DUPLICATE_KEY] an object has the key ", Quoted(repeated->name),
                           " twice");
  }
  std::ranges::transform(sorted_, fields.begin(), &NamedMember::member);
  return EndObject(object);
}

}  // namespace varlake
