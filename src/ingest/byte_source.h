#pragma once

#include <arrow/io/type_fwd.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "varlake/ingest/inputs.h"
#include "varlake/storage/read_meter.h"
#include "varlake/util/error.h"

namespace varlake {

using Deadline = std::chrono::steady_clock::time_point;

/// Bytes that are read once, from a source that may fall silent.
class ByteSource {
 public:
  enum class State : uint8_t {
    kOpen,
    kEnded,
    kCutShort,  ///< It ended within a compressed member.
  };

  virtual ~ByteSource() = default;

  /// Gives up to `size` bytes. None means that the deadline has passed, or that it is not open.
  virtual Result<size_t> Read(char* out, size_t size, Deadline deadline) = 0;

  /// Null unless these are the bytes of a file on a disk, which any thread may read at any offset.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> file() const { return nullptr; }
  /// Only with a file(), which has that many more.
  virtual void Skip(size_t /*size*/) {}

  State state() const { return state_; }
  bool is_open() const { return state_ == State::kOpen; }

 protected:
  State state_ = State::kOpen;
};

using ByteSourcePtr = std::unique_ptr<ByteSource>;

/// Lets the first bytes of a source be looked at before they are read.
class PeekableSource : public ByteSource {
 public:
  explicit PeekableSource(ByteSourcePtr source) : source_(std::move(source)) {}

  /// Whether start() is long enough to tell a format by, or all there is.
  Result<bool> Peek(Deadline deadline);
  std::string_view start() const { return start_; }

  Result<size_t> Read(char* out, size_t size, Deadline deadline) override;
  std::shared_ptr<arrow::io::RandomAccessFile> file() const override { return source_->file(); }
  void Skip(size_t size) override;

 private:
  ByteSourcePtr source_;
  std::string start_;
};

/// Whether the input is a file that can be read again, and at any offset.
bool IsRegularFile(const Input& input);

/// An input's bytes as they are stored, which are added to `meter`. Only a regular file can start
/// at an `offset`.
Result<ByteSourcePtr> OpenBytes(const Input& input, std::shared_ptr<ReadMeter> meter,
                                int64_t offset = 0);

}  // namespace varlake
