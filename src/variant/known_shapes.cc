#include "varlake/variant/known_shapes.h"

#include <algorithm>

namespace varlake {
namespace {

/// Longer documents seldom share a shape.
constexpr size_t kLongestDocument = size_t{32} << 10;
/// Then all is forgotten, which also lets the shapes follow input that drifts.
constexpr size_t kMostMemory = size_t{4} << 20;
constexpr int kMostSiblings = 16;

/// Learning a document takes several times as long as parsing it.
constexpr int64_t kPriceOfLearning = 64;
constexpr int64_t kEarnedByMiss = 1;
constexpr int64_t kEarnedByHit = 4;
constexpr int64_t kMostCredit = 64 * kPriceOfLearning;
/// After this many misses in a row, only one document in this many is tried.
constexpr uint32_t kPatience = 16;

/// Both can be read for a word beyond `size`.
bool Same(const char* left, const char* right, size_t size) {
  constexpr size_t kWord = sizeof(uint64_t);
  for (; size > kWord; size -= kWord, left += kWord, right += kWord) {
    if (Load<uint64_t>(left) != Load<uint64_t>(right)) return false;
  }
  return (Load<uint64_t>(left) ^ Load<uint64_t>(right)) << (64 - 8 * size) == 0;
}

/// Tells a gap from a longer one that starts the same, such as `[` from `[{"a":`.
bool CanStartScalar(char c) { return c > ' ' && c != '{' && c != '[' && c != ']'; }

bool IsInGap(char c) { return !CanStartScalar(c) || c == '}' || c == ',' || c == ':'; }

/// Takes the next gap, and the scalar after it, from a valid JSON container.
std::string_view TakeGap(std::string_view& rest) {
  const char* start = rest.begin();
  while ((start = std::find_if_not(start, rest.end(), IsInGap)) != rest.end()) {
    const char* end = start + 1;
    if (*start == '"') {
      while (*end != '"') end += *end == '\\' ? 2 : 1;
      ++end;
    }
    end = std::find_if(end, rest.end(), IsInGap);
    const bool is_key = *std::find_if(end, rest.end(), [](char c) { return c > ' '; }) == ':';
    if (!is_key) return {std::exchange(rest, {end, rest.end()}).begin(), start};
    start = end;
  }
  return std::exchange(rest, {});
}

}  // namespace

std::optional<KnownShapes::Encoded> KnownShapes::Encode(std::string_view json,
                                                        LongNumbers long_numbers) {
  const bool tries = misses_in_a_row_ < kPatience || misses_in_a_row_ % kPatience == 0;
  Shape* shape = tries && json.size() <= kLongestDocument ? Match(json, long_numbers) : nullptr;
  credit_ = std::min(kMostCredit, credit_ + (shape != nullptr ? kEarnedByHit : kEarnedByMiss));
  if (shape == nullptr) {
    ++misses_in_a_row_;
    return std::nullopt;
  }
  misses_in_a_row_ = 0;
  return Encoded{shape->metadata, shape->containers.Fill(scalars_.view(), starts_, room_)};
}

KnownShapes::Shape* KnownShapes::Match(std::string_view json, LongNumbers long_numbers) {
  const Gap* const gaps = gaps_.data();
  const char* const texts = texts_.data();
  const char* at = json.begin();
  uint32_t* start = starts_.data();
  scalars_.Clear();
  for (uint32_t index = gaps[0].next; index != kNone;) {
    const Gap gap = gaps[index];
    const size_t left = json.end() - at;
    const bool fits = gap.is_last ? gap.size == left : gap.size < left;
    if (!fits || !Same(at, texts + gap.start, gap.size) ||
        !(gap.is_last || CanStartScalar(at[gap.size]))) {
      index = gap.sibling;
      continue;
    }
    *start++ = static_cast<uint32_t>(scalars_.size());
    if (gap.is_last) return &shapes_[gap.next];
    at = reader_.Read(at + gap.size, json.end(), long_numbers, scalars_);
    if (at == nullptr) break;
    index = gap.next;
  }
  return nullptr;
}

void KnownShapes::Learn(std::string_view json, const Variant& parsed) {
  if (credit_ < kPriceOfLearning || json.size() > kLongestDocument ||
      !IsContainer(parsed.value.type())) {
    return;
  }
  credit_ -= kPriceOfLearning;
  if (memory_ > kMostMemory) {
    gaps_ = {Gap{}};
    texts_.clear();
    shapes_.clear();
    memory_ = 0;
  }
  std::vector<std::string_view> texts;
  while (!json.empty()) texts.push_back(TakeGap(json));
  starts_.resize(std::max(starts_.size(), texts.size()));
  uint32_t index = 0;
  for (const std::string_view& text : texts) index = FindOrAdd(index, text, &text == &texts.back());
  if (gaps_[index].next != kNone) return;
  shapes_.push_back({std::string(parsed.metadata.bytes()), ContainerPlan(parsed.value)});
  gaps_[index].next = static_cast<uint32_t>(shapes_.size() - 1);
  memory_ += shapes_.back().metadata.size() + shapes_.back().containers.memory();
}

uint32_t KnownShapes::FindOrAdd(uint32_t parent, std::string_view text, bool is_last) {
  uint32_t* link = &gaps_[parent].next;
  // Where keys are data, the last sibling gives way and the first, the usual ones, stay.
  for (int seen = 1; *link != kNone; ++seen, link = &gaps_[*link].sibling) {
    const Gap& gap = gaps_[*link];
    if (std::string_view(texts_).substr(gap.start, gap.size) == text) return *link;
    if (seen == kMostSiblings) break;
  }
  const auto index = static_cast<uint32_t>(gaps_.size());
  *link = index;
  gaps_.push_back({.start = static_cast<uint32_t>(texts_.size()),
                   .size = static_cast<uint32_t>(text.size()),
                   .is_last = is_last});
  texts_.append(text).append(sizeof(uint64_t), '\0');
  memory_ += sizeof(Gap) + text.size() + sizeof(uint64_t);
  return index;
}

}  // namespace varlake
