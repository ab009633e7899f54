#include "varlake/hudi/log_scanner.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

#include "varlake/hudi/byte_reader.h"

namespace varlake::hudi {
namespace {

/// Holds most headers, and the end of one block together with the start of the next.
constexpr int64_t kWindowBytes = 4096;
constexpr int64_t kSearchBytes = int64_t{1} << 20;

/// As ByteReader, but over a file, which it reads a window at a time.
class LogScanner {
 public:
  LogScanner(arrow::io::RandomAccessFile& file, int64_t size) : file_(file), size_(size) {}

  Result<std::vector<StoredBlock>> Scan() {
    std::vector<StoredBlock> blocks;
    do {
      StoredBlock& block = blocks.emplace_back(ReadBlock());
      if (!block.damage.empty()) SeekMagic(block.start + 1);
      block.end = position_;
      ARROW_RETURN_NOT_OK(read_status_);
    } while (position_ < size_);
    return blocks;
  }

 private:
  StoredBlock ReadBlock() {
    StoredBlock block{.start = position_};
    damage_ = nullptr;
    if (Take(std::ssize(kLogMagic)) != kLogMagic) Fail("it does not begin with #HUDI#");
    const auto rest_size = Integer<int64_t>();
    const int64_t rest_start = position_;
    if (Integer<int32_t>() != kLogFormatVersion) Fail("its log format version is not 1");
    block.type = static_cast<BlockType>(Integer<int32_t>());
    block.header = ReadMap();
    block.content_size = Integer<int64_t>();
    block.content_offset = position_;
    if (Has(block.content_size)) position_ += block.content_size;
    ReadMap();
    const int64_t size_before_end = position_ - block.start;
    if (Integer<int64_t>() != size_before_end || position_ - rest_start != rest_size) {
      Fail("its sizes disagree");
    }
    if (damage_ != nullptr) block.damage = damage_;
    return block;
  }

  std::map<HeaderKey, std::string> ReadMap() {
    std::map<HeaderKey, std::string> map;
    for (auto left = Integer<uint32_t>(); left > 0 && damage_ == nullptr; --left) {
      const auto key = static_cast<HeaderKey>(Integer<int32_t>());
      map[key] = Take(Integer<int32_t>());
    }
    return map;
  }

  void SeekMagic(int64_t from) {
    for (position_ = from; size_ - position_ >= std::ssize(kLogMagic) && read_status_.ok();) {
      const std::string_view bytes = Peek(std::ssize(kLogMagic), kSearchBytes);
      if (const size_t found = bytes.find(kLogMagic); found != std::string_view::npos) {
        position_ += static_cast<int64_t>(found);
        return;
      }
      position_ += std::ssize(bytes) - std::ssize(kLogMagic) + 1;
    }
    position_ = size_;
  }

  void Fail(const char* damage) {
    if (damage_ == nullptr) damage_ = damage;
  }

  bool Has(int64_t count) {
    if (count < 0 || count > size_ - position_) Fail("it runs past the end of the file");
    return damage_ == nullptr;
  }

  /// At least the next `count` bytes, which must exist, unless the read fails.
  std::string_view Peek(int64_t count, int64_t read_size) {
    if (window_ == nullptr || position_ < window_start_ ||
        position_ + count > window_start_ + window_->size()) {
      auto bytes = file_.ReadAt(position_, std::min(std::max(count, read_size), size_ - position_));
      if (!bytes.ok() || (*bytes)->size() < count) {
        read_status_ &= bytes.ok() ? Status::IOError("the file has shrunk") : bytes.status();
        Fail("it cannot be read");
        return {};
      }
      window_ = *std::move(bytes);
      window_start_ = position_;
    }
    return std::string_view(*window_).substr(position_ - window_start_);
  }

  std::string_view Take(int64_t count) {
    if (!Has(count)) return {};
    const std::string_view bytes = Peek(count, kWindowBytes).substr(0, count);
    position_ += count;
    return bytes;
  }

  template <typename T>
  T Integer() {
    return ByteReader(Take(sizeof(T))).BigEndian<T>();
  }

  arrow::io::RandomAccessFile& file_;
  const int64_t size_;
  int64_t position_ = 0;
  std::shared_ptr<arrow::Buffer> window_;
  int64_t window_start_ = 0;
  const char* damage_ = nullptr;
  Status read_status_;
};

}  // namespace

Result<std::vector<StoredBlock>> ScanLogFile(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.OpenForRead(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, WithContext(file->GetSize(), path));
  return WithContext(LogScanner(*file, size).Scan(), path);
}

}  // namespace varlake::hudi
