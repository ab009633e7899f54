#include "varlake/util/string_interner.h"

#include "varlake/util/bytes.h"
#include "varlake/util/hash.h"

namespace varlake {

namespace {

/// Up to 16 bytes as two words, which may overlap. Keys and numbers are this short, and are hashed
/// and compared so without a call.
struct ShortText {
  static constexpr size_t kLongest = 16;

  [[gnu::always_inline]] explicit ShortText(std::string_view text) {
    const char* bytes = text.begin();
    const size_t size = text.size();
    if (size >= 8) {
      head = Load<uint64_t>(bytes);
      tail = Load<uint64_t>(bytes + size - 8);
    } else if (size >= 4) {
      head = Load<uint32_t>(bytes);
      tail = Load<uint32_t>(bytes + size - 4);
    } else if (size != 0) {
      head = Load<uint8_t>(bytes) << 8 | Load<uint8_t>(bytes + size / 2);
      tail = Load<uint8_t>(bytes + size - 1);
    }
  }

  uint32_t Hash(size_t size) const {
    const auto fold = [](uint64_t left, uint64_t right) {
      const UInt128 product = UInt128{left} * right;
      return static_cast<uint64_t>(product ^ product >> 64);
    };
    return fold(fold(head + size, 0x9E3779B97F4A7C15) ^ tail, 0xD1B54A32D192ED03);
  }

  bool operator==(const ShortText&) const = default;

  uint64_t head = 0;
  uint64_t tail = 0;
};

}  // namespace

[[gnu::always_inline]] inline StringInterner::Place StringInterner::Probe(
    std::string_view text) const {
  const auto probe = [&](uint32_t hash, auto has_same_bytes) -> Place {
    const size_t mask = slots_.size() - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
      const Slot slot = slots_[i];
      if (slot.id_plus_one == 0) return {i, hash};
      if (slot.hash != hash) continue;
      const std::string_view stored = (*this)[slot.id_plus_one - 1];
      if (stored.size() == text.size() && has_same_bytes(stored)) return {i, hash};
    }
  };
  if (text.size() > ShortText::kLongest) {
    return probe(HashBytes(text), [&](std::string_view stored) { return stored == text; });
  }
  const ShortText words(text);
  return probe(words.Hash(text.size()),
               [&](std::string_view stored) { return ShortText(stored) == words; });
}

uint32_t StringInterner::Intern(std::string_view text) {
  const Place place = Probe(text);
  const uint32_t id_plus_one = slots_[place.slot].id_plus_one;
  return id_plus_one != 0 ? id_plus_one - 1 : Insert(text, place);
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
  const Slot slot = slots_[Probe(text).slot];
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
