#include "varlake/parquet/page_choice.h"

#include <algorithm>

namespace varlake {
namespace {

void AddBytes(ByteSpan bytes, std::vector<ByteSpan>& fetched) {
  if (!fetched.empty() && fetched.back().end == bytes.begin) {
    fetched.back().end = bytes.end;
  } else if (bytes.size() != 0) {
    fetched.push_back(bytes);
  }
}

}  // namespace

std::pair<size_t, size_t> PagesHolding(std::span<const StoredPage> pages, RowSpan rows) {
  const auto first = std::ranges::partition_point(
      pages, [&](const StoredPage& page) { return page.rows.end <= rows.begin; });
  const auto end = std::ranges::partition_point(
      pages, [&](const StoredPage& page) { return page.rows.begin < rows.end; });
  return {first - pages.begin(), end - pages.begin()};
}

PageChoice ChoosePages(std::span<const StoredPage> pages, int64_t chunk_start,
                       std::span<const RowSpan> wanted) {
  PageChoice choice;
  if (!pages.empty()) AddBytes({chunk_start, pages[0].bytes.begin}, choice.fetched);
  size_t next_page = 0;
  int64_t next_row = 0;
  for (const RowSpan rows : wanted) {
    int64_t skipped = rows.begin - std::exchange(next_row, rows.end);
    const auto [first, end] = PagesHolding(pages, rows);
    for (; next_page < first; ++next_page) skipped -= pages[next_page].rows.size();
    for (; next_page < end; ++next_page) {
      AddBytes(pages[next_page].bytes, choice.fetched);
      choice.page_rows.push_back(pages[next_page].rows.size());
    }
    choice.stretches.push_back({.skipped = skipped, .wanted = rows.size()});
  }
  return choice;
}

}  // namespace varlake
