#include "varlake/parquet/striper.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "varlake/parquet/leaf_values.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

/// Eight bits as eight bytes that are 0 or 1.
uint64_t SpreadBits(uint8_t bits) {
  const uint64_t own_bit = (bits * uint64_t{0x0101010101010101}) & 0x8040201008040201;
  return ((own_bit + 0x7F7F7F7F7F7F7F7F) >> 7) & 0x0101010101010101;
}

bool IsShredded(const arrow::Field& stored) {
  return stored.type()->num_fields() == 3 && IsVariant(stored);
}

/// Whether it is quicker to look up the entries of an array's dictionary than `values` of its rows.
bool HasFewCodes(const arrow::Array& array, size_t values) {
  const arrow::ArrayData* dictionary = array.data()->dictionary.get();
  return dictionary != nullptr && dictionary->GetNullCount() == 0 &&
         std::cmp_less_equal(dictionary->length, 2 * values) &&
         static_cast<const arrow::DictionaryArray&>(array).indices()->type_id() ==
             arrow::Type::INT32;
}

}  // namespace

Striper::Striper(const FilePlan& plan, std::span<ColumnEncoder> leaves)
    : shredded_schema_(*plan.shredded_schema), leaves_(leaves) {
  for (const std::string& place : VariantPlaces(*plan.schema)) {
    const Layout& layout = plan.layouts.at(place);
    if (!IsVariant(*layout)) variants_.emplace_back(place, layout);
  }
}

Status Striper::Add(const arrow::RecordBatch& batch) {
  const int64_t rows = batch.num_rows();
  const std::vector<uint8_t> top_level(rows, 0);
  leaves_left_ = leaves_;
  next_variant_ = variants_.begin();
  for (int i = 0; const auto& field : shredded_schema_.fields()) {
    column_name_ = field->name();
    ARROW_RETURN_NOT_OK(
        AddNode(*field, *batch.column(i++), {.definition = top_level, .live = rows}));
  }
  for (ColumnEncoder& leaf : leaves_) ARROW_RETURN_NOT_OK(leaf.EndRows(rows));
  return Status::OK();
}

void Striper::StepIntoOptional(const arrow::Array& array, Entries& entries, ByteBuffer& levels) {
  const uint8_t level = entries.level++;
  if (array.null_count() == array.length()) entries.live = 0;
  if (entries.live == 0) return;

  // First whether each entry's slot is valid, then the levels in a loop without branches.
  const size_t count = entries.definition.size();
  const uint8_t* definition = entries.definition.data();
  auto* next = reinterpret_cast<uint8_t*>(levels.Extend(count + sizeof(uint64_t)));
  const uint8_t* bits = array.null_bitmap_data();
  const int64_t offset = array.offset();
  if (array.null_count() == 0) {
    std::memset(next, 1, count);
  } else if (entries.slots.empty() && offset % 8 == 0) {
    for (size_t i = 0; i < count; i += 8) Store(next + i, SpreadBits(bits[(offset + i) / 8]));
  } else {
    for (size_t i = 0; i < count; ++i) {
      const int64_t slot = entries.slots.empty() ? static_cast<int64_t>(i) : entries.slots[i];
      next[i] = definition[i] == level && arrow::bit_util::GetBit(bits, offset + slot) ? 1 : 0;
    }
  }
  uint32_t live = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t step = next[i] & static_cast<uint8_t>(definition[i] == level);
    next[i] = definition[i] + step;
    live += step;
  }
  entries.definition = {next, count};
  entries.live = live;
}

Status Striper::AddNode(const arrow::Field& field, const arrow::Array& array, Entries entries) {
  if (array.type_id() == arrow::Type::EXTENSION) {
    const auto& storage = static_cast<const arrow::ExtensionArray&>(array).storage();
    return AddNode(*field.WithType(storage->type()), *storage, entries);
  }
  ByteBuffer levels;
  if (field.nullable()) StepIntoOptional(array, entries, levels);

  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::STRUCT) {
    const auto& structs = static_cast<const arrow::StructArray&>(array);
    if (IsShredded(field)) return AddVariants(field, structs, entries);
    for (int i = 0; i < type.num_fields(); ++i) {
      ARROW_RETURN_NOT_OK(AddNode(*type.field(i), *structs.field(i), entries));
    }
    return Status::OK();
  }
  if (type.id() == arrow::Type::LIST || type.id() == arrow::Type::MAP) {
    return AddList(*type.field(0), static_cast<const arrow::ListArray&>(array), entries);
  }
  leaves_left_.front().AddLevels(entries.definition, entries.repetition);
  if (entries.live != 0) {
    ARROW_RETURN_NOT_OK(WithContext(AddValues(field, array, entries), column_name_));
  }
  leaves_left_ = leaves_left_.subspan(1);
  return Status::OK();
}

Status Striper::AddVariants(const arrow::Field& field, const arrow::StructArray& variants,
                            const Entries& entries) {
  ARROW_RETURN_NOT_OK(AddNode(*field.type()->field(0), *variants.field(0), entries));
  auto& [place, shredder] = *next_variant_++;
  ARROW_ASSIGN_OR_RAISE(const SplitGroup* root,
                        WithContext(shredder.Split(variants, LiveSlots(entries)), place));
  std::span<const int32_t> live_entries;
  if (entries.live != std::ssize(entries.definition)) {
    Entries unnumbered = entries;
    unnumbered.slots = {};
    live_entries = LiveSlots(unnumbered);
  }
  leaves_left_ = groups_.Add(*root,
                             {.definition = entries.definition,
                              .repetition = entries.repetition,
                              .of_slot = live_entries,
                              .list_depth = entries.list_depth},
                             leaves_left_);
  return Status::OK();
}

Status Striper::AddList(const arrow::Field& element, const arrow::ListArray& lists,
                        const Entries& entries) {
  const int32_t* offsets = lists.raw_value_offsets();
  const size_t elements = lists.length() == 0 ? 0 : offsets[lists.length()] - offsets[0];
  const size_t most = entries.definition.size() + elements;
  std::vector<uint8_t> definition(most);
  std::vector<uint8_t> repetition(most);
  std::vector<int32_t> slots(most);
  Entries inner{.level = static_cast<uint8_t>(entries.level + 1),
                .list_depth = static_cast<uint8_t>(entries.list_depth + 1)};

  size_t count = 0;
  for (size_t i = 0; i < entries.definition.size(); ++i) {
    // A list that is empty, or that the entry does not reach, stays one entry.
    definition[count] = entries.definition[i];
    repetition[count] = entries.repetition.empty() ? 0 : entries.repetition[i];
    const size_t first = count++;
    if (entries.definition[i] != entries.level) continue;
    const size_t slot = entries.slots.empty() ? i : entries.slots[i];
    const int32_t length = offsets[slot + 1] - offsets[slot];
    for (int32_t k = 0; k < length; ++k) {
      definition[first + k] = inner.level;
      if (k != 0) repetition[count++] = inner.list_depth;
      slots[first + k] = offsets[slot] + k;
    }
    inner.live += length;
  }
  inner.definition = std::span(definition).first(count);
  inner.repetition = std::span(repetition).first(count);
  inner.slots = std::span(slots).first(count);
  return AddNode(element, *lists.values(), inner);
}

/// Valid until the next call.
std::span<int32_t> Striper::LiveSlots(const Entries& entries) {
  const size_t count = entries.definition.size();
  if (live_slots_.size() <= count) live_slots_.resize(count + 1);
  const auto slots = std::span(live_slots_).first(entries.live);
  if (slots.size() == count && entries.slots.empty()) {
    std::iota(slots.begin(), slots.end(), 0);
  } else {
    int32_t* next = live_slots_.data();
    for (size_t i = 0; i < count; ++i) {
      *next = entries.slots.empty() ? static_cast<int32_t>(i) : entries.slots[i];
      next += static_cast<int>(entries.definition[i] == entries.level);
    }
  }
  return slots;
}

Status Striper::AddValues(const arrow::Field& field, const arrow::Array& array,
                          const Entries& entries) {
  const std::span<int32_t> slots = LiveSlots(entries);
  if (!field.nullable() && array.null_count() != 0 &&
      std::ranges::any_of(slots, [&](int32_t slot) { return array.IsNull(slot); })) {
    return Status::Invalid(Quoted(field.name()), " is required but holds NULL");
  }

  ColumnEncoder& leaf = leaves_left_.front();
  if (!BinaryColumn::Supports(*field.type())) {
    fixed_.Clear();
    GatherFixedWidth(*array.data(), slots, leaf.column(), fixed_);
    leaf.AddFixedWidthValues(fixed_.view());
    return Status::OK();
  }
  if (!HasFewCodes(array, slots.size())) {
    ARROW_RETURN_NOT_OK(GatherStrings(array, slots));
    leaf.AddValues(strings_);
    return Status::OK();
  }
  const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
  std::vector<int32_t> entries_of_dictionary(coded.dictionary()->length());
  std::iota(entries_of_dictionary.begin(), entries_of_dictionary.end(), 0);
  ARROW_RETURN_NOT_OK(GatherStrings(*coded.dictionary(), entries_of_dictionary));
  const auto* codes = array.data()->GetValues<int32_t>(1);
  for (int32_t& slot : slots) slot = codes[slot];
  leaf.AddCodedValues(strings_, slots);
  return Status::OK();
}

Status Striper::GatherStrings(const arrow::Array& array, std::span<const int32_t> slots) {
  strings_.resize(slots.size());
  std::string_view* next = strings_.data();
  if (arrow::is_binary_like(array.type_id())) {
    const auto* offsets = array.data()->GetValues<int32_t>(1);
    const char* bytes = array.data()->GetValues<char>(2, 0);
    for (const int32_t slot : slots) *next++ = {bytes + offsets[slot], bytes + offsets[slot + 1]};
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const auto column, BinaryColumn::Make(arrow::MakeArray(array.data())));
  for (const int32_t slot : slots) *next++ = column[slot];
  return Status::OK();
}

}  // namespace varlake
