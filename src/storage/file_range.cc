#include "varlake/storage/file_range.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

namespace varlake {
namespace {

class RangeReader : public arrow::io::RandomAccessFile {
 public:
  RangeReader(std::shared_ptr<arrow::io::RandomAccessFile> file, const FileRange& range,
              std::shared_ptr<ReadMeter> meter)
      : file_(std::move(file)),
        offset_(range.offset),
        length_(range.length),
        is_remote_(range.storage->is_remote()),
        meter_(std::move(meter)) {}

  Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, Admit(position, size));
    return file_->ReadAt(offset_ + position, size, out);
  }

  Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(size, Admit(position, size));
    return file_->ReadAt(offset_ + position, size);
  }

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(position_, size, out));
    position_ += size;
    return size;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto bytes, ReadAt(position_, size));
    position_ += bytes->size();
    return bytes;
  }

  /// On a disk, advice costs more than it saves.
  Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    if (!is_remote_) return Status::OK();
    std::vector<arrow::io::ReadRange> within;
    for (const auto [position, size] : ranges) {
      if (position < 0 || position > length_ || size < 0) continue;
      within.push_back({offset_ + position, std::min(size, length_ - position)});
    }
    return file_->WillNeed(within);
  }

  Status Seek(int64_t position) override {
    position_ = position;
    return Status::OK();
  }

  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return length_; }
  Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }

 private:
  /// How much of a read lies within the range.
  Result<int64_t> Admit(int64_t position, int64_t size) const {
    if (position < 0 || position > length_ || size < 0) {
      return Status::IOError("cannot read ", size, " bytes at offset ", position, " of ", length_);
    }
    size = std::min(size, length_ - position);
    meter_->AddBytes(size);
    return size;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t offset_;
  int64_t length_;
  bool is_remote_;
  std::shared_ptr<ReadMeter> meter_;
  int64_t position_ = 0;
};

}  // namespace

Result<std::shared_ptr<arrow::io::RandomAccessFile>> FileRange::Open(
    std::shared_ptr<ReadMeter> meter) const {
  ARROW_ASSIGN_OR_RAISE(auto file, storage->OpenForRead(path));
  return std::make_shared<RangeReader>(std::move(file), *this, std::move(meter));
}

}  // namespace varlake
