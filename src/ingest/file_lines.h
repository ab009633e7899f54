#pragma once

#include <arrow/io/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>

#include "varlake/ingest/cutter.h"

namespace varlake {

/// Cuts consecutive chunks of whole lines from a file by looking only at their ends. Threads then
/// fetch them side by side, which is a fifth of the work of parsing. Not thread-safe.
class FileLines {
 public:
  explicit FileLines(std::shared_ptr<arrow::io::RandomAccessFile> file) : file_(std::move(file)) {}

  /// Sets the `fetch` of a chunk that has its `start`, and gives its size: above `least` and below
  /// `most`. 0 if it sees no sure boundary there, or the file does not go on that far.
  /// The line of that start counts only for the first chunk, and for the first after TakeLine().
  size_t Cut(InputChunk& chunk, size_t least, size_t most);

  /// The line after the chunks that were cut since the last call. Waits until they are fetched.
  std::optional<int64_t> TakeLine();

 private:
  size_t FindEnd(int64_t offset, size_t most);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  ByteBuffer end_;
  std::shared_future<int64_t> next_line_;
};

}  // namespace varlake
