#include "varlake/shredding/shred_column.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <cstring>
#include <limits>

namespace varlake {
namespace {

using ArrayDataResult = Result<std::shared_ptr<arrow::ArrayData>>;

SparseValidity ValidityOf(std::span<const int32_t> slots, int64_t length) {
  SparseValidity validity;
  validity.Reset(length);
  validity.Set(slots);
  return validity;
}

ArrayDataResult BytesColumn(std::shared_ptr<arrow::DataType> type, int64_t length,
                            std::span<const int32_t> slots,
                            std::span<const std::string_view> values) {
  size_t size = 0;
  for (const std::string_view value : values) size += value.size();
  if (size > std::numeric_limits<int32_t>::max()) {
    return Status::CapacityError("one shredded column exceeds 2 GiB; shred fewer rows at once");
  }
  SparseOffsets offsets;
  offsets.Reset(length);
  ByteBuffer bytes;
  bytes.Reserve(size);
  for (size_t i = 0; i < slots.size(); ++i) {
    offsets.Start(slots[i], bytes.size());
    bytes.Append(values[i]);
  }
  return ValidityOf(slots, length).Finish(std::move(type), {offsets.Finish(size), bytes.Finish()});
}

template <size_t kWidth>
void Spread(const SplitGroup& group, ByteBuffer& out) {
  out.AppendZeros(group.length * kWidth);
  for (const char* next = group.numbers.data(); const int32_t slot : group.typed_slots) {
    std::memcpy(out.data() + slot * kWidth, next, kWidth);
    next += kWidth;
  }
}

std::shared_ptr<arrow::Buffer> SpreadNumbers(const SplitGroup& group) {
  ByteBuffer out;
  switch (group.typed_type->bit_width()) {
    case 1:
      out.AppendZeros((group.length + 7) / 8);
      for (const char* next = group.numbers.data(); const int32_t slot : group.typed_slots) {
        arrow::bit_util::SetBitTo(out.As<uint8_t>().data(), slot, *next++ != 0);
      }
      break;
    case 8:
      Spread<1>(group, out);
      break;
    case 16:
      Spread<2>(group, out);
      break;
    case 32:
      Spread<4>(group, out);
      break;
    case 64:
      Spread<8>(group, out);
      break;
    default:
      Spread<16>(group, out);
  }
  return out.Finish();
}

std::shared_ptr<arrow::Buffer> SpreadOffsets(const SplitGroup& lists) {
  SparseOffsets offsets;
  offsets.Reset(lists.length);
  int32_t end = 0;
  for (size_t i = 0; i < lists.typed_slots.size(); ++i) {
    offsets.Start(lists.typed_slots[i], end);
    end = lists.list_ends[i];
  }
  return offsets.Finish(end);
}

ArrayDataResult TypedColumn(const SplitGroup& group) {
  const std::shared_ptr<arrow::DataType>& type = group.typed_type;
  if (arrow::is_binary_like(type->id())) {
    return BytesColumn(type, group.length, group.typed_slots, group.texts);
  }
  arrow::BufferVector buffers;
  if (type->id() != arrow::Type::STRUCT) {
    buffers = {type->id() == arrow::Type::LIST ? SpreadOffsets(group) : SpreadNumbers(group)};
  }
  auto typed = ValidityOf(group.typed_slots, group.length).Finish(type, std::move(buffers));
  for (int i = 0; const SplitGroup* child : group.children) {
    ARROW_ASSIGN_OR_RAISE(auto columns, ColumnsOf(*child));
    typed->child_data.push_back(arrow::ArrayData::Make(type->field(i++)->type(), child->length,
                                                       {nullptr}, std::move(columns), 0));
  }
  return typed;
}

}  // namespace

void SparseValidity::Set(std::span<const int32_t> slots) {
  if (slots.empty() || slots.back() - slots.front() >= std::ssize(slots)) {
    for (const int32_t slot : slots) Set(slot);
    return;
  }
  arrow::bit_util::SetBitsTo(bits_.As<uint8_t>().data(), slots.front(), std::ssize(slots), true);
  valid_ += std::ssize(slots);
}

std::shared_ptr<arrow::ArrayData> SparseValidity::Finish(std::shared_ptr<arrow::DataType> type,
                                                         arrow::BufferVector buffers) {
  buffers.insert(buffers.begin(), FinishBitmap());
  return arrow::ArrayData::Make(std::move(type), length_, std::move(buffers), length_ - valid_);
}

Result<arrow::ArrayDataVector> ColumnsOf(const SplitGroup& group) {
  arrow::ArrayDataVector columns;
  ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), BytesColumn(arrow::binary(), group.length,
                                                            group.residual_slots, group.residuals));
  if (group.typed_type == nullptr) return columns;
  ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), TypedColumn(group));
  return columns;
}

}  // namespace varlake
