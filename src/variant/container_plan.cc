#include "varlake/variant/container_plan.h"

#include <algorithm>
#include <numeric>

namespace varlake {
namespace {

constexpr uint8_t kOffsetWidthBits = 0b1100;

/// Short runs are moved as one block that ends where they do. What lands before is overwritten.
constexpr size_t kBlock = 32;

/// `lowest` is the first byte that may be read.
char* Prepend(char* front, const char* bytes, size_t size, const char* lowest) {
  if (size <= kBlock && bytes + size - lowest >= ptrdiff_t{kBlock}) {
    std::memcpy(front - kBlock, bytes + size - kBlock, kBlock);
  } else if (size != 0) {
    std::memcpy(front - size, bytes, size);
  }
  return front - size;
}

}  // namespace

ContainerPlan::ContainerPlan(VariantValue model) : counts_and_ids_(kBlock, '\0') {
  Place next;
  Add(model, next);
  headers_from_.resize(containers_.size() + 1);
}

size_t ContainerPlan::memory() const {
  return sizeof(*this) + containers_.size() * sizeof(Container) + members_.size() * sizeof(Place) +
         counts_and_ids_.size();
}

void ContainerPlan::Add(VariantValue value, Place& next) {
  if (!IsContainer(value.type())) {
    ++next.scalars;
    return;
  }
  const VariantContainer members = value.AsContainer();
  const auto first_byte = static_cast<uint8_t>(value.bytes()[0]);
  const size_t offset_width = 1 + ((first_byte & kOffsetWidthBits) >> 2);
  const size_t ids_size =
      value.bytes().size() - 1 - (members.size() + 1) * offset_width - members.payload_size();
  const size_t index = next.headers++;
  const size_t first_member = members_.size();
  containers_.push_back({.scalars_before = next.scalars,
                         .first_member = static_cast<uint32_t>(first_member),
                         .members = members.size(),
                         .ids_start = static_cast<uint32_t>(counts_and_ids_.size()),
                         .ids_size = static_cast<uint32_t>(ids_size),
                         .first_byte = static_cast<uint8_t>(first_byte & ~kOffsetWidthBits)});
  counts_and_ids_ += value.bytes().substr(1, ids_size);
  members_.resize(first_member + members.size());

  std::vector<uint32_t> stored_order(members.size());
  std::iota(stored_order.begin(), stored_order.end(), 0);
  std::ranges::sort(stored_order, {}, [&](uint32_t i) { return members.BytesFrom(i).begin(); });
  for (const uint32_t i : stored_order) {
    members_[first_member + i] = next;
    Add(members.At(i).ValueOrDie(), next);
  }
  containers_[index].end = next;
}

// From the back, so that the sizes in each header are known by the time that it is written.
std::string_view ContainerPlan::Fill(std::string_view scalars, std::span<const uint32_t> starts,
                                     ByteBuffer& room) {
  const size_t most = kBlock + scalars.size() + counts_and_ids_.size() +
                      sizeof(uint32_t) * (members_.size() + 2 * containers_.size());
  room.Clear();
  char* const end = room.Extend(most) + most;
  char* front = end;
  uint32_t* const headers_from = headers_from_.data();
  const char* const counts_and_ids = counts_and_ids_.data();
  auto scalars_left = static_cast<uint32_t>(scalars.size());
  for (size_t index = containers_.size(); index-- != 0;) {
    const Container container = containers_[index];
    const uint32_t start = starts[container.scalars_before];
    front = Prepend(front, scalars.begin() + start, scalars_left - start, scalars.begin());
    scalars_left = start;

    const uint32_t later_headers = headers_from[index + 1];
    const auto offset_of = [&](Place place) {
      return starts[place.scalars] - start + later_headers - headers_from[place.headers];
    };
    const uint32_t payload_size = offset_of(container.end);
    const int width = WidthFor(payload_size);
    const auto prepend_offset = [&](uint32_t offset) {
      Store(front - sizeof(offset), offset << (32 - 8 * width));
      front -= width;
    };
    const char* const payload = front;
    prepend_offset(payload_size);
    const Place* const members = members_.data() + container.first_member;
    for (size_t i = container.members; i-- != 0;) prepend_offset(offset_of(members[i]));
    front =
        Prepend(front, counts_and_ids + container.ids_start, container.ids_size, counts_and_ids);
    *--front = static_cast<char>(container.first_byte | (width - 1) << 2);
    headers_from[index] = later_headers + (payload - front);
  }
  return {front, end};
}

}  // namespace varlake
