#include "varlake/ingest/byte_source.h"

#include <arrow/io/interfaces.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "varlake/storage/descriptor.h"
#include "varlake/storage/storage.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

class StreamSource : public ByteSource {
 public:
  StreamSource(std::shared_ptr<arrow::io::InputStream> stream, std::shared_ptr<ReadMeter> meter)
      : stream_(std::move(stream)), meter_(std::move(meter)) {}

  Result<size_t> Read(char* out, size_t size, Deadline /*deadline*/) override {
    if (!is_open()) return 0;
    ARROW_ASSIGN_OR_RAISE(const int64_t count, stream_->Read(static_cast<int64_t>(size), out));
    meter_->AddBytes(count);
    if (count == 0) state_ = State::kEnded;
    return count;
  }

 private:
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::shared_ptr<ReadMeter> meter_;
};

class FileSource : public ByteSource {
 public:
  FileSource(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t offset,
             std::shared_ptr<ReadMeter> meter)
      : file_(std::move(file)), offset_(offset), meter_(std::move(meter)) {}

  Result<size_t> Read(char* out, size_t size, Deadline /*deadline*/) override {
    if (!is_open()) return 0;
    ARROW_ASSIGN_OR_RAISE(const int64_t count,
                          file_->ReadAt(offset_, static_cast<int64_t>(size), out));
    Skip(count);
    if (count == 0) state_ = State::kEnded;
    return count;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file() const override { return file_; }

  void Skip(size_t size) override {
    offset_ += static_cast<int64_t>(size);
    meter_->AddBytes(static_cast<int64_t>(size));
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t offset_;
  std::shared_ptr<ReadMeter> meter_;
};

class PipeSource : public ByteSource {
 public:
  explicit PipeSource(Descriptor pipe) : pipe_(std::move(pipe)) {}

  Result<size_t> Read(char* out, size_t size, Deadline deadline) override {
    while (is_open()) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      pollfd wanted{.fd = pipe_.number(), .events = POLLIN};
      const int ready =
          poll(&wanted, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, 200)));
      if (ready == 0 && left.count() <= 0) break;
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      if (ready == 0) continue;
      const ssize_t count = ready > 0 ? read(pipe_.number(), out, size) : -1;
      if (count > 0) return count;
      if (count < 0 && errno != EINTR && errno != EAGAIN) return ErrnoError("read", pipe_.path());
      if (count == 0) state_ = State::kEnded;
    }
    return 0;
  }

 private:
  Descriptor pipe_;
};

}  // namespace

Result<bool> PeekableSource::Peek(Deadline deadline) {
  std::array<char, 8> bytes;
  // No signature has a newline so early, and a pipe may say no more than one short line.
  while (start_.size() < bytes.size() && (start_.size() < 2 || !start_.ends_with('\n'))) {
    ARROW_ASSIGN_OR_RAISE(const size_t count,
                          source_->Read(bytes.data(), bytes.size() - start_.size(), deadline));
    if (count == 0) return !source_->is_open();
    start_.append(bytes.data(), count);
  }
  return true;
}

Result<size_t> PeekableSource::Read(char* out, size_t size, Deadline deadline) {
  size_t count = start_.copy(out, size);
  start_.erase(0, count);
  if (count != 0) return count;
  ARROW_ASSIGN_OR_RAISE(count, source_->Read(out, size, deadline));
  if (count == 0) state_ = source_->state();
  return count;
}

void PeekableSource::Skip(size_t size) {
  const size_t peeked = std::min(size, start_.size());
  start_.erase(0, peeked);
  source_->Skip(size - peeked);
}

bool IsRegularFile(const Input& input) {
  std::error_code ignored;
  return input.stream == nullptr && input.batches == nullptr && input.name != "-" &&
         !std::filesystem::is_other(input.name, ignored);
}

Result<ByteSourcePtr> OpenBytes(const Input& input, std::shared_ptr<ReadMeter> meter,
                                int64_t offset) {
  if (input.stream != nullptr)
    return std::make_unique<StreamSource>(input.stream, std::move(meter));
  if (input.name == "-") {
    Descriptor own(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input");
    if (own.number() < 0) return ErrnoError("read", own.path());
    return std::make_unique<PipeSource>(std::move(own));
  }
  if (!IsRegularFile(input)) {
    ARROW_ASSIGN_OR_RAISE(Descriptor pipe, Descriptor::Open(input.name, O_RDONLY));
    return std::make_unique<PipeSource>(std::move(pipe));
  }
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(input.name));
  ARROW_ASSIGN_OR_RAISE(auto file, storage->OpenForRead(input.name));
  meter->AddBytes(offset);
  if (!storage->is_remote()) {
    return std::make_unique<FileSource>(std::move(file), offset, std::move(meter));
  }
  ARROW_RETURN_NOT_OK(file->Seek(offset));
  return std::make_unique<StreamSource>(std::move(file), std::move(meter));
}

}  // namespace varlake
