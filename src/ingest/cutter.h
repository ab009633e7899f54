#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/byte_source.h"
#include "varlake/ingest/framer.h"
#include "varlake/ingest/inputs.h"
#include "varlake/util/byte_buffer.h"

namespace varlake {

/// So long does a thread wait on a pipe before it takes what has come, or notices an error.
inline constexpr std::chrono::milliseconds kLongestPipeWait{200};

/// Whole documents of one input, for one thread to parse: text or rows.
struct InputChunk {
  size_t input = 0;
  /// Where the text or the rows start.
  InputCursor start;
  /// Followed in memory by the padding that JsonParser needs.
  ByteBuffer text;
  /// Empty if the text has yet to be split, which for JSON Lines is no work to speak of.
  std::vector<Frame> frames;
  std::shared_ptr<arrow::RecordBatch> rows;
  /// If set, it has yet to bring the text and the line of `start`. It must be called once and soon,
  /// as the cutter and later chunks may wait for it, but on any thread.
  std::function<Status(InputChunk&)> fetch;

  /// 0 for text that has yet to be split.
  int64_t CountDocuments() const { return rows != nullptr ? rows->num_rows() : std::ssize(frames); }
};

/// Cuts one input into chunks. Not thread-safe.
class Cutter {
 public:
  virtual ~Cutter() = default;

  /// Fills `chunk`, reusing its memory. False at the end, and if nothing came before the deadline.
  /// Under `most_documents`, a chunk of text has its frames.
  virtual Result<bool> Next(InputChunk& chunk, std::optional<int64_t> most_documents,
                            Deadline deadline) = 0;

  /// Fills `chunk` with up to `most` of the documents that Next() will give. On a silent pipe it
  /// waits for `least` of them, until the deadline.
  virtual Status Peek(InputChunk& chunk, int64_t least, int64_t most, Deadline deadline) = 0;

  /// As Framer::TakeOverwritten().
  virtual int64_t TakeOverwritten() { return 0; }

  /// Waits for chunks that are being fetched. Until then the cursor's line may lag.
  virtual void Settle() {}

  /// Null for text.
  virtual std::shared_ptr<arrow::Schema> columns() const { return nullptr; }

  const InputCursor& cursor() const { return cursor_; }
  bool at_end() const { return at_end_; }
  /// Once it is at its end.
  const std::string& warning() const { return warning_; }

 protected:
  InputCursor cursor_;
  bool at_end_ = false;
  std::string warning_;
};

}  // namespace varlake
