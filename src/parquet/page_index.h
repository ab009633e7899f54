#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "varlake/parquet/page_choice.h"

namespace parquet {
class ColumnDescriptor;
class ColumnIndex;
class FileMetaData;
class RowGroupMetaData;
class Statistics;
}  // namespace parquet

// The page index is only a help: what is absent, damaged or not to be believed is left out.

namespace varlake {

/// By leaf, for those of several pages. Takes one read.
std::map<int, std::vector<StoredPage>> ReadPagePlaces(arrow::io::RandomAccessFile& file,
                                                      const parquet::FileMetaData& footer,
                                                      const parquet::RowGroupMetaData& row_group,
                                                      const std::set<int>& leaves);

/// What is certain about the pages that hold some rows.
struct PageSummary {
  /// Null without bounds.
  std::shared_ptr<parquet::Statistics> bounds;
  bool all_null = false;
  bool none_null = false;
};

/// The statistics of each page of one column chunk.
class PageStatistics {
 public:
  /// The footer must outlive the result.
  static std::optional<PageStatistics> Read(arrow::io::RandomAccessFile& file,
                                            const parquet::FileMetaData& footer,
                                            const parquet::RowGroupMetaData& row_group, int leaf);

  PageSummary Summarise(RowSpan rows) const;

 private:
  const parquet::ColumnDescriptor* column_ = nullptr;
  std::vector<StoredPage> pages_;
  std::shared_ptr<const parquet::ColumnIndex> index_;
};

}  // namespace varlake
