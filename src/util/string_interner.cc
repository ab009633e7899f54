#include "varlake/util/string_interner.h"

#include <algorithm>
#include <cstring>

#include "varlake/util/hash.h"
#include "varlake/util/short_text.h"

namespace varlake {

namespace {

[[gnu::always_inline]] inline uint32_t HashOf(std::string_view text) {
  return text.size() > ShortText::kLongest ? HashBytes(text) : ShortText(text).Hash(text.size());
}

/// For texts of one size.
[[gnu::always_inline]] inline bool SameBytes(std::string_view left, std::string_view right) {
  constexpr size_t kShort = ShortText::kLongest;
  const size_t size = left.size();
  if (size <= kShort) return ShortText(left) == ShortText(right);
  if (size > 2 * kShort) return left == right;
  return std::memcmp(&left.front(), &right.front(), kShort) == 0 &&
         std::memcmp(&left[size - kShort], &right[size - kShort], kShort) == 0;
}

}  // namespace

[[gnu::always_inline]] inline StringInterner::Place StringInterner::Probe(std::string_view text,
                                                                          uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    const Slot slot = slots_[i];
    if (slot.id_plus_one == 0) return {i, hash};
    if (slot.hash != hash) continue;
    const std::string_view stored = (*this)[slot.id_plus_one - 1];
    if (stored.size() == text.size() && SameBytes(stored, text)) return {i, hash};
  }
}

[[gnu::always_inline]] inline uint32_t StringInterner::Intern(std::string_view text,
                                                              uint32_t hash) {
  const Place place = Probe(text, hash);
  const uint32_t id_plus_one = slots_[place.slot].id_plus_one;
  return id_plus_one != 0 ? id_plus_one - 1 : Insert(text, place);
}

uint32_t StringInterner::Intern(std::string_view text) { return Intern(text, HashOf(text)); }

void StringInterner::InternAll(std::span<const std::string_view> texts, uint32_t* ids) {
  constexpr size_t kCachedSlots = 4096;
  constexpr size_t kAhead = 8;
  const size_t count = texts.size();
  std::ranges::transform(texts, ids, HashOf);
  const auto slot_of = [&](size_t i) { return &slots_[ids[i] & (slots_.size() - 1)]; };
  const auto entry_of = [&](size_t i) { return std::max(slot_of(i)->id_plus_one, 1U) - 1; };
  for (size_t i = 0; i < count; ++i) {
    // A look-up goes from the slot to the end of its text, and from there to the text.
    if (slots_.size() > kCachedSlots && i + 3 * kAhead < count) {
      __builtin_prefetch(slot_of(i + 3 * kAhead));
      __builtin_prefetch(&ends_[entry_of(i + 2 * kAhead)]);
      __builtin_prefetch(bytes_.data() + ends_[entry_of(i + kAhead)]);
    }
    ids[i] = Intern(texts[i], ids[i]);
  }
}

[[gnu::noinline]] uint32_t StringInterner::Insert(std::string_view text, Place place) {
  const uint32_t id = size();
  slots_[place.slot] = {.hash = place.hash, .id_plus_one = id + 1};
  bytes_.Append(text);
  ends_.push_back(bytes_.size());
  if (ends_.size() * 2 > slots_.size()) Grow();
  return id;
}

std::optional<uint32_t> StringInterner::Find(std::string_view text) const {
  const Slot slot = slots_[Probe(text, HashOf(text)).slot];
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
