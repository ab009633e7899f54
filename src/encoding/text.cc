#include "varlake/encoding/text.h"

#include <arrow/util/binary_view_util.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/encoding/simd.h"

namespace varlake::lazy {
namespace {

using View = arrow::BinaryViewType::c_type;

Status TooLarge(const arrow::DataType& type) {
  return Status::CapacityError("the rows are too large for one array of ", type);
}

bool IsAscii(std::string_view text) {
  return Vectorized([=] {
    uint8_t all_bits = 0;
    for (const char byte : text) all_bits |= static_cast<uint8_t>(byte);
    return all_bits < 0x80;
  });
}

/// For each size up to 12, the bits of a view that hold that many bytes inline.
constexpr auto kInlineMasks = [] {
  std::array<std::array<uint64_t, 2>, arrow::BinaryViewType::kInlineSize + 1> masks{};
  for (size_t size = 0; size < masks.size(); ++size) {
    const UInt128 mask = ((UInt128{1} << (8 * size)) - 1) << 32;
    masks[size] = {static_cast<uint64_t>(mask), static_cast<uint64_t>(mask >> 64)};
  }
  return masks;
}();

Result<BufferPtr> MakeViews(std::span<const int64_t> offsets, const arrow::Buffer& bytes) {
  constexpr int64_t kInline = arrow::BinaryViewType::kInlineSize;
  const int64_t rows = std::ssize(offsets) - 1;
  ARROW_ASSIGN_OR_RAISE(BufferPtr views, Allocate(rows * sizeof(View)));
  auto* out = views->mutable_data_as<uint64_t>();
  const uint8_t* data = bytes.data();
  const int64_t first = offsets[0];
  const int64_t last_wide_load = bytes.size() - kInline;
  int64_t row = 0;
  // Both forms of a view are made and one is chosen, since a branch on the size often misses.
  for (; row < rows && offsets[row] <= last_wide_load; ++row) {
    const int64_t start = offsets[row];
    const int64_t size = offsets[row + 1] - start;
    const auto& mask = kInlineMasks[std::min(size, kInline)];
    const uint64_t rest = Load<uint64_t>(data + start + 4) & mask[1];
    out[2 * row] = size | (uint64_t{Load<uint32_t>(data + start)} << 32 & mask[0]);
    out[2 * row + 1] = size <= kInline ? rest : static_cast<uint64_t>(start - first) << 32;
  }
  for (; row < rows; ++row) {
    Store(out + 2 * row,
          arrow::util::ToInlineBinaryView(data + offsets[row],
                                          static_cast<int32_t>(offsets[row + 1] - offsets[row])));
  }
  return views;
}

template <typename Array>
void ViewRowsOf(const arrow::Array& array, std::span<Bytes> out) {
  const auto& rows = static_cast<const Array&>(array);
  for (int64_t row = 0; row < std::ssize(out); ++row) {
    out[row] = rows.IsValid(row) ? Bytes(rows.GetView(row)) : std::nullopt;
  }
}

}  // namespace

bool IsText(const arrow::DataType& type) {
  return arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW;
}

bool DifferInLayoutAlone(const arrow::DataType& left, const arrow::DataType& right) {
  return IsTextOrBytes(left) && IsTextOrBytes(right) && IsText(left) == IsText(right);
}

Status CheckTextOrBytes(const arrow::DataType& type) {
  return IsTextOrBytes(type) ? Status::OK() : Status::TypeError(type, " is neither text nor bytes");
}

Result<BufferPtr> OffsetsFor(const arrow::DataType& type, std::span<const int64_t> offsets) {
  return VisitOffsetType(type, [&]<typename T>(T) -> Result<BufferPtr> {
    const int64_t first = offsets.front();
    if (offsets.back() - first > std::numeric_limits<T>::max()) return TooLarge(type);
    ARROW_ASSIGN_OR_RAISE(BufferPtr buffer, Allocate(offsets.size() * sizeof(T)));
    Vectorized([=, out = buffer->mutable_data_as<T>()] {
      for (size_t i = 0; i < offsets.size(); ++i) out[i] = static_cast<T>(offsets[i] - first);
    });
    return buffer;
  });
}

Result<ArrayPtr> MakeText(const TypePtr& type, std::span<const int64_t> offsets,
                          const BufferPtr& bytes, BufferPtr validity) {
  const int64_t size = offsets.back() - offsets.front();
  if (HasViews(*type) && size > INT32_MAX) return TooLarge(*type);
  ARROW_ASSIGN_OR_RAISE(BufferPtr index,
                        HasViews(*type) ? MakeViews(offsets, *bytes) : OffsetsFor(*type, offsets));
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, std::ssize(offsets) - 1,
      {std::move(validity), std::move(index), arrow::SliceBuffer(bytes, offsets.front(), size)}));
}

Status CheckUtf8(std::string_view text) {
  return simdjson::validate_utf8(text) ? Status::OK() : Status::Invalid("text is not UTF-8");
}

Status CheckUtf8(const arrow::DataType& type, std::span<const int64_t> offsets,
                 const BufferPtr& bytes, const BufferPtr& validity) {
  const std::string_view all = std::string_view(*bytes).substr(0, offsets.back());
  if (!IsText(type) || IsAscii(all.substr(offsets.front()))) return Status::OK();
  const auto splits_character = [&](size_t at) {
    return at < all.size() && (all[at] & 0xC0) == 0x80;
  };
  if (simdjson::validate_utf8(all.substr(offsets.front())) &&
      std::ranges::none_of(offsets, splits_character)) {
    return Status::OK();
  }
  for (int64_t row = 0; row + 1 < std::ssize(offsets); ++row) {
    if (!IsSet(validity, row)) continue;
    ARROW_RETURN_NOT_OK(CheckUtf8(all.substr(offsets[row], offsets[row + 1] - offsets[row])));
  }
  return Status::OK();
}

Result<ArrayPtr> CopyText(const TypePtr& type, std::span<const Bytes> rows, bool check_utf8) {
  std::vector<int64_t> offsets(rows.size() + 1);
  bool has_nulls = false;
  for (size_t i = 0; i < rows.size(); ++i) {
    offsets[i + 1] = offsets[i] + (rows[i] ? std::ssize(*rows[i]) : 0);
    has_nulls |= !rows[i];
  }
  if (offsets.back() > INT32_MAX && !arrow::is_large_binary_like(type->id()))
    return TooLarge(*type);
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, Allocate(offsets.back()));
  char* out = bytes->mutable_data_as<char>();
  for (const Bytes& row : rows) {
    if (row) out = std::ranges::copy(*row, out).out;
  }
  BufferPtr validity;
  if (has_nulls) {
    ARROW_ASSIGN_OR_RAISE(
        validity, MakeBits(std::ssize(rows), [=](int64_t i) { return rows[i].has_value(); }));
  }
  if (check_utf8) ARROW_RETURN_NOT_OK(CheckUtf8(*type, offsets, bytes, validity));
  return MakeText(type, offsets, bytes, std::move(validity));
}

void ViewRows(const arrow::Array& array, std::span<Bytes> out) {
  if (HasViews(*array.type())) {
    ViewRowsOf<arrow::BinaryViewArray>(array, out);
  } else if (arrow::is_large_binary_like(array.type_id())) {
    ViewRowsOf<arrow::LargeBinaryArray>(array, out);
  } else {
    ViewRowsOf<arrow::BinaryArray>(array, out);
  }
}

Result<ArrayPtr> InLayout(const TypePtr& type, const ArrayPtr& array) {
  std::vector<Bytes> rows(array->length());
  ViewRows(*array, rows);
  return CopyText(type, rows, /*check_utf8=*/false);
}

}  // namespace varlake::lazy
