#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "varlake/util/bytes.h"
#include "varlake/util/error.h"

namespace varlake::hudi {

/// Reads untrusted bytes from front to back. After the first fault every read gives zero or
/// nothing, so a caller need check status() only once per record.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return fault_ == nullptr; }
  Status status() const { return ok() ? Status::OK() : Status::Invalid(fault_); }
  int64_t remaining() const { return std::ssize(rest_); }

  /// Like status(), but bytes left over are a fault too.
  Status Finish() {
    if (!rest_.empty()) Fail("unexpected bytes follow the data");
    return status();
  }

  void Fail(const char* fault) {
    if (ok()) fault_ = fault;
    rest_ = {};
  }

  std::string_view Take(int64_t count) {
    if (count < 0 || count > remaining()) [[unlikely]] {
      Fail("the data ends too early");
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T LittleEndian() {
    const std::string_view bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : Load<T>(bytes.data());
  }

  template <typename T>
  T BigEndian() {
    auto bytes = LittleEndian<std::array<char, sizeof(T)>>();
    std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
  }

 private:
  std::string_view rest_;
  const char* fault_ = nullptr;
};

template <typename T>
void AppendBigEndian(T value, std::string& out) {
  const std::string_view bytes = BytesOf(value);
  out.append(bytes.rbegin(), bytes.rend());
}

}  // namespace varlake::hudi
