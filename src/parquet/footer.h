#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/parquet/schema_node.h"
#include "varlake/storage/file_range.h"
#include "varlake/util/error.h"

namespace varlake {

/// How Parquet's types become Arrow's.
parquet::ArrowReaderProperties ArrowProperties();

struct ParsedFooter {
  std::shared_ptr<parquet::FileMetaData> metadata;
  SchemaNode columns;
  /// By leaf, with dots between the names.
  std::vector<std::string> leaf_paths;
};

/// A file whose footer has been read.
struct OpenedParquet {
  FileRange range;
  std::shared_ptr<ReadMeter> meter;
  std::shared_ptr<const ParsedFooter> footer;
};

/// Always fetches the footer, but parses only one that is not among the last few, since that can
/// take longer than reading a sparse column. May throw, as Arrow's Parquet classes do.
Result<std::shared_ptr<const ParsedFooter>> ReadFooter(arrow::io::RandomAccessFile& file);

}  // namespace varlake
