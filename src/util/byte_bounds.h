#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "varlake/util/bytes.h"

// Short bounds on text and bytes, for the statistics of files. A bound on UTF-8 is UTF-8.

namespace varlake {

inline constexpr size_t kLongestBound = 64;

std::string ShortLowerBound(std::string_view value);

/// The whole value, however long, if no byte of its start can be raised.
std::string ShortUpperBound(std::string_view value);

/// A word at a time, without a call.
[[gnu::always_inline]] inline bool BytesLess(std::string_view left, std::string_view right) {
  const size_t shared = std::min(left.size(), right.size());
  size_t i = 0;
  for (; i + sizeof(uint64_t) <= shared; i += sizeof(uint64_t)) {
    const auto left_word = Load<uint64_t>(&left[i]);
    const auto right_word = Load<uint64_t>(&right[i]);
    if (left_word != right_word)
      return __builtin_bswap64(left_word) < __builtin_bswap64(right_word);
  }
  for (; i < shared; ++i) {
    if (left[i] != right[i]) return Load<uint8_t>(&left[i]) < Load<uint8_t>(&right[i]);
  }
  return left.size() < right.size();
}

/// The first 16 bytes, padded with zeros, as a number that orders as they do.
[[gnu::always_inline]] inline UInt128 HeadOf(std::string_view value) {
  const auto word_at = [&](size_t start) {
    return __builtin_bswap64(Load<uint64_t>(&value[start]));
  };
  const size_t size = std::min<size_t>(value.size(), 16);
  if (size > 8) return UInt128{word_at(0)} << 64 | word_at(size - 8) << (16 - size) * 8;
  uint64_t word = 0;
  for (size_t i = 0; i < size; ++i) word |= uint64_t{Load<uint8_t>(&value[i])} << (56 - 8 * i);
  return UInt128{word} << 64;
}

/// Of one or more values.
template <typename Values>
std::pair<std::string_view, std::string_view> LeastAndGreatest(const Values& values) {
  std::string_view least = values[0];
  std::string_view greatest = least;
  UInt128 least_head = HeadOf(least);
  UInt128 greatest_head = least_head;
  for (size_t i = 1; i < values.size(); ++i) {
    const std::string_view value = values[i];
    const UInt128 head = HeadOf(value);
    if (head > greatest_head || (head == greatest_head && BytesLess(greatest, value))) {
      greatest = value;
      greatest_head = head;
    } else if (head < least_head || (head == least_head && BytesLess(value, least))) {
      least = value;
      least_head = head;
    }
  }
  return {least, greatest};
}

}  // namespace varlake
