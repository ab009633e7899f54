#include "varlake/util/varint.h"

#include <gtest/gtest.h>

namespace varlake {
namespace {

TEST(Varint, HasTheBytesOfLeb128) {
  const std::pair<uint64_t, std::string> cases[] = {
      {0, std::string(1, '\0')},
      {127, "\x7F"},
      {300, "\xAC\x02"},
      {UINT64_MAX, std::string(9, '\xFF') + "\x01"},
  };
  for (const auto& [number, bytes] : cases) {
    std::string text;
    ByteBuffer buffer;
    AppendVarint(number, text);
    AppendVarint(number, buffer);
    EXPECT_EQ(text, bytes);
    EXPECT_EQ(buffer.view(), bytes);

    text += "rest";
    std::string_view rest = text;
    uint64_t taken = 1;
    EXPECT_TRUE(TakeVarint(rest, taken));
    EXPECT_EQ(taken, number);
    EXPECT_EQ(rest, "rest");
  }
}

TEST(Varint, IsRefusedIfCutShortOrTooLarge) {
  for (const std::string& bytes :
       {std::string(), std::string("\x80"), std::string(9, '\xFF') + "\x02",
        std::string(10, '\x80') + "\x01"}) {
    std::string_view rest = bytes;
    uint64_t taken = 0;
    EXPECT_FALSE(TakeVarint(rest, taken));
  }
  constexpr int64_t kLargestCount = (int64_t{1} << 56) - 1;
  std::string bytes;
  AppendVarint(kLargestCount, bytes);
  AppendVarint(kLargestCount + 1, bytes);
  std::string_view rest = bytes;
  EXPECT_EQ(TakeVarintCount(rest), kLargestCount);
  EXPECT_EQ(TakeVarintCount(rest), std::nullopt);
}

}  // namespace
}  // namespace varlake
