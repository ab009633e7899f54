#pragma once

#include <parquet/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "varlake/parquet/page_compressor.h"
#include "varlake/parquet/page_frame.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"
#include "varlake/util/side_jobs.h"
#include "varlake/util/string_interner.h"

namespace parquet {
class ColumnDescriptor;
}

namespace varlake {

/// The content of a data page, yet to be encoded.
struct RawPage {
  /// What counts towards a page's size.
  size_t bytes() const { return definition.size() + indices.size() + values.size(); }

  /// A byte for each entry.
  ByteBuffer definition;
  ByteBuffer repetition;
  int64_t value_count = 0;

  /// If `index_bits` is not 0, the values are these uint32 indices into a dictionary.
  ByteBuffer indices;
  int index_bits = 0;

  /// Otherwise they are end to end, and byte arrays have their uint32 lengths apart.
  ByteBuffer values;
  ByteBuffer lengths;
  /// How many bytes all byte arrays begin with.
  size_t common_prefix = 0;
};

struct PackedPage {
  FramedPage frame;
  parquet::Encoding::type encoding = parquet::Encoding::PLAIN;
};

/// Encodes and compresses the pages of one row group, or has a thread do so that would be idle. The
/// bytes are the same either way. A page that it gives is filled in by the time of Finish().
class PagePacker {
 public:
  using Promised = std::shared_ptr<const PackedPage>;

  /// Leaves `page` empty. `column` must outlive the packer.
  Result<Promised> Pack(RawPage& page, const parquet::ColumnDescriptor& column);

  Result<Promised> PackDictionary(StringInterner entries, const parquet::ColumnDescriptor& column);

  Status Finish() { return jobs_.Finish(); }

 private:
  using Job = std::function<Result<PackedPage>(PageCompressor&)>;

  bool HandsOver(size_t bytes) const;
  Result<Promised> RunHere(const Job& job);
  Promised HandOver(Job job);
  std::unique_ptr<PageCompressor> TakeSpare();

  PageCompressor compressor_;
  std::mutex mutex_;
  /// For other threads.
  std::vector<std::unique_ptr<PageCompressor>> spares_;
  /// Last, since it waits for its jobs.
  SideJobs jobs_;
};

}  // namespace varlake
