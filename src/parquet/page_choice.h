#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace varlake {

/// Rows of a row group, or bytes of a file, up to but without `end`.
struct RowSpan {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};
using ByteSpan = RowSpan;

/// A data page, with its header.
struct StoredPage {
  RowSpan rows;
  ByteSpan bytes;
};

/// How to read some rows of a column chunk. The default reads all.
struct PageChoice {
  /// Of the rows in the pages that are fetched.
  struct Stretch {
    int64_t skipped = 0;
    int64_t wanted = 0;
  };

  /// The dictionary and the chosen pages, neighbours joined. None for the whole chunk.
  std::vector<ByteSpan> fetched;
  /// What the index claims for each chosen page.
  std::vector<int64_t> page_rows;
  std::vector<Stretch> stretches;
};

/// The first and the end of the pages that have any of the rows.
std::pair<size_t, size_t> PagesHolding(std::span<const StoredPage> pages, RowSpan rows);

/// `wanted` ascends. Without `pages`, the whole chunk is fetched.
PageChoice ChoosePages(std::span<const StoredPage> pages, int64_t chunk_start,
                       std::span<const RowSpan> wanted);

}  // namespace varlake
