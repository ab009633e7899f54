#include "varlake/parquet/levels.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

constexpr int64_t kWordBits = 64;

/// Calls `visit(first slot, bits)` for each 64 slots. Bits beyond the last are zero.
template <typename Visit>
void VisitWords(const SlotValidity& slots, Visit visit) {
  const uint8_t* bits = slots.bitmap->data();
  for (int64_t first = 0; first < slots.length; first += kWordBits) {
    uint64_t word = 0;
    if (first + kWordBits <= slots.length) {
      word = Load<uint64_t>(bits + first / 8);
    } else {
      std::memcpy(&word, bits + first / 8, (slots.length - first + 7) / 8);
    }
    visit(first, word);
  }
}

template <typename T>
std::shared_ptr<arrow::Buffer> SpreadFixed(const arrow::ArrayData& values,
                                           const SlotValidity& slots) {
  ByteBuffer spread;
  spread.AppendZeros(slots.length * sizeof(T));
  const T* next = values.GetValues<T>(1);
  T* out = spread.As<T>().data();
  VisitWords(slots, [&](int64_t first, uint64_t word) {
    for (; word != 0; word &= word - 1) out[first + std::countr_zero(word)] = *next++;
  });
  return spread.Finish();
}

std::shared_ptr<arrow::Buffer> SpreadBits(const arrow::ArrayData& values,
                                          const SlotValidity& slots) {
  ByteBuffer spread;
  spread.AppendZeros((slots.length + 7) / 8);
  int64_t next = values.offset;
  VisitWords(slots, [&](int64_t first, uint64_t word) {
    for (; word != 0; word &= word - 1) {
      arrow::bit_util::SetBitTo(spread.As<uint8_t>().data(), first + std::countr_zero(word),
                                arrow::bit_util::GetBit(values.buffers[1]->data(), next++));
    }
  });
  return spread.Finish();
}

std::shared_ptr<arrow::Buffer> SpreadOffsets(const arrow::ArrayData& values,
                                             const SlotValidity& slots) {
  ByteBuffer spread;
  spread.Reserve((slots.length + 1 + kWordBits) * sizeof(int32_t));
  auto* out = reinterpret_cast<int32_t*>(spread.Extend((slots.length + 1) * sizeof(int32_t)));
  const auto* offset = values.GetValues<int32_t>(1);
  *out++ = *offset;
  VisitWords(slots, [&](int64_t first, uint64_t word) {
    if (word == 0) {
      std::fill_n(out + first, kWordBits, *offset);
      return;
    }
    for (int64_t i = 0; i < kWordBits; ++i, word >>= 1) out[first + i] = *(offset += word & 1);
  });
  return spread.Finish();
}

}  // namespace

uint8_t LargestLevel(std::span<const uint8_t> levels) {
  uint8_t largest = 0;
  for (const uint8_t level : levels) largest = std::max(largest, level);
  return largest;
}

SlotValidity SlotValidity::Of(std::span<const uint8_t> levels, uint8_t least) {
  SlotValidity slots{.length = std::ssize(levels)};
  if (least == 0) return slots;
  ByteBuffer bitmap;
  auto* bits = reinterpret_cast<uint8_t*>(bitmap.Extend((levels.size() + 7) / 8));
  const auto gather = [&](uint64_t word) { return TopBits(LevelsAtLeast(word, least)); };
  const size_t whole = levels.size() / 8;
  for (size_t i = 0; i < whole; ++i) bits[i] = gather(Load<uint64_t>(&levels[i * 8]));
  if (const size_t rest = levels.size() % 8; rest != 0) {
    uint64_t word = 0;
    std::memcpy(&word, &levels[whole * 8], rest);
    bits[whole] = gather(word);
  }
  slots.null_count = slots.length - arrow::internal::CountSetBits(bits, 0, slots.length);
  if (slots.null_count != 0) slots.bitmap = bitmap.Finish();
  return slots;
}

std::shared_ptr<arrow::ArrayData> SpreadValues(std::shared_ptr<arrow::ArrayData> values,
                                               const SlotValidity& slots) {
  if (slots.bitmap == nullptr) return values;
  auto spread = values->Copy();
  switch (values->type->bit_width()) {
    case 1:
      spread->buffers[1] = SpreadBits(*values, slots);
      break;
    case 8:
      spread->buffers[1] = SpreadFixed<uint8_t>(*values, slots);
      break;
    case 16:
      spread->buffers[1] = SpreadFixed<uint16_t>(*values, slots);
      break;
    case 32:
      spread->buffers[1] = SpreadFixed<uint32_t>(*values, slots);
      break;
    case 64:
      spread->buffers[1] = SpreadFixed<uint64_t>(*values, slots);
      break;
    case 128:
      spread->buffers[1] = SpreadFixed<Int128>(*values, slots);
      break;
    default:
      spread->buffers[1] = SpreadOffsets(*values, slots);
  }
  spread->buffers[0] = slots.bitmap;
  spread->offset = 0;
  spread->length = slots.length;
  spread->null_count = slots.null_count;
  return spread;
}

}  // namespace varlake
