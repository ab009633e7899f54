#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/storage/read_meter.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// Where a document stands in the input. Ordered as the input is.
struct InputPosition {
  size_t input = 0;
  int64_t line = 0;

  auto operator<=>(const InputPosition&) const = default;
};

/// Whole lines of one input, followed in memory by the padding that JsonParser needs.
struct TextChunk {
  ByteBuffer text;
  InputPosition start;
};

/// Cuts inputs, one after the other, into chunks that end between lines. Not thread-safe.
class LineReader {
 public:
  /// Fails at once if an input is missing, before any time is spent on the others.
  static Result<LineReader> Open(std::vector<std::string> inputs, size_t chunk_bytes);

  /// Fills `chunk`, reusing its memory. False at the end.
  Result<bool> Next(TextChunk& chunk);

  /// Unknown for pipes.
  std::optional<double> fraction_read() const;

 private:
  Result<bool> ReadLines(ByteBuffer& text);
  static Status CheckEncoding(ByteBuffer& text);

  std::vector<std::string> inputs_;
  size_t chunk_bytes_ = 0;
  std::optional<int64_t> total_size_ = 0;
  std::shared_ptr<ReadMeter> meter_ = std::make_shared<ReadMeter>();

  std::shared_ptr<arrow::io::InputStream> stream_;
  InputPosition position_{.line = 1};
  std::string unfinished_line_;
};

/// "events.jsonl: line 7"
std::string DescribePosition(const std::vector<std::string>& inputs, InputPosition position);

}  // namespace varlake
