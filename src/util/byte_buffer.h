#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace varlake {

/// A growing run of bytes for hot loops: appends are inline, new space is not zeroed, and the
/// content becomes an Arrow buffer without a copy. Throws std::bad_alloc, as containers do.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { Swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~ByteBuffer();

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  template <typename T>
  std::span<T> As() {
    return {reinterpret_cast<T*>(data_), size_ / sizeof(T)};
  }
  template <typename T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(data_), size_ / sizeof(T)};
  }

  /// Makes room for `extra` more bytes.
  void Reserve(size_t extra) {
    if (extra > capacity_ - size_) [[unlikely]] {
      Grow(extra);
    }
  }

  /// Adds `count` uninitialised bytes and returns the first.
  char* Extend(size_t count) {
    Reserve(count);
    char* start = data_ + size_;
    size_ += count;
    return start;
  }

  void Append(std::string_view bytes) {
    const size_t size = bytes.size();
    char* out = Extend(size);
    // Most are a few dozen bytes, for which two overlapping moves beat a call.
    if (size >= 16 && size <= 32) {
      CopyEnds<16>(out, bytes);
    } else if (size >= 8 && size < 16) {
      CopyEnds<8>(out, bytes);
    } else if (size != 0) {
      std::memcpy(out, bytes.data(), size);
    }
  }
  void AppendByte(uint8_t byte) { *Extend(1) = static_cast<char>(byte); }
  void AppendZeros(size_t count) {
    if (count != 0) std::memset(Extend(count), 0, count);
  }
  template <typename T>
  void AppendValue(T value) {
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }

  /// Keeps the first `size` bytes, which must exist.
  void Truncate(size_t size) { size_ = size; }
  void Clear() { size_ = 0; }

  /// Hands the content over and leaves this buffer empty.
  std::shared_ptr<arrow::Buffer> Finish();

 private:
  template <size_t kWidth>
  static void CopyEnds(char* out, std::string_view bytes) {
    std::memcpy(out, &bytes.front(), kWidth);
    std::memcpy(out + bytes.size() - kWidth, &bytes[bytes.size() - kWidth], kWidth);
  }

  void Grow(size_t extra);
  void Swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace varlake
