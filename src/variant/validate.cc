#include "varlake/variant/validate.h"

#include <algorithm>
#include <vector>

#include "varlake/variant/member_reader.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

Status ValidateKeys(const VariantMetadata& metadata) {
  std::string_view previous;
  for (uint32_t id = 0; id < metadata.size(); ++id) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(id));
    if (!IsValidUtf8(key)) return MalformedVariant("key ", id, " is not valid UTF-8");
    if (metadata.sorted() && id != 0 && key <= previous) {
      return MalformedVariant("the metadata claims to be sorted, but has ",
                              std::string_view(Quoted(key)), " after ",
                              std::string_view(Quoted(previous)));
    }
    previous = key;
  }
  return Status::OK();
}

/// For an object that is not in the specification's order, where neighbours prove nothing.
Status CheckUniqueKeys(const VariantMetadata& metadata, const MemberReader& fields) {
  std::vector<std::string_view> keys(fields.size());
  for (uint32_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(keys[i], metadata.Key(fields.FieldId(i)));
  }
  std::ranges::sort(keys);
  const auto repeated = std::ranges::adjacent_find(keys);
  if (repeated == keys.end()) return Status::OK();
  return MalformedVariant("an object has the key ", std::string_view(Quoted(*repeated)), " twice");
}

Status ValidateFieldIds(const VariantMetadata& metadata, const MemberReader& fields,
                        Validation level) {
  std::string_view previous;
  for (uint32_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(fields.FieldId(i)));
    if (level == Validation::kFull && i != 0 && key <= previous) {
      return CheckUniqueKeys(metadata, fields);
    }
    previous = key;
  }
  return Status::OK();
}

Status ValidateValue(const VariantMetadata& metadata, VariantValue value, Validation level,
                     int depth) {
  if (level == Validation::kFull && value.type() == VariantType::kString &&
      !IsValidUtf8(value.AsBytes())) {
    return MalformedVariant("a string is not valid UTF-8");
  }
  if (!IsContainer(value.type())) return Status::OK();
  if (depth >= kMaxDepth) return NestedTooDeep();
  MemberReader members(value);
  if (value.type() == VariantType::kObject) {
    ARROW_RETURN_NOT_OK(ValidateFieldIds(metadata, members, level));
  }
  for (uint32_t i = 0; i < members.size(); ++i) {
    VariantValue member;
    if (!members.Read(i, &member)) return members.WhyMalformed(i);
    ARROW_RETURN_NOT_OK(ValidateValue(metadata, member, level, depth + 1));
  }
  return Status::OK();
}

}  // namespace

Status ValidateVariant(const VariantMetadata& metadata, VariantValue value, Validation level) {
  if (level == Validation::kFull) ARROW_RETURN_NOT_OK(ValidateKeys(metadata));
  return ValidateValue(metadata, value, level, 0);
}

}  // namespace varlake
