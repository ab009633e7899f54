#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/rearranging.h"

namespace varlake::lazy {
namespace {

class ChunkedArray final : public Rearranging<ChunkedArray> {
 public:
  /// No chunk is empty, and `starts` ends with the length.
  ChunkedArray(const TypePtr& type, std::vector<LazyArrayPtr> chunks, std::vector<int64_t> starts)
      : Rearranging(Encoding::kChunked, type, starts.back()),
        chunks_(std::move(chunks)),
        starts_(std::move(starts)) {}

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    for (const Part& part : PartsOf(offset, std::ssize(out))) {
      ARROW_RETURN_NOT_OK(ReadFrom(*part.chunk, part.offset, out.first(part.length), owners));
      out = out.subspan(part.length);
    }
    return Status::OK();
  }

 private:
  /// Some rows of a chunk, and where that begins.
  struct Part {
    const LazyArray* chunk;
    int64_t start;
    int64_t offset;
    int64_t length;
  };

  size_t ChunkOf(int64_t row) const {
    return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  }

  std::vector<Part> PartsOf(int64_t offset, int64_t length) const {
    std::vector<Part> parts;
    for (size_t i = ChunkOf(offset); length > 0; ++i) {
      const int64_t count = std::min(length, starts_[i + 1] - offset);
      parts.push_back({chunks_[i].get(), starts_[i], offset - starts_[i], count});
      offset += count;
      length -= count;
    }
    return parts;
  }

  /// The results of `pick(chunk, its rows)` for the chunks that have any.
  template <typename Piece, typename Pick>
  Result<std::vector<Piece>> PickRows(Rows rows, Pick pick) const {
    std::vector<Piece> pieces;
    std::vector<int64_t> within;
    for (auto next = rows.begin(); next != rows.end();) {
      const size_t i = ChunkOf(*next);
      const auto end = std::lower_bound(next, rows.end(), starts_[i + 1]);
      within.assign(next, end);
      for (int64_t& row : within) row -= starts_[i];
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), pick(*chunks_[i], within));
      next = end;
    }
    return pieces;
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    arrow::ArrayVector pieces;
    for (const Part& part : PartsOf(offset, length)) {
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), part.chunk->Flatten(part.offset, part.length));
    }
    return Join(pieces);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    const auto take = [](const LazyArray& chunk, Rows some) { return chunk.Take(some); };
    ARROW_ASSIGN_OR_RAISE(const auto pieces, PickRows<ArrayPtr>(rows, take));
    return Join(pieces);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(auto pieces, PickRows<LazyArrayPtr>(rows, FilterRows));
    return Chunked(type(), std::move(pieces));
  }

  Result<ScalarPtr> DoAt(int64_t row) const override {
    const size_t i = ChunkOf(row);
    return chunks_[i]->At(row - starts_[i]);
  }

  Made DoSlice(int64_t offset, int64_t length) const override {
    std::vector<LazyArrayPtr> pieces;
    for (const Part& part : PartsOf(offset, length)) {
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), part.chunk->Slice(part.offset, part.length));
    }
    if (pieces.size() == 1) return pieces[0];
    return Chunked(type(), std::move(pieces));
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    std::vector<LazyArrayPtr> pieces;
    for (const LazyArrayPtr& chunk : chunks_) {
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), chunk->Map(type, function));
    }
    return Chunked(type, std::move(pieces));
  }

  Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const override {
    int64_t total = 0;
    for (const Part& part : PartsOf(offset, length)) {
      ARROW_ASSIGN_OR_RAISE(const int64_t count, part.chunk->CountTrue(part.offset, part.length));
      total += count;
    }
    return total;
  }

  Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const override {
    std::vector<int64_t> rows;
    for (const Part& part : PartsOf(offset, length)) {
      ARROW_ASSIGN_OR_RAISE(const auto found, part.chunk->TrueRows(part.offset, part.length));
      for (const int64_t row : found) rows.push_back(part.start + row);
    }
    return rows;
  }

  std::vector<LazyArrayPtr> chunks_;
  std::vector<int64_t> starts_;
};

}  // namespace

Made Chunked(const TypePtr& type, std::vector<LazyArrayPtr> chunks) {
  std::vector<LazyArrayPtr> kept;
  std::vector<int64_t> starts = {0};
  for (LazyArrayPtr& chunk : chunks) {
    ARROW_ASSIGN_OR_RAISE(chunk, OfType(type, std::move(chunk), "values of a chunk"));
    if (chunk->length() == 0) continue;
    if (chunk->length() > INT64_MAX - starts.back()) {
      return Status::Invalid("the chunks have more than 2^63 rows");
    }
    starts.push_back(starts.back() + chunk->length());
    kept.push_back(std::move(chunk));
  }
  return std::make_shared<ChunkedArray>(type, std::move(kept), std::move(starts));
}

}  // namespace varlake::lazy
