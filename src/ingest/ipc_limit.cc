#include "varlake/ingest/ipc_limit.h"

#include <arrow/memory_pool.h>

#include <utility>

#include "varlake/util/error.h"

namespace varlake {
namespace {

constexpr int64_t kMostBatchBytes = int64_t{1} << 30;

thread_local int64_t batch_bytes = 0;

Status CheckExpandedSize(int64_t size, int64_t earlier = 0) {
  if (size <= kMostBatchBytes - earlier) return Status::OK();
  return Status::Invalid("a compressed batch claims to expand beyond the limit of ",
                         kMostBatchBytes >> 20, " MiB; write smaller batches");
}

class LimitedPool : public arrow::ProxyMemoryPool {
 public:
  LimitedPool() : ProxyMemoryPool(arrow::default_memory_pool()) {}

  using ProxyMemoryPool::Allocate;

  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    ARROW_RETURN_NOT_OK(CheckExpandedSize(size, batch_bytes));
    batch_bytes += size;
    return ProxyMemoryPool::Allocate(size, alignment, out);
  }
};

/// A reader asks for each batch in one piece.
template <typename Interface>
class Limited : public Interface {
 public:
  explicit Limited(std::shared_ptr<Interface> bytes) : bytes_(std::move(bytes)) {}

  Result<int64_t> Read(int64_t size, void* out) override { return bytes_->Read(size, out); }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_RETURN_NOT_OK(CheckExpandedSize(size));
    return bytes_->Read(size);
  }
  Result<int64_t> Tell() const override { return bytes_->Tell(); }
  Status Close() override { return bytes_->Close(); }
  bool closed() const override { return bytes_->closed(); }

 protected:
  std::shared_ptr<Interface> bytes_;
};

class LimitedFile : public Limited<arrow::io::RandomAccessFile> {
 public:
  using Limited::Limited;

  Status Seek(int64_t position) override { return bytes_->Seek(position); }
  Result<int64_t> GetSize() override { return bytes_->GetSize(); }
};

}  // namespace

std::shared_ptr<arrow::io::InputStream> WithLimitedBatches(
    std::shared_ptr<arrow::io::InputStream> decompressed) {
  return std::make_shared<Limited<arrow::io::InputStream>>(std::move(decompressed));
}

std::shared_ptr<arrow::io::RandomAccessFile> WithLimitedBatches(
    std::shared_ptr<arrow::io::RandomAccessFile> decompressed) {
  return std::make_shared<LimitedFile>(std::move(decompressed));
}

arrow::ipc::IpcReadOptions LimitedIpcOptions() {
  // Never destroyed, since buffers outlive their reader.
  static auto* const pool = new LimitedPool();
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.memory_pool = pool;
  options.use_threads = false;
  return options;
}

void StartIpcBatch() { batch_bytes = 0; }

}  // namespace varlake
