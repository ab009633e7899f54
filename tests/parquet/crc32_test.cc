#include "varlake/parquet/crc32.h"

#include <arrow/util/crc32.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

namespace varlake {
namespace {

TEST(Crc32, IsArrowsAtEveryLengthAndAlignment) {
  EXPECT_EQ(Crc32("123456789"), 0xCBF43926);
  std::string bytes(1000, '\0');
  for (std::mt19937 random(bytes.size()); char& byte : bytes) byte = static_cast<char>(random());
  for (size_t size = 0; size < 900; ++size) {
    const std::string_view some = std::string_view(bytes).substr(size % 67, size);
    EXPECT_EQ(Crc32(some), arrow::internal::crc32(0, some.begin(), size)) << size;
  }
}

}  // namespace
}  // namespace varlake
