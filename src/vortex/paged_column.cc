#include "varlake/vortex/paged_column.h"

#include <algorithm>

#include "varlake/encoding/flat.h"

namespace varlake::vortex {
namespace {

using lazy::Made;
using lazy::Rows;
using Ends = std::shared_ptr<const std::vector<int64_t>>;

class PagedArray final : public LazyArray {
 public:
  PagedArray(const lazy::TypePtr& type, Ends ends, FetchRows fetch)
      : LazyArray(Encoding::kChunked, type, ends->back()),
        ends_(std::move(ends)),
        fetch_(std::move(fetch)) {}

 private:
  int64_t EndOfChunk(int64_t row) const { return *std::ranges::upper_bound(*ends_, row); }

  /// Calls `visit(part, its first row)` for what each chunk has of a range.
  template <typename Visit>
  Status VisitParts(int64_t offset, int64_t length, Visit visit) const {
    for (int64_t row = offset; row < offset + length;) {
      const int64_t end = std::min(EndOfChunk(row), offset + length);
      ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr part, fetch_(row, end - row));
      ARROW_RETURN_NOT_OK(visit(*part, std::exchange(row, end)));
    }
    return Status::OK();
  }

  /// The results of `pick(part, its rows)` for the chunks that have any.
  template <typename Piece, typename Pick>
  Result<std::vector<Piece>> PickRows(Rows rows, Pick pick) const {
    std::vector<Piece> pieces;
    while (!rows.empty()) {
      const int64_t end = EndOfChunk(rows[0]);
      std::vector<int64_t> inside(rows.begin(), std::ranges::lower_bound(rows, end));
      for (int64_t& row : inside) row -= rows[0];
      ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr part, fetch_(rows[0], end - rows[0]));
      ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), pick(*part, inside));
      rows = rows.subspan(inside.size());
    }
    return pieces;
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr rows, fetch_(offset, length));
    return rows->Flatten();
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    const auto take = [](const LazyArray& part, Rows some) { return part.Take(some); };
    return PickRows<ArrayPtr>(rows, take).Map(lazy::Join);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(auto pieces, PickRows<LazyArrayPtr>(rows, FilterRows));
    return lazy::Chunked(type(), std::move(pieces));
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    return VisitParts(offset, std::ssize(out), [&](const LazyArray& part, int64_t first) {
      return part.ReadLengths(0, out.subspan(first - offset, part.length()));
    });
  }

  Made DoSlice(int64_t offset, int64_t length) const override {
    if (EndOfChunk(offset) >= offset + length) return fetch_(offset, length);
    return LazyArray::DoSlice(offset, length);
  }

  Made DoMap(const lazy::TypePtr& type, const RowFunction& function) const override {
    const auto mapped = [=, fetch = fetch_](int64_t offset, int64_t length) -> Made {
      ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr rows, fetch(offset, length));
      return rows->Map(type, function);
    };
    return std::make_shared<PagedArray>(type, ends_, mapped);
  }

  Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const override {
    int64_t total = 0;
    ARROW_RETURN_NOT_OK(VisitParts(offset, length, [&](const LazyArray& part, int64_t /*first*/) {
      ARROW_ASSIGN_OR_RAISE(const int64_t count, part.CountTrue());
      total += count;
      return Status::OK();
    }));
    return total;
  }

  Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const override {
    std::vector<int64_t> rows;
    ARROW_RETURN_NOT_OK(VisitParts(offset, length, [&](const LazyArray& part, int64_t first) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> found, part.TrueRows());
      for (const int64_t row : found) rows.push_back(first + row);
      return Status::OK();
    }));
    return rows;
  }

  Ends ends_;
  FetchRows fetch_;
};

}  // namespace

LazyArrayPtr PagedColumn(const lazy::TypePtr& type, std::vector<int64_t> ends, FetchRows fetch) {
  return std::make_shared<PagedArray>(
      type, std::make_shared<const std::vector<int64_t>>(std::move(ends)), std::move(fetch));
}

}  // namespace varlake::vortex
