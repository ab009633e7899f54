#include <algorithm>

#include "varlake/vortex/layouts/layout.h"
#include "varlake/vortex/layouts/value_ranges.h"

namespace varlake::vortex {
namespace {

class ChunkedLayout final : public Layout {
 public:
  ChunkedLayout(DTypePtr dtype, std::vector<LayoutPtr> chunks, std::vector<int64_t> starts)
      : Layout(std::move(dtype), starts.back()),
        chunks_(std::move(chunks)),
        starts_(std::move(starts)) {}

  Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const override {
    const std::vector<Part> parts = Split(rows);
    if (parts.size() == 1) return parts[0].chunk->Read(target, parts[0].rows, pins);
    if (target.typed_path != nullptr) return nullptr;
    return Concatenate(
        std::ssize(parts), TypeOf(target), target.request, [&](int64_t i, const Request& request) {
          return parts[i].chunk->Read({target.members, request}, parts[i].rows, pins);
        });
  }

  ValueRange RangeOf(const Target& target, RowRange rows) const override {
    std::optional<ValueRange> range;
    for (const Part& part : Split(rows)) {
      ValueRange next = part.chunk->RangeOf(target, part.rows);
      range = range ? Union(*range, next) : std::move(next);
      if (SaysNothing(*range)) break;
    }
    return range.value_or(ValueRange{});
  }

  void VisitChunks(const Target& target, RowRange rows, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    for (const Part& part : Split(rows)) {
      part.chunk->VisitChunks(target, part.rows, first_row + part.start, visit);
    }
  }

 private:
  struct Part {
    const Layout* chunk;
    int64_t start;
    /// Counted from `start`.
    RowRange rows;
  };

  std::vector<Part> Split(RowRange rows) const {
    std::vector<Part> parts;
    size_t i = std::ranges::upper_bound(starts_, rows.offset) - starts_.begin() - 1;
    for (int64_t row = rows.offset; row < rows.end(); ++i) {
      const int64_t end = std::min(rows.end(), starts_[i + 1]);
      if (end != row)
        parts.push_back({chunks_[i].get(), starts_[i], {row - starts_[i], end - row}});
      row = end;
    }
    return parts;
  }

  std::vector<LayoutPtr> chunks_;
  std::vector<int64_t> starts_;
};

}  // namespace

Result<LayoutPtr> OpenChunked(const StoredLayout& stored, int64_t rows) {
  std::vector<LayoutPtr> chunks;
  std::vector<int64_t> starts = {0};
  for (int64_t i = 0; i < stored.child_count() && starts.back() <= rows; ++i) {
    ARROW_ASSIGN_OR_RAISE(chunks.emplace_back(), stored.OpenChild(i, stored.dtype, std::nullopt));
    starts.push_back(starts.back() + chunks.back()->num_rows());
  }
  if (starts.back() != rows)
    return Status::Invalid("chunks do not add up to their ", rows, " rows");
  return std::make_unique<ChunkedLayout>(stored.dtype, std::move(chunks), std::move(starts));
}

}  // namespace varlake::vortex
