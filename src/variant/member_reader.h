#pragma once

#include <cstddef>
#include <cstdint>

#include "varlake/util/error.h"
#include "varlake/util/limits.h"
#include "varlake/variant/value.h"

namespace varlake {

/// Reads each member of a container once, for a traversal. It refuses members that share bytes,
/// with which a small value could expand without bound.
class MemberReader {
 public:
  explicit MemberReader(VariantValue container)
      : members_(container.AsContainer()), unclaimed_(members_.payload_size()) {}

  uint32_t size() const { return members_.size(); }
  uint32_t FieldId(uint32_t i) const { return members_.FieldId(i); }

  /// After false, WhyMalformed() gives the error.
  bool Read(uint32_t i, VariantValue* member) {
    if (!VariantValue::TryMake(members_.BytesFrom(i), member)) return false;
    if (member->bytes().size() > unclaimed_) return false;
    unclaimed_ -= member->bytes().size();
    return true;
  }

  [[gnu::cold]] Status WhyMalformed(uint32_t i) const {
    ARROW_RETURN_NOT_OK(members_.At(i));
    return MalformedVariant("the members of an object or array overlap");
  }

 private:
  VariantContainer members_;
  size_t unclaimed_;
};

/// For a container that already has kMaxDepth others around it.
inline Status NestedTooDeep() {
  return MalformedVariant("nested deeper than ", kMaxDepth, " levels");
}

}  // namespace varlake
