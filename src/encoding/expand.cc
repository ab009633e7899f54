#include "varlake/encoding/expand.h"

#include <arrow/array/util.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "varlake/encoding/gather.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/text.h"

namespace varlake::lazy {
namespace {

using arrow::bit_util::GetBit;
using arrow::bit_util::SetBitTo;

/// A run is written 64 bytes at a time, so most take one store. The next overwrites the excess.
template <typename T>
void FillRuns(const uint8_t* values, int64_t runs, Places ends, int64_t length, T* out) {
  Vectorized([=] {
    constexpr int64_t kStep = 64 / sizeof(T);
    int64_t start = 0;
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t end = run + 1 < runs ? ends[run] : length;
      const T value = Load<T>(values + run * sizeof(T));
      do {
        for (int64_t i = 0; i < kStep; ++i) out[start + i] = value;
        start += kStep;
      } while (start < end);
      start = end;
    }
  });
}

Result<BufferPtr> RepeatFixed(const uint8_t* values, int width, int64_t runs, Places ends,
                              int64_t length) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr rows, Allocate(length * width));
  VisitWidth(width, [&]<typename T>(T) {
    FillRuns(values, runs, ends, length, rows->mutable_data_as<T>());
  });
  return rows;
}

Result<BufferPtr> RepeatBits(const arrow::ArrayData& values, int buffer, Places ends,
                             int64_t length) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bits, AllocateBits(length, false));
  for (int64_t run = 0, start = 0; run < values.length; ++run) {
    const int64_t end = run + 1 < values.length ? ends[run] : length;
    if (GetBit(values.buffers[buffer]->data(), values.offset + run)) {
      arrow::bit_util::SetBitsTo(bits->mutable_data(), start, end - start, true);
    }
    start = end;
  }
  return bits;
}

void Scatter(const arrow::Array& values, int width, Places places, uint8_t* out) {
  VisitWidth(width, [=, from = ValuesOf(values, width)]<typename T>(T) {
    for (int64_t i = 0; i < places.size(); ++i) {
      std::memcpy(out + places[i] * sizeof(T), from + i * sizeof(T), sizeof(T));
    }
  });
}

void ScatterValidity(const arrow::Array& values, Places places, arrow::Buffer& validity) {
  uint8_t* out = validity.mutable_data();
  const uint8_t* valid = values.null_bitmap_data();
  const int64_t offset = values.offset();
  for (int64_t i = 0; i < places.size(); ++i) {
    SetBitTo(out, places[i], valid == nullptr || GetBit(valid, offset + i));
  }
}

/// Text among rows that are NULL or empty keeps its bytes where they are.
Result<ArrayPtr> SpreadText(bool fill_is_valid, int64_t length, Places places,
                            const arrow::Array& values) {
  arrow::BufferVector buffers = values.data()->buffers;
  buffers[0] = nullptr;
  if (!fill_is_valid || values.null_count() != 0) {
    ARROW_ASSIGN_OR_RAISE(buffers[0], AllocateBits(length, fill_is_valid));
    ScatterValidity(values, places, *buffers[0]);
  }
  if (HasViews(*values.type())) {
    ARROW_ASSIGN_OR_RAISE(buffers[1], Allocate(length * arrow::BinaryViewType::kSize));
    std::memset(buffers[1]->mutable_data(), 0, buffers[1]->size());
    Scatter(values, arrow::BinaryViewType::kSize, places, buffers[1]->mutable_data());
  } else {
    // An offset holds up to and including the row of the next value.
    const int width =
        VisitOffsetType(*values.type(), [](auto zero) -> int { return sizeof(zero); });
    ARROW_ASSIGN_OR_RAISE(buffers[1], RepeatFixed(ValuesOf(values, width), width, places.size() + 1,
                                                  {places.stored, places.origin - 1}, length + 1));
  }
  return arrow::MakeArray(arrow::ArrayData::Make(values.type(), length, std::move(buffers)));
}

}  // namespace

Result<ArrayPtr> Repeat(const arrow::Array& values, Places ends, int64_t length) {
  const arrow::ArrayData& data = *values.data();
  if (values.null_count() == data.length) return arrow::MakeArrayOfNull(data.type, length);
  const int width = HasViews(*data.type) ? arrow::BinaryViewType::kSize : WidthOf(*data.type);
  if (width == 0 && values.type_id() != arrow::Type::BOOL) {
    std::vector<int32_t> runs(data.length);
    std::iota(runs.begin(), runs.end(), 0);
    ARROW_ASSIGN_OR_RAISE(BufferPtr codes, RepeatFixed(reinterpret_cast<uint8_t*>(runs.data()),
                                                       sizeof(int32_t), data.length, ends, length));
    return Gather(values, *MakeFlat(arrow::int32(), length, nullptr, std::move(codes)));
  }
  arrow::BufferVector buffers = data.buffers;
  ARROW_ASSIGN_OR_RAISE(buffers[0],
                        values.null_count() != 0 ? RepeatBits(data, 0, ends, length) : nullptr);
  ARROW_ASSIGN_OR_RAISE(buffers[1], width == 0 ? RepeatBits(data, 1, ends, length)
                                               : RepeatFixed(ValuesOf(values, width), width,
                                                             data.length, ends, length));
  return arrow::MakeArray(arrow::ArrayData::Make(data.type, length, std::move(buffers)));
}

Result<ArrayPtr> Overlay(ArrayPtr base, Places places, const arrow::Array& values) {
  if (places.size() == 0) return base;
  ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(std::move(base)));
  uint8_t* out = data->buffers[1]->mutable_data();
  if (values.type_id() == arrow::Type::BOOL) {
    const auto& booleans = static_cast<const arrow::BooleanArray&>(values);
    for (int64_t i = 0; i < places.size(); ++i) SetBitTo(out, places[i], booleans.Value(i));
  } else {
    Scatter(values, WidthOf(*data->type), places, out);
  }
  if (values.null_count() != 0) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, AllocateBits(data->length, true));
    ScatterValidity(values, places, *valid);
    return WithValidity(arrow::MakeArray(data), valid);
  }
  return arrow::MakeArray(data);
}

Result<ArrayPtr> Spread(const ArrayPtr& fill, int64_t length, Places places,
                        const ArrayPtr& values) {
  const TypePtr& type = fill->type();
  if (places.size() == 0) return Repeat(*fill, {}, length);
  if (WidthOf(*type) != 0 || type->id() == arrow::Type::BOOL) {
    if (fill->IsValid(0)) {
      ARROW_ASSIGN_OR_RAISE(ArrayPtr filled, Repeat(*fill, {}, length));
      return Overlay(std::move(filled), places, *values);
    }
    ARROW_ASSIGN_OR_RAISE(BufferPtr zeros, AllocateBits(length * type->bit_width(), false));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity, AllocateBits(length, false));
    ScatterValidity(*values, places, *validity);
    ArrayPtr filled = MakeFlat(type, length, validity, std::move(zeros));
    return Overlay(std::move(filled), places, *values);
  }
  if (IsTextOrBytes(*type)) {
    Bytes text;
    ViewRows(*fill, {&text, 1});
    if (!text || text->empty()) return SpreadText(text.has_value(), length, places, *values);
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr table, Join({fill, values}));
  std::vector<int32_t> codes(length);
  for (int32_t i = 0; i < places.size(); ++i) codes[places[i]] = i + 1;
  return Gather(*table, arrow::Int32Array(length, arrow::Buffer::FromVector(std::move(codes))));
}

Result<ArrayPtr> AmongNulls(const ArrayPtr& values, Rows rows, int64_t length) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr null, arrow::MakeArrayOfNull(values->type(), 1));
  const std::span places(reinterpret_cast<const uint64_t*>(rows.data()), rows.size());
  return Spread(null, length, {places}, values);
}

}  // namespace varlake::lazy
