#include "varlake/storage/s3/object_reader.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <optional>

#include "varlake/storage/s3/replies.h"
#include "varlake/storage/storage.h"
#include "varlake/util/parallel.h"
#include "varlake/util/stopping.h"

namespace varlake::s3 {
namespace {

using arrow::io::ReadRange;

/// A request takes about as long as the transfer of this much.
constexpr int64_t kCheapBytes = int64_t{512} << 10;
constexpr int64_t kLargestRequest = int64_t{4} << 20;
constexpr int kRequestsAtOnce = 8;
constexpr size_t kBlocksAhead = 4;
/// Each of the blocks that were announced, and of those that were not.
constexpr int64_t kMostKeptBytes = int64_t{16} << 20;

struct Block {
  bool Holds(int64_t position) const { return position >= offset && position < end(); }
  int64_t end() const { return offset + std::ssize(bytes); }

  int64_t offset = 0;
  std::string bytes;
};
using BlockPtr = std::shared_ptr<const Block>;

/// In order, with small gaps closed, cut into requests, and no more than can be kept.
std::vector<ReadRange> PlanRequests(std::vector<ReadRange> wanted) {
  std::ranges::sort(wanted, {}, &ReadRange::offset);
  std::vector<ReadRange> requests;
  int64_t room = kMostKeptBytes;
  int64_t covered = 0;
  for (const ReadRange& range : wanted) {
    const int64_t end = range.offset + range.length;
    const bool is_near = !requests.empty() && range.offset - covered <= kCheapBytes;
    for (int64_t at = is_near ? covered : range.offset; at < end && room > 0; at = covered) {
      if (requests.empty() || at != covered || requests.back().length == kLargestRequest) {
        requests.push_back({at, 0});
      }
      const int64_t more = std::min(end - at, kLargestRequest - requests.back().length);
      requests.back().length += more;
      room -= more;
      covered = at + more;
    }
  }
  return requests;
}

class ObjectReader : public arrow::io::RandomAccessFile {
 public:
  ObjectReader(std::shared_ptr<const Bucket> bucket, std::string key)
      : bucket_(std::move(bucket)), key_(std::move(key)) {}

  /// Comes with the object's end, where footers are. Most files of metadata fit whole.
  Result<int64_t> GetSize() override {
    if (!KnownSize()) {
      ARROW_ASSIGN_OR_RAISE(BlockPtr tail, Get(fmt::format("bytes=-{}", kCheapBytes)));
      Keep(std::move(tail));
    }
    return KnownSize().value_or(0);
  }

  Status WillNeed(const std::vector<ReadRange>& ranges) override {
    const std::vector<ReadRange> requests = PlanRequests(ranges);
    ARROW_ASSIGN_OR_RAISE(std::vector<BlockPtr> blocks, FetchAll(requests));
    const std::scoped_lock lock(mutex_);
    announced_ = std::move(blocks);
    return Status::OK();
  }

  Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    if (position < 0 || size < 0) {
      return Status::IOError("cannot read ", size, " bytes at offset ", position);
    }
    int64_t done = 0;
    while (done < size && position + done < KnownSize().value_or(INT64_MAX)) {
      BlockPtr block = Find(position + done);
      if (block == nullptr) {
        ARROW_ASSIGN_OR_RAISE(block, FetchFrom(position + done, size - done));
        if (!block->Holds(position + done)) break;
      }
      done += Copy(*block, position + done, size - done, static_cast<char*>(out) + done);
    }
    return done;
  }

  Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
    if (const auto known = KnownSize(); known && position >= 0) {
      size = std::min(size, std::max<int64_t>(*known - position, 0));
    }
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size));
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(position, size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(size));
    return buffer;
  }

  Result<int64_t> Read(int64_t size, void* out) override {
    int64_t done = 0;
    while (done < size) {
      if (current_ == nullptr || !current_->Holds(position_)) {
        if (position_ >= KnownSize().value_or(INT64_MAX)) break;
        ARROW_ASSIGN_OR_RAISE(current_, NextBlock());
        if (!current_->Holds(position_)) break;
      }
      const int64_t count = Copy(*current_, position_, size - done, static_cast<char*>(out) + done);
      position_ += count;
      done += count;
    }
    return done;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadIntoBuffer(*this, size);
  }

  Status Seek(int64_t position) override {
    if (position < 0) return Status::IOError("cannot seek to offset ", position);
    position_ = position;
    return Status::OK();
  }

  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  static int64_t Copy(const Block& block, int64_t position, int64_t most, char* out) {
    const int64_t count = std::min(most, block.end() - position);
    std::memcpy(out, &block.bytes[position - block.offset], count);
    return count;
  }

  std::optional<int64_t> KnownSize() const {
    const std::scoped_lock lock(mutex_);
    return size_;
  }

  BlockPtr Find(int64_t position) const {
    const std::scoped_lock lock(mutex_);
    const auto holds = [&](const BlockPtr& block) { return block->Holds(position); };
    if (const auto it = std::ranges::find_if(announced_, holds); it != announced_.end()) return *it;
    const auto it = std::ranges::find_if(recent_, holds);
    return it != recent_.end() ? *it : nullptr;
  }

  void Keep(BlockPtr block) {
    const std::scoped_lock lock(mutex_);
    recent_bytes_ += std::ssize(block->bytes);
    recent_.push_back(std::move(block));
    for (; recent_bytes_ > kMostKeptBytes; recent_.pop_front()) {
      recent_bytes_ -= std::ssize(recent_.front()->bytes);
    }
  }

  Result<BlockPtr> Get(std::string range) {
    const Request request{.key = key_, .headers = {{"range", std::move(range)}}};
    ARROW_ASSIGN_OR_RAISE(Response response, bucket_->Send(request));
    constexpr int kBeyondTheEnd = 416;
    if (response.status == kBeyondTheEnd) return std::make_shared<Block>();
    if (!response.ok()) return bucket_->Refusal(request, response);

    // "bytes FIRST-LAST/SIZE", unless the reply is the whole object.
    std::optional<int64_t> offset = 0;
    std::optional<int64_t> size = std::ssize(response.body);
    if (const std::string part = response.Header("content-range"); !part.empty() && size != 0) {
      const size_t first = part.find(' ') + 1;
      offset = ParseCount(part.substr(first, part.find('-') - first));
      size = ParseCount(part.substr(part.rfind('/') + 1));
    }
    if (!offset || !size || std::ssize(response.body) > *size - *offset) {
      return Status::IOError("cannot read ", bucket_->UrlOf(key_), ": the reply is not S3's");
    }
    const std::scoped_lock lock(mutex_);
    if (size_ && (size_ != size || etag_ != response.Header("etag"))) {
      return Status::IOError(bucket_->UrlOf(key_), " was replaced while it was being read");
    }
    size_ = size;
    etag_ = response.Header("etag");
    return std::make_shared<Block>(*offset, std::move(response.body));
  }

  /// Has the first byte of the range, unless that lies beyond the end.
  Result<BlockPtr> Fetch(ReadRange range) {
    const int64_t last = range.offset + std::min(range.length - 1, INT64_MAX - range.offset);
    ARROW_ASSIGN_OR_RAISE(BlockPtr block, Get(fmt::format("bytes={}-{}", range.offset, last)));
    if (block->Holds(range.offset) || range.offset >= KnownSize().value_or(0)) return block;
    return Status::IOError(bucket_->UrlOf(key_), " shrank while it was being read");
  }

  Result<std::vector<BlockPtr>> FetchAll(const std::vector<ReadRange>& ranges) {
    std::vector<BlockPtr> blocks(ranges.size());
    ARROW_RETURN_NOT_OK(
        ParallelFor(std::ssize(ranges), kRequestsAtOnce,
                    [&](int64_t i, int /*worker*/) { return Fetch(ranges[i]).Value(&blocks[i]); }));
    return blocks;
  }

  /// Keeps as much of the range as it can, and gives its first block.
  Result<BlockPtr> FetchFrom(int64_t position, int64_t size) {
    const int64_t left = KnownSize().value_or(INT64_MAX) - position;
    const ReadRange range{position, std::min(std::max(size, kCheapBytes), left)};
    std::vector<BlockPtr> blocks(1);
    if (range.length <= kLargestRequest) {
      ARROW_ASSIGN_OR_RAISE(blocks[0], Fetch(range));
    } else {
      ARROW_ASSIGN_OR_RAISE(blocks, FetchAll(PlanRequests({range})));
    }
    for (const BlockPtr& block : blocks) Keep(block);
    return blocks[0];
  }

  /// The first is small and alone, since many readers want only to see how a file starts.
  Result<BlockPtr> NextBlock() {
    if (current_ == nullptr || current_->end() != position_ || !KnownSize()) {
      ahead_.clear();
      return Fetch({position_, kCheapBytes});
    }
    if (!ahead_.empty() && ahead_.front().first != position_) ahead_.clear();
    int64_t next = ahead_.empty() ? position_ : ahead_.back().first + kLargestRequest;
    for (; ahead_.size() < kBlocksAhead && next < KnownSize(); next += kLargestRequest) {
      ahead_.emplace_back(next, std::async([this, next, stop = CurrentStopToken()] {
                            const StopScope scope(stop);
                            return Fetch({next, kLargestRequest});
                          }));
    }
    Result<BlockPtr> block = ahead_.front().second.get();
    ahead_.pop_front();
    return block;
  }

  const std::shared_ptr<const Bucket> bucket_;
  const std::string key_;

  mutable std::mutex mutex_;
  std::optional<int64_t> size_;
  std::string etag_;
  std::vector<BlockPtr> announced_;
  std::deque<BlockPtr> recent_;
  int64_t recent_bytes_ = 0;

  int64_t position_ = 0;
  BlockPtr current_;
  /// By offset. Last, so that their threads end before the rest goes.
  std::deque<std::pair<int64_t, std::future<Result<BlockPtr>>>> ahead_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenObject(std::shared_ptr<const Bucket> bucket,
                                                        std::string key) {
  return std::make_shared<ObjectReader>(std::move(bucket), std::move(key));
}

}  // namespace varlake::s3
