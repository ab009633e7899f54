#include "varlake/shredding/row_mask.h"

#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>

namespace varlake {

RowMask::RowMask(int64_t length, const Validity& validity) : RowMask(length) {
  if (length == 0) return;
  auto* bits = reinterpret_cast<uint8_t*>(words_.data());
  if (validity.bits() == nullptr) {
    arrow::bit_util::SetBitsTo(bits, 0, length, true);
  } else {
    arrow::internal::CopyBitmap(validity.bits(), validity.offset(), length, bits, 0);
  }
}

void RowMask::Keep(const Validity& validity) {
  if (validity.bits() == nullptr) return;
  const RowMask valid(length_, validity);
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= valid.words_[i];
}

void RowMask::AddValid(const RowMask& among, const Validity& validity) {
  const RowMask valid(length_, validity);
  for (size_t i = 0; i < words_.size(); ++i) words_[i] |= among.words_[i] & valid.words_[i];
}

void RowMask::AddNull(const RowMask& among, const Validity& validity) {
  if (validity.bits() == nullptr) return;
  const RowMask valid(length_, validity);
  for (size_t i = 0; i < words_.size(); ++i) words_[i] |= among.words_[i] & ~valid.words_[i];
}

void RowMask::Remove(const RowMask& other) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
}

std::vector<int32_t> RowMask::PositionsIn(const RowSelection& rows) const {
  std::vector<int32_t> positions;
  if (std::ranges::none_of(words_, std::identity())) return positions;
  if (!rows.is_all()) {
    for (int32_t i = 0; i < rows.size(); ++i) {
      if (arrow::bit_util::GetBit(bits(), rows[i])) positions.push_back(i);
    }
    return positions;
  }
  for (size_t i = 0; i < words_.size(); ++i) {
    for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
      positions.push_back(static_cast<int32_t>(i * 64 + std::countr_zero(word)));
    }
  }
  return positions;
}

Result<std::shared_ptr<arrow::Array>> RowMask::AsValidityOf(const arrow::Array& array) const {
  int64_t null_count = length_;
  for (const uint64_t word : words_) null_count -= std::popcount(word);

  auto data = array.data()->Copy();
  data->null_count = null_count;
  data->buffers[0] = nullptr;
  if (null_count != 0) {
    ARROW_ASSIGN_OR_RAISE(data->buffers[0], arrow::AllocateEmptyBitmap(data->offset + length_));
    arrow::internal::CopyBitmap(bits(), 0, length_, data->buffers[0]->mutable_data(), data->offset);
  }
  return arrow::MakeArray(data);
}

}  // namespace varlake
