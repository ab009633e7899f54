#include "varlake/table/write/repeated_hashes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace varlake::test {
namespace {

TEST(RepeatedHashes, MissesNoneAndAddsNoneWhereFewRepeat) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const size_t count : {0, 1, 2, 63, 5000}) {
    for (const uint64_t one_in : {1, 3, 100, 1'000'000}) {
      std::vector<uint64_t> hashes;
      std::map<uint64_t, int> uses;
      for (size_t i = 0; i < count; ++i) {
        hashes.push_back(i != 0 && random() % one_in == 0 ? hashes[random() % i] : random());
        ++uses[hashes.back()];
      }
      std::vector<int64_t> expected;
      for (int64_t row = 0; row < std::ssize(hashes); ++row) {
        if (uses[hashes[row]] > 1) expected.push_back(row);
      }
      const std::vector<int64_t> found = RowsWithRepeatedHashes(hashes);
      ASSERT_TRUE(std::ranges::is_sorted(found));
      EXPECT_TRUE(std::ranges::includes(found, expected)) << count << " " << one_in;
      if (count == 5000 && one_in >= 100) EXPECT_EQ(found, expected);
    }
  }
}

}  // namespace
}  // namespace varlake::test
