#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "varlake/vortex/arrays/decoder.h"

// Pco and zstd store only the rows that are not NULL, in pages that are decoded from their start.

namespace varlake::vortex {

struct DecodedPage {
  BufferPtr bytes;
  /// For text, where each value starts, and then the end.
  std::vector<uint32_t> starts;
};

using DecodedPagePtr = std::shared_ptr<const DecodedPage>;

/// The pages of an array that were decoded last, as more of them is often wanted next. They take at
/// most 4 MiB, unless they are only two. Safe to share.
class RecentPages {
 public:
  /// Null if it is not here.
  DecodedPagePtr Find(size_t number);
  DecodedPagePtr Keep(size_t number, DecodedPage page);

 private:
  std::mutex mutex_;
  std::deque<std::pair<size_t, DecodedPagePtr>> pages_;
  int64_t bytes_ = 0;
};

/// Where each page begins among the values, and then their count.
class PageStarts {
 public:
  /// Some values of one page, counted from its first.
  struct Part {
    size_t page;
    int64_t offset;
    int64_t length;
    bool is_whole;
  };

  void Add(int64_t values) { starts_.push_back(starts_.back() + values); }
  int64_t total() const { return starts_.back(); }
  int64_t operator[](size_t page) const { return starts_[page]; }
  int64_t SizeOf(size_t page) const { return starts_[page + 1] - starts_[page]; }

  size_t PageOf(int64_t value) const;
  std::vector<Part> PartsOf(int64_t offset, int64_t length) const;

  /// Joins `take(page, its rows)` of each page that has some of the ascending `rows`.
  Result<LazyArray::ArrayPtr> Take(
      std::span<const int64_t> rows,
      const std::function<Result<LazyArray::ArrayPtr>(size_t, std::span<const int64_t>)>& take)
      const;

 private:
  std::vector<int64_t> starts_ = {0};
};

struct NumberPage {
  int64_t size = 0;
  /// Writes the first `count` numbers.
  std::function<Status(int64_t count, uint8_t* out)> decode;
  /// Whether `count` may be less than `size`.
  bool can_stop_early = false;
};

LazyArrayPtr PagedNumbers(lazy::TypePtr type, std::vector<NumberPage> pages);

/// Deals values out to the valid rows. Takes the decoder's validity.
Made OverValidRows(Decoder& in, Made dense);

}  // namespace varlake::vortex
