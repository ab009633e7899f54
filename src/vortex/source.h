#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/storage/read_meter.h"
#include "varlake/util/error.h"
#include "varlake/vortex/layouts/shared_arrays.h"

namespace varlake::vortex {

using BufferPtr = std::shared_ptr<arrow::Buffer>;
using InputPtr = std::shared_ptr<arrow::io::RandomAccessFile>;

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;

  int64_t end() const { return offset + length; }
};

/// The bytes of one file, and the footer's tables that the rest refers to by number. Safe to share
/// once those are filled in.
class Source {
 public:
  Source(std::function<Result<InputPtr>()> open, int64_t size, std::shared_ptr<ReadMeter> meter)
      : open_(std::move(open)), size_(size), meter_(std::move(meter)) {}

  int64_t size() const { return size_; }
  ReadMeter& meter() const { return *meter_; }

  /// The file is open only while someone holds the result, since a scan may know thousands.
  Result<InputPtr> KeepOpen() const;

  /// A place that the file claims to have.
  Result<ByteRange> CheckedRange(uint64_t offset, uint64_t length, int alignment_exponent) const;

  Result<BufferPtr> Read(ByteRange range) const;

  std::vector<std::string> array_ids;
  std::vector<std::string> layout_ids;
  std::vector<ByteRange> segments;
  mutable SharedArrays arrays;

 private:
  std::function<Result<InputPtr>()> open_;
  int64_t size_;
  std::shared_ptr<ReadMeter> meter_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<arrow::io::RandomAccessFile> input_;
};

Result<BufferPtr> AlignedCopy(std::string_view bytes);

/// `bytes` itself where its address allows.
Result<BufferPtr> AlignedTo(int alignment, BufferPtr bytes);

}  // namespace varlake::vortex
