#include "varlake/parquet/page_index.h"

#include <arrow/buffer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "varlake/parquet/guard.h"
#include "varlake/parquet/page_source.h"

namespace varlake {
namespace {

constexpr int64_t kMostIndexBytes = int64_t{16} << 20;

bool IsPlausible(const std::optional<parquet::IndexLocation>& place) {
  return place && place->offset > 0 && place->offset < INT64_MAX - kMostIndexBytes &&
         place->length > 0 && place->length <= kMostIndexBytes;
}

bool HasOnePage(const parquet::ColumnChunkMetaData& chunk) {
  int64_t pages = 0;
  for (const parquet::PageEncodingStats& kind : chunk.encoding_stats()) {
    if (kind.page_type != parquet::PageType::DICTIONARY_PAGE) pages += kind.count;
  }
  return pages == 1;
}

/// An indexed file must not split a row's lists among pages, but not every writer has kept to that.
bool EndsPagesWithRows(const parquet::FileMetaData& footer, int leaf) {
  const std::string& writer = footer.created_by();
  return footer.schema()->Column(leaf)->max_repetition_level() == 0 ||
         writer.starts_with("varlake") || writer.starts_with("parquet-mr") ||
         writer.starts_with("parquet-cpp-arrow");
}

/// The pages must tile the chunk's rows, and its bytes after the dictionary.
Result<std::vector<StoredPage>> CheckPlaces(const parquet::OffsetIndex& index,
                                            const parquet::ColumnChunkMetaData& chunk,
                                            int64_t rows) {
  const Status wrong = Status::Invalid("the page index does not fit its column");
  const std::optional<ByteSpan> bytes = BytesOfChunk(chunk);
  const std::vector<parquet::PageLocation>& places = index.page_locations();
  if (!bytes || places.empty() || places[0].first_row_index != 0 ||
      places[0].offset < bytes->begin || places[0].offset > chunk.data_page_offset()) {
    return wrong;
  }
  std::vector<StoredPage> pages;
  for (size_t i = 0; i < places.size(); ++i) {
    const bool is_last = i + 1 == places.size();
    const StoredPage page{
        .rows = {places[i].first_row_index, is_last ? rows : places[i + 1].first_row_index},
        .bytes = {places[i].offset, is_last ? bytes->end : places[i + 1].offset}};
    if (page.rows.end <= page.rows.begin || page.bytes.end <= page.bytes.begin ||
        page.bytes.size() != places[i].compressed_page_size) {
      return wrong;
    }
    pages.push_back(page);
  }
  return pages;
}

template <typename Physical>
std::shared_ptr<parquet::Statistics> BoundsAs(const parquet::ColumnDescriptor& column,
                                              const parquet::ColumnIndex& untyped, size_t first,
                                              size_t end) {
  const auto& index = static_cast<const parquet::TypedColumnIndex<Physical>&>(untyped);
  const auto order = parquet::MakeComparator<Physical>(&column);
  std::optional<size_t> lowest;
  std::optional<size_t> highest;
  for (size_t page = first; page < end; ++page) {
    if (index.null_pages()[page]) continue;
    const typename Physical::c_type min = index.min_values()[page];
    const typename Physical::c_type max = index.max_values()[page];
    if constexpr (std::is_floating_point_v<typename Physical::c_type>) {
      if (std::isnan(min) || std::isnan(max)) return nullptr;
    }
    if (order->Compare(max, min)) return nullptr;
    if (!lowest || order->Compare(min, index.min_values()[*lowest])) lowest = page;
    if (!highest || order->Compare(index.max_values()[*highest], max)) highest = page;
  }
  if (!lowest || !highest) return nullptr;
  return parquet::Statistics::Make(&column, index.encoded_min_values()[*lowest],
                                   index.encoded_max_values()[*highest], /*num_values=*/1,
                                   /*null_count=*/0, /*distinct_count=*/0, /*has_min_max=*/true,
                                   /*has_null_count=*/false, /*has_distinct_count=*/false);
}

std::shared_ptr<parquet::Statistics> BoundsOfPages(const parquet::ColumnDescriptor& column,
                                                   const parquet::ColumnIndex& index, size_t first,
                                                   size_t end) {
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return BoundsAs<parquet::BooleanType>(column, index, first, end);
    case parquet::Type::INT32:
      return BoundsAs<parquet::Int32Type>(column, index, first, end);
    case parquet::Type::INT64:
      return BoundsAs<parquet::Int64Type>(column, index, first, end);
    case parquet::Type::FLOAT:
      return BoundsAs<parquet::FloatType>(column, index, first, end);
    case parquet::Type::DOUBLE:
      return BoundsAs<parquet::DoubleType>(column, index, first, end);
    case parquet::Type::BYTE_ARRAY:
      return BoundsAs<parquet::ByteArrayType>(column, index, first, end);
    default:
      return nullptr;
  }
}

/// Writers that had no statistics for a page have marked it as all NULL.
bool CountsItsNullPages(const parquet::ColumnIndex& index, const std::vector<StoredPage>& pages) {
  if (index.null_pages().size() != pages.size() || !index.has_null_counts()) return false;
  for (size_t i = 0; i < pages.size(); ++i) {
    if (index.null_counts()[i] < (index.null_pages()[i] ? pages[i].rows.size() : 0)) return false;
  }
  return true;
}

}  // namespace

std::map<int, std::vector<StoredPage>> ReadPagePlaces(arrow::io::RandomAccessFile& file,
                                                      const parquet::FileMetaData& footer,
                                                      const parquet::RowGroupMetaData& row_group,
                                                      const std::set<int>& leaves) {
  std::map<int, parquet::IndexLocation> indexed;
  ByteSpan all{.begin = INT64_MAX, .end = 0};
  for (const int leaf : leaves) {
    const auto chunk = row_group.ColumnChunk(leaf);
    const auto place = chunk->GetOffsetIndexLocation();
    if (!place || !IsPlausible(place) || chunk->crypto_metadata() != nullptr ||
        HasOnePage(*chunk) || !EndsPagesWithRows(footer, leaf)) {
      continue;
    }
    indexed[leaf] = *place;
    all = {std::min(all.begin, place->offset), std::max(all.end, place->offset + place->length)};
  }
  if (indexed.empty() || all.size() > kMostIndexBytes) return {};
  const auto bytes = file.ReadAt(all.begin, all.size()).ValueOr(nullptr);
  if (bytes == nullptr || bytes->size() != all.size()) return {};

  std::map<int, std::vector<StoredPage>> pages;
  for (const auto& [leaf, place] : indexed) {
    auto checked = GuardParquet([&] {
      const auto index = parquet::OffsetIndex::Make(bytes->data() + (place.offset - all.begin),
                                                    place.length, parquet::ReaderProperties());
      return CheckPlaces(*index, *row_group.ColumnChunk(leaf), row_group.num_rows());
    });
    if (checked.ok()) pages[leaf] = *std::move(checked);
  }
  return pages;
}

std::optional<PageStatistics> PageStatistics::Read(arrow::io::RandomAccessFile& file,
                                                   const parquet::FileMetaData& footer,
                                                   const parquet::RowGroupMetaData& row_group,
                                                   int leaf) {
  const auto place = row_group.ColumnChunk(leaf)->GetColumnIndexLocation();
  if (!place || !IsPlausible(place)) return std::nullopt;
  PageStatistics statistics;
  statistics.column_ = footer.schema()->Column(leaf);
  statistics.pages_ = std::move(ReadPagePlaces(file, footer, row_group, {leaf})[leaf]);
  if (statistics.pages_.empty()) return std::nullopt;
  const Status status = GuardParquet([&]() -> Status {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, file.ReadAt(place->offset, place->length));
    statistics.index_ = parquet::ColumnIndex::Make(*statistics.column_, bytes->data(),
                                                   bytes->size(), parquet::ReaderProperties());
    return Status::OK();
  });
  if (!status.ok() || !CountsItsNullPages(*statistics.index_, statistics.pages_)) {
    return std::nullopt;
  }
  return statistics;
}

PageSummary PageStatistics::Summarise(RowSpan rows) const {
  const auto [first, end] = PagesHolding(pages_, rows);
  PageSummary summary{
      .bounds = BoundsOfPages(*column_, *index_, first, end), .all_null = true, .none_null = true};
  for (size_t page = first; page < end; ++page) {
    summary.all_null &= index_->null_pages()[page];
    summary.none_null &= index_->null_counts()[page] == 0;
  }
  return summary;
}

}  // namespace varlake
