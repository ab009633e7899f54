#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/vortex/write/node.h"
#include "varlake/vortex/write/numbers.h"

// The encodings that apply to every type. Their `values` are already encoded, with that type.

namespace varlake::vortex {

/// What naming one of `count` things costs.
double IndexBytes(double count);

/// The rows at which an array has exceptions. There must be some.
struct PatchRows {
  explicit PatchRows(std::span<const uint64_t> rows);

  Integers indices;
  /// The message that describes them.
  std::string metadata;
};

/// `fill` is a ScalarValue message.
Node SparseNode(std::string_view fill, std::span<const uint64_t> rows, Node values);
Node RunEndNode(std::span<const uint64_t> ends, Node values);
Node DictionaryNode(std::span<const uint64_t> codes, size_t value_count, Node values);

/// Some rows of an array of numbers.
struct Picked {
  std::vector<uint64_t> rows;
  std::vector<uint64_t> values;
};

Picked RowsOtherThan(uint64_t fill, std::span<const uint64_t> values);
/// The rows are those after each run.
Picked Runs(std::span<const uint64_t> values);

/// `values` at the set places, and between them the one before, which adds no run and no value.
std::vector<uint64_t> Spread(std::span<const uint64_t> values, const Bitmap& present);

/// The offsets of all rows, given those of the present ones, less the first.
std::vector<uint64_t> SpreadOffsets(std::span<const uint32_t> offsets, const Bitmap& present);

/// The lengths between offsets.
std::vector<uint64_t> Lengths(std::span<const uint64_t> offsets);

/// For offsets, which repeat only where rows are empty.
Integers CompressOffsets(std::span<const uint64_t> offsets);

}  // namespace varlake::vortex
