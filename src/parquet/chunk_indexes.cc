#include "varlake/parquet/chunk_indexes.h"

#include <parquet/metadata.h>

namespace varlake {

std::shared_ptr<arrow::io::RandomAccessFile> ChunkIndexes::Open() const {
  return file_.range.Open(file_.meter).ValueOr(nullptr);
}

PageSummary ChunkIndexes::SummarisePages(int leaf, RowSpan rows) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = pages_.try_emplace(leaf);
  std::optional<PageStatistics>& statistics = entry->second;
  if (const auto source = is_new ? Open() : nullptr) {
    statistics = PageStatistics::Read(*source, *file_.footer->metadata, row_group_, leaf);
  }
  return statistics ? statistics->Summarise(rows) : PageSummary{};
}

bool ChunkIndexes::MayHold(int leaf, std::string_view value) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = filters_.try_emplace(leaf);
  std::optional<BloomFilter>& filter = entry->second;
  if (!is_new) {
    if (const auto known = filter ? filter->Recall(value) : true) return *known;
  }
  const auto source = Open();
  if (source == nullptr) return true;
  if (is_new) {
    const int64_t offset = row_group_.ColumnChunk(leaf)->bloom_filter_offset().value_or(-1);
    filter = BloomFilter::Open(*source, offset);
  }
  return !filter || filter->MayHold(*source, value);
}

}  // namespace varlake
