#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace varlake {

/// Remembers a result for each of the last few hundred byte strings, by where they lie. The rows of
/// a dictionary array share their bytes, so their metadata need not be read again and again.
///
/// The bytes must not change or move while it is in use.
template <typename T>
class AddressMemo {
 public:
  /// Null if unknown. Valid until the next Put().
  const T* Find(std::string_view bytes) const {
    const Entry& entry = entries_[SlotOf(bytes)];
    return entry.address == bytes.begin() && entry.size == bytes.size() ? &entry.result : nullptr;
  }

  const T& Put(std::string_view bytes, T result) {
    return (entries_[SlotOf(bytes)] = {bytes.begin(), bytes.size(), result}).result;
  }

  void Clear() { entries_.fill({}); }

 private:
  static constexpr int kBits = 9;

  struct Entry {
    const char* address = nullptr;
    size_t size = SIZE_MAX;
    T result{};
  };

  static size_t SlotOf(std::string_view bytes) {
    return reinterpret_cast<uintptr_t>(bytes.data()) * 0x9E3779B97F4A7C15 >> (64 - kBits);
  }

  std::array<Entry, size_t{1} << kBits> entries_;
};

}  // namespace varlake
