#pragma once

#include <arrow/type_traits.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "varlake/encoding/flat.h"

// Flat text and bytes, in Arrow's three layouts for each: 32-bit offsets, 64-bit offsets and views.

namespace varlake::lazy {

using Bytes = LazyArray::Bytes;

inline bool HasViews(const arrow::DataType& type) { return arrow::is_binary_view_like(type.id()); }
inline bool HasOffsets(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id());
}
inline bool IsTextOrBytes(const arrow::DataType& type) {
  return HasOffsets(type) || HasViews(type);
}
bool IsText(const arrow::DataType& type);
bool DifferInLayoutAlone(const arrow::DataType& left, const arrow::DataType& right);
Status CheckTextOrBytes(const arrow::DataType& type);

/// Calls `visit` with a zero of the type's offsets.
template <typename Visit>
auto VisitOffsetType(const arrow::DataType& type, Visit visit) {
  const bool large = arrow::is_large_binary_like(type.id()) || type.id() == arrow::Type::LARGE_LIST;
  return large ? visit(int64_t{}) : visit(int32_t{});
}

/// Offsets of the width that `type` has, less the first. Fails if they do not fit.
Result<BufferPtr> OffsetsFor(const arrow::DataType& type, std::span<const int64_t> offsets);

/// Rows that lie one after another in `bytes`, at checked offsets, which are not copied.
Result<ArrayPtr> MakeText(const TypePtr& type, std::span<const int64_t> offsets,
                          const BufferPtr& bytes, BufferPtr validity);

/// Passes bytes, and text whose valid rows are all UTF-8.
Status CheckUtf8(const arrow::DataType& type, std::span<const int64_t> offsets,
                 const BufferPtr& bytes, const BufferPtr& validity);
Status CheckUtf8(std::string_view text);

/// Copies the rows.
Result<ArrayPtr> CopyText(const TypePtr& type, std::span<const Bytes> rows, bool check_utf8);

/// The first rows of a flat array.
void ViewRows(const arrow::Array& array, std::span<Bytes> out);

Result<ArrayPtr> InLayout(const TypePtr& type, const ArrayPtr& array);

}  // namespace varlake::lazy
