#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <string>

#include "varlake/util/error.h"

namespace varlake {

/// Collects a file in memory without copying the parts that come as buffers, which must not change.
class BufferList : public arrow::io::OutputStream {
 public:
  Status Write(const void* data, int64_t size) override {
    return Write(arrow::Buffer::FromString(std::string(static_cast<const char*>(data), size)));
  }

  Status Write(const std::shared_ptr<arrow::Buffer>& buffer) override {
    size_ += buffer->size();
    buffers_.push_back(buffer);
    return Status::OK();
  }

  Result<int64_t> Tell() const override { return size_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

  const arrow::BufferVector& buffers() const { return buffers_; }

 private:
  arrow::BufferVector buffers_;
  int64_t size_ = 0;
};

}  // namespace varlake
