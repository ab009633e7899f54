#include "varlake/util/string_interner.h"

#include "varlake/util/hash.h"

namespace varlake {

inline size_t StringInterner::Probe(std::string_view text, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    const Slot slot = slots_[i];
    if (slot.id_plus_one == 0) return i;
    if (slot.hash == hash && (*this)[slot.id_plus_one - 1] == text) return i;
  }
}

uint32_t StringInterner::Intern(std::string_view text) {
  const auto hash = static_cast<uint32_t>(HashBytes(text));
  Slot& slot = slots_[Probe(text, hash)];
  if (slot.id_plus_one != 0) return slot.id_plus_one - 1;

  const uint32_t id = size();
  slot = {.hash = hash, .id_plus_one = id + 1};
  bytes_.Append(text);
  ends_.push_back(bytes_.size());
  if (ends_.size() * 2 > slots_.size()) Grow();
  return id;
}

std::optional<uint32_t> StringInterner::Find(std::string_view text) const {
  const Slot slot = slots_[Probe(text, static_cast<uint32_t>(HashBytes(text)))];
  if (slot.id_plus_one == 0) return std::nullopt;
  return slot.id_plus_one - 1;
}

void StringInterner::Clear() {
  bytes_.Clear();
  ends_.assign(1, 0);
  slots_.assign(32, Slot{});
}

void StringInterner::Grow() {
  std::vector<Slot> grown(slots_.size() * 4);
  const size_t mask = grown.size() - 1;
  for (const Slot slot : slots_) {
    if (slot.id_plus_one == 0) continue;
    size_t i = slot.hash & mask;
    while (grown[i].id_plus_one != 0) i = (i + 1) & mask;
    grown[i] = slot;
  }
  slots_ = std::move(grown);
}

}  // namespace varlake
