#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "varlake/hudi/byte_reader.h"

// Avro's binary encoding of single values.

namespace varlake::hudi {

class AvroReader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  int64_t Long() {
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = LittleEndian<uint8_t>();
      if (shift == 63 && byte > 1) break;
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1) ^ -static_cast<int64_t>(zigzag & 1);
    }
    Fail("an Avro long has more than 64 bits");
    return 0;
  }

  int32_t Int() {
    const int64_t value = Long();
    if (!std::in_range<int32_t>(value)) Fail("an Avro int has more than 32 bits");
    return static_cast<int32_t>(value);
  }

  bool Boolean() {
    const auto byte = LittleEndian<uint8_t>();
    if (byte > 1) Fail("an Avro boolean is neither 0 nor 1");
    return byte == 1;
  }

  std::string_view Bytes() { return Take(Long()); }

  /// One of `count` union branches or enum symbols. Check ok() before use: `count` may be 0.
  size_t Index(size_t count) {
    const int64_t index = Long();
    if (index >= 0 && std::cmp_less(index, count)) return index;
    Fail("an Avro union branch or enum symbol is out of range");
    return 0;
  }

  /// The unscaled value of a decimal, from its big-endian bytes.
  Int128 Unscaled(std::string_view bytes) {
    const UInt128 sign = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0 ? ~UInt128{0} : 0;
    UInt128 value = sign;
    for (const char byte : bytes) {
      if (value >> 119 != sign >> 119) Fail("an Avro decimal has more than 128 bits");
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return static_cast<Int128>(value);
  }

  /// Calls `read_item` for each item of an array or map.
  template <typename ReadItem>
  void ForEachItem(ReadItem read_item) {
    for (int64_t count = Long(); count != 0; count = Long()) {
      if (count < 0) Long();  // The block's size, for readers that skip.
      if (count > remaining() || count < -remaining()) {
        return Fail("an Avro array or map claims more items than it has bytes");
      }
      for (int64_t left = count < 0 ? -count : count; left > 0 && ok(); --left) read_item();
    }
  }
};

class AvroWriter {
 public:
  void Long(int64_t value) {
    uint64_t zigzag = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
    bytes_ += static_cast<char>(zigzag);
  }

  void Boolean(bool value) { bytes_ += static_cast<char>(value); }
  void Raw(std::string_view bytes) { bytes_ += bytes; }

  void Bytes(std::string_view bytes) {
    Long(std::ssize(bytes));
    Raw(bytes);
  }

  /// An array or map of one block.
  template <typename Range, typename WriteItem>
  Status Items(const Range& items, WriteItem write_item) {
    if (!items.empty()) Long(std::ssize(items));
    for (const auto& item : items) ARROW_RETURN_NOT_OK(write_item(item));
    Long(0);
    return Status::OK();
  }

  std::string_view view() const { return bytes_; }
  void Clear() { bytes_.clear(); }
  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace varlake::hudi
