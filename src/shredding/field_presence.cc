#include "varlake/shredding/field_presence.h"

#include <algorithm>
#include <bit>

#include "varlake/shredding/rebuild_plan.h"

namespace varlake {
namespace {

/// The bits of up to 64 rows. Those beyond `count` are arbitrary.
uint64_t BitsOf(const Validity& validity, int64_t first, int64_t count) {
  if (validity.bits() == nullptr) return ~uint64_t{0};
  const int64_t start = validity.offset() + first;
  if (start % 8 == 0 && count == 64) return Load<uint64_t>(validity.bits() + start / 8);
  UInt128 bits = 0;
  std::memcpy(&bits, validity.bits() + start / 8, (start % 8 + count + 7) / 8);
  return static_cast<uint64_t>(bits >> start % 8);
}

}  // namespace

FieldPresence::FieldPresence(std::vector<const PlanNode*> fields, int64_t rows)
    : fields_(std::move(fields)), rows_(rows), words_((fields_.size() + 63) / 64) {}

void FieldPresence::LoadBlock(int64_t block) const {
  block_ = block;
  sets_.assign(kBlockRows * words_, 0);
  const int64_t first = block * kBlockRows;
  const int64_t count = std::min(kBlockRows, rows_ - first);
  for (size_t number = 0; number < fields_.size(); ++number) {
    const StoredGroup& group = fields_[number]->group;
    uint64_t rows = ~BitsOf(group.validity, first, count);
    if (group.any_typed) rows |= BitsOf(group.typed_validity, first, count);
    if (group.residual.any()) rows |= BitsOf(group.residual.validity(), first, count);
    for (; rows != 0; rows &= rows - 1) {
      sets_[std::countr_zero(rows) * words_ + number / 64] |= uint64_t{1} << number % 64;
    }
  }
}

}  // namespace varlake
