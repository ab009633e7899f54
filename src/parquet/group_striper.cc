#include "varlake/parquet/group_striper.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/parquet/leaf_values.h"

namespace varlake {
namespace {

/// Marks one more level as defined in the entries of `slots`.
void Raise(std::span<uint8_t> levels, std::span<const int32_t> slots,
           std::span<const int32_t> entry_of_slot) {
  if (slots.size() == levels.size()) {
    for (uint8_t& level : levels) ++level;
  } else if (entry_of_slot.empty()) {
    for (const int32_t slot : slots) ++levels[slot];
  } else {
    for (const int32_t slot : slots) ++levels[entry_of_slot[slot]];
  }
}

void AddLevels(const GroupEntries& entries, std::span<const int32_t> slots, ColumnEncoder& leaf) {
  Raise(leaf.AddLevels(entries.definition, entries.repetition), slots, entries.of_slot);
}

}  // namespace

std::span<ColumnEncoder> GroupStriper::Add(const SplitGroup& group, const GroupEntries& entries,
                                           std::span<ColumnEncoder> leaves) {
  AddLevels(entries, group.residual_slots, leaves.front());
  if (!group.residuals.empty()) leaves.front().AddValues(group.residuals);
  leaves = leaves.subspan(1);
  if (group.typed_type == nullptr) return leaves;
  if (group.typed_type->id() == arrow::Type::STRUCT) return AddFields(group, entries, leaves);
  if (group.typed_type->id() == arrow::Type::LIST) return AddElements(group, entries, leaves);

  AddLevels(entries, group.typed_slots, leaves.front());
  if (!group.texts.empty()) leaves.front().AddValues(group.texts);
  if (!group.numbers.empty()) AddNumbers(group, leaves.front());
  return leaves.subspan(1);
}

std::span<ColumnEncoder> GroupStriper::AddFields(const SplitGroup& objects, GroupEntries entries,
                                                 std::span<ColumnEncoder> leaves) {
  std::vector<uint8_t> definition;
  if (!objects.typed_slots.empty()) {
    definition.assign(entries.definition.begin(), entries.definition.end());
    Raise(definition, objects.typed_slots, entries.of_slot);
    entries.definition = definition;
  }
  for (const SplitGroup* field : objects.children) leaves = Add(*field, entries, leaves);
  return leaves;
}

std::span<ColumnEncoder> GroupStriper::AddElements(const SplitGroup& lists,
                                                   const GroupEntries& entries,
                                                   std::span<ColumnEncoder> leaves) {
  const SplitGroup& elements = *lists.children.front();
  const auto depth = static_cast<uint8_t>(entries.list_depth + 1);
  std::vector<uint8_t> definition(entries.definition.size() + elements.length);
  std::vector<uint8_t> repetition(definition.size());
  std::vector<int32_t> entry_of_element(elements.length);
  int32_t count = 0;
  size_t copied = 0;
  const auto copy_until = [&](size_t end) {
    const auto copy = [&](std::span<const uint8_t> levels, std::vector<uint8_t>& out) {
      std::ranges::copy(levels.subspan(copied, end - copied), out.begin() + count);
    };
    copy(entries.definition, definition);
    if (!entries.repetition.empty()) copy(entries.repetition, repetition);
    count += static_cast<int32_t>(end - copied);
    copied = end;
  };
  int32_t element = 0;
  for (size_t i = 0; i < lists.typed_slots.size(); ++i) {
    // The list's own entry is that of its first element, or stands for it if it is empty.
    const int32_t slot = lists.typed_slots[i];
    copy_until(1 + (entries.of_slot.empty() ? slot : entries.of_slot[slot]));
    ++definition[count - 1];
    if (element == lists.list_ends[i]) continue;
    const uint8_t level = ++definition[count - 1];
    entry_of_element[element] = count - 1;
    for (++element; element < lists.list_ends[i]; ++element, ++count) {
      definition[count] = level;
      repetition[count] = depth;
      entry_of_element[element] = count;
    }
  }
  copy_until(entries.definition.size());
  return Add(elements,
             {.definition = std::span(definition).first(count),
              .repetition = std::span(repetition).first(count),
              .of_slot = entry_of_element,
              .list_depth = depth},
             leaves);
}

void GroupStriper::AddNumbers(const SplitGroup& group, ColumnEncoder& leaf) {
  const arrow::DataType& type = *group.typed_type;
  if (type.id() == arrow::Type::BOOL || type.byte_width() == 4 || type.byte_width() == 8) {
    leaf.AddFixedWidthValues(group.numbers.view());
    return;
  }
  const size_t count = group.typed_slots.size();
  while (counting_.size() < count) counting_.push_back(static_cast<int32_t>(counting_.size()));
  numbers_.Clear();
  GatherNumbers(type, group.numbers.data(), std::span(counting_).first(count), leaf.column(),
                numbers_);
  leaf.AddFixedWidthValues(numbers_.view());
}

}  // namespace varlake
