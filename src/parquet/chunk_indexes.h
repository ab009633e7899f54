#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "varlake/parquet/bloom_filter.h"
#include "varlake/parquet/footer.h"
#include "varlake/parquet/page_index.h"

namespace varlake {

/// The page statistics and Bloom filters of one row group, fetched on first use. Thread-safe.
class ChunkIndexes {
 public:
  /// Both must outlive it.
  ChunkIndexes(const OpenedParquet& file, const parquet::RowGroupMetaData& row_group)
      : file_(file), row_group_(row_group) {}

  PageSummary SummarisePages(int leaf, RowSpan rows);

  /// False only if the leaf's Bloom filter rules the value out.
  bool MayHold(int leaf, std::string_view value);

 private:
  /// Null if that fails, which the scan's own read will report.
  std::shared_ptr<arrow::io::RandomAccessFile> Open() const;

  const OpenedParquet& file_;
  const parquet::RowGroupMetaData& row_group_;
  std::mutex mutex_;
  /// By leaf.
  std::map<int, std::optional<PageStatistics>> pages_;
  std::map<int, std::optional<BloomFilter>> filters_;
};

}  // namespace varlake
