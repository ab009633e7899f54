#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/export.h"
#include "varlake/lazy_array.h"

// Making lazy arrays. No function copies anything per row, and each takes its numbers as claims: a
// child of the wrong type is a TypeError, and anything else that does not add up is Invalid.
//
// Children may be in any encoding. Indices, codes, ends, offsets and sizes are integers of any
// type. A `validity` is booleans in which true means valid, or null if every row is. Buffers need
// no alignment.

namespace varlake::lazy {

using Made = arrow::Result<LazyArrayPtr>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using ScalarPtr = std::shared_ptr<arrow::Scalar>;

/// Exceptions to an encoding: row `indices[k] - offset` is `values[k]`. Indices strictly ascend,
/// and those outside the array are passed over. Null children mean that there are none.
struct Patches {
  LazyArrayPtr indices;
  LazyArrayPtr values;
  uint64_t offset = 0;
};

// ---- Any type

/// Trusts `array` to be valid. Arrow's dictionary and run-end arrays keep their encoding, and have
/// the type of their values.
VARLAKE_EXPORT Made FromArrow(const std::shared_ptr<arrow::Array>& array);

/// `value` has the given type, or is an arrow::NullScalar. For text and bytes, any layout will do.
VARLAKE_EXPORT Made Constant(const TypePtr& type, const ScalarPtr& value, int64_t length);

/// A row without a patch is `fill`, which is as for Constant(). Gives a constant if no row has one.
VARLAKE_EXPORT Made Sparse(const TypePtr& type, const ScalarPtr& fill, const Patches& patches,
                           int64_t length);

/// Row `i` is the value of the first run whose end exceeds `i + offset`. Ends strictly ascend.
VARLAKE_EXPORT Made RunEnd(LazyArrayPtr ends, LazyArrayPtr values, uint64_t offset, int64_t length);

/// Row `i` is `values[codes[i]]`, or NULL if the code is.
VARLAKE_EXPORT Made Dictionary(LazyArrayPtr codes, LazyArrayPtr values);

VARLAKE_EXPORT Made Chunked(const TypePtr& type, std::vector<LazyArrayPtr> chunks);

/// `values`, and NULL where `validity` is not true.
VARLAKE_EXPORT Made Masked(LazyArrayPtr values, LazyArrayPtr validity);

/// Flattens `values` once, and keeps that, as soon as a good part of it has been asked for. For the
/// values that several dictionaries share, and for encodings in which single rows are dear.
VARLAKE_EXPORT LazyArrayPtr Cached(LazyArrayPtr values);

/// The same stored values under another type: integers as wider integers, as dates, times or
/// unscaled decimals; decimals in another width; text or bytes in another layout; fixed-size lists
/// of bytes as fixed-size binary; or an extension's storage as the extension.
VARLAKE_EXPORT Made As(const TypePtr& type, LazyArrayPtr values);

// ---- Booleans

/// RunEnd() whose runs alternate, beginning with `first`. The first run may be empty.
VARLAKE_EXPORT Made RunEndBool(LazyArrayPtr ends, bool first, uint64_t offset, int64_t length);

// ---- Text and bytes. `type` is any of Arrow's six layouts. Text is checked to be UTF-8.

/// Row `i` is `bytes` from `offsets[i]` to `offsets[i + 1]`.
VARLAKE_EXPORT Made VarBinary(const TypePtr& type, LazyArrayPtr offsets, BufferPtr bytes,
                              LazyArrayPtr validity, int64_t length);

/// Arrow's 16-byte views into `data`.
VARLAKE_EXPORT Made Views(const TypePtr& type, BufferPtr views, std::vector<BufferPtr> data,
                          LazyArrayPtr validity, int64_t length);

struct FsstParts {
  /// At most 255 symbols of eight bytes each, and one byte for the length of each.
  BufferPtr symbols;
  BufferPtr symbol_lengths;
  /// The codes of row `i` run from `code_offsets[i]` to `code_offsets[i + 1]`.
  BufferPtr codes;
  LazyArrayPtr code_offsets;
  /// The size of each row once decoded.
  LazyArrayPtr lengths;
  LazyArrayPtr validity;
};
VARLAKE_EXPORT Made Fsst(const TypePtr& type, FsstParts parts);

// ---- Integers. As() makes dates, times and decimals of them, and Masked() adds NULLs.

/// FastLanes blocks of 1,024 values of `bit_width` bits, less the first `offset` values.
VARLAKE_EXPORT Made BitPacked(const TypePtr& type, BufferPtr packed, int bit_width, uint64_t offset,
                              int64_t length, const Patches& patches = {});

/// `encoded[i] + reference`, wrapping.
VARLAKE_EXPORT Made FrameOfReference(LazyArrayPtr encoded, const ScalarPtr& reference);

/// Signed integers from unsigned ones of the same width: 0, 1, 2, 3 are 0, -1, 1, -2.
VARLAKE_EXPORT Made ZigZag(LazyArrayPtr encoded);

/// FastLanes deltas in transposed blocks of 1,024, with one base for each lane of each block.
VARLAKE_EXPORT Made Delta(LazyArrayPtr bases, LazyArrayPtr deltas, uint64_t offset, int64_t length);

/// FastLanes run lengths, for any `values` of fixed width. With `p = i + offset`, row `i` is
/// `values[block_offsets[p / 1024] - block_offsets[0] + indices[p]]`, or NULL if the index is.
VARLAKE_EXPORT Made Rle(LazyArrayPtr values, LazyArrayPtr indices,
                        const LazyArrayPtr& block_offsets, uint64_t offset, int64_t length);

/// `base + i * step`, all of which must fit `type`. Both are integer scalars of any type.
VARLAKE_EXPORT Made Sequence(const TypePtr& type, const ScalarPtr& base, const ScalarPtr& step,
                             int64_t length);

// ---- Floats

/// `encoded[i] * 10^f * 10^-e`: floats from int32, and doubles from int64.
VARLAKE_EXPORT Made Alp(LazyArrayPtr encoded, int e, int f, const Patches& patches = {});

/// The bits `dictionary[left[i]] << right_bit_width | right[i]`: floats if `right` is uint32, and
/// doubles if it is uint64. A patch is an integer that replaces the entry of the dictionary.
VARLAKE_EXPORT Made AlpRd(LazyArrayPtr left, std::vector<uint16_t> dictionary, LazyArrayPtr right,
                          int right_bit_width, const Patches& patches = {});

// ---- Nested values, whose children stay lazy

VARLAKE_EXPORT Made Struct(const TypePtr& type, std::vector<LazyArrayPtr> fields,
                           LazyArrayPtr validity, int64_t length);

/// For a list, large list or map `type`. Row `i` is `elements` from `offsets[i]`: `sizes[i]` of
/// them, or up to `offsets[i + 1]` if `sizes` is null.
VARLAKE_EXPORT Made List(const TypePtr& type, LazyArrayPtr elements, LazyArrayPtr offsets,
                         LazyArrayPtr sizes, LazyArrayPtr validity, int64_t length);

VARLAKE_EXPORT Made FixedSizeList(const TypePtr& type, LazyArrayPtr elements, LazyArrayPtr validity,
                                  int64_t length);

}  // namespace varlake::lazy
