#include "varlake/vortex/write/repetition.h"

#include <algorithm>
#include <cmath>

#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {

double IndexBytes(double count) { return std::ceil(std::log2(std::max(count, 2.0))) / 8; }

PatchRows::PatchRows(std::span<const uint64_t> rows)
    : indices(CompressUnsigned(rows, kNoRepetition)),
      metadata(ProtoWriter().Varint(1, rows.size()).Varint(3, indices.ptype()).Finish()) {}

Node SparseNode(std::string_view fill, std::span<const uint64_t> rows, Node values) {
  PatchRows patches(rows);
  return Node(ArrayId::kSparse, ProtoWriter().Bytes(1, patches.metadata).Finish())
      .With(fill)
      .With(std::move(patches.indices.node))
      .With(std::move(values));
}

Node RunEndNode(std::span<const uint64_t> ends, Node values) {
  Integers encoded = CompressUnsigned(ends, kNoRepetition);
  return Node(ArrayId::kRunEnd,
              ProtoWriter().Varint(1, encoded.ptype()).Varint(2, ends.size()).Finish())
      .With(std::move(encoded.node))
      .With(std::move(values));
}

Node DictionaryNode(std::span<const uint64_t> codes, size_t value_count, Node values) {
  Integers encoded = CompressUnsigned(codes, {.dictionary = false});
  // Left unsaid, the codes are nullable if the array is, and so can take its validity.
  return Node(ArrayId::kDictionary,
              ProtoWriter().Varint(1, value_count).Varint(2, encoded.ptype()).Finish())
      .With(std::move(encoded.node))
      .With(std::move(values));
}

Picked RowsOtherThan(uint64_t fill, std::span<const uint64_t> values) {
  Picked others;
  for (size_t row = 0; row < values.size(); ++row) {
    if (values[row] == fill) continue;
    others.rows.push_back(row);
    others.values.push_back(values[row]);
  }
  return others;
}

Picked Runs(std::span<const uint64_t> values) {
  Picked runs;
  for (size_t row = 1; row <= values.size(); ++row) {
    if (row < values.size() && values[row] == values[row - 1]) continue;
    runs.rows.push_back(row);
    runs.values.push_back(values[row - 1]);
  }
  return runs;
}

std::vector<uint64_t> Spread(std::span<const uint64_t> values, const Bitmap& present) {
  std::vector<uint64_t> spread(present.size());
  size_t seen = 0;
  for (size_t row = 0; row < spread.size() && !values.empty(); ++row) {
    seen += present[row] ? 1 : 0;
    spread[row] = values[std::max<size_t>(seen, 1) - 1];
  }
  return spread;
}

std::vector<uint64_t> SpreadOffsets(std::span<const uint32_t> offsets, const Bitmap& present) {
  std::vector<uint64_t> spread(present.size() + 1);
  size_t seen = 0;
  for (size_t row = 0; row < present.size(); ++row) {
    seen += present[row] ? 1 : 0;
    spread[row + 1] = offsets[seen] - offsets[0];
  }
  return spread;
}

std::vector<uint64_t> Lengths(std::span<const uint64_t> offsets) {
  std::vector<uint64_t> lengths(offsets.size() - 1);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = offsets[i + 1] - offsets[i];
  return lengths;
}

Integers CompressOffsets(std::span<const uint64_t> offsets) {
  return CompressUnsigned(offsets, {.sparse = false, .dictionary = false});
}

}  // namespace varlake::vortex
