#include "varlake/table/files/row_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace varlake::test {
namespace {

using ::testing::ElementsAre;

constexpr int64_t kRowBytes = 100;

RowChunk ChunkOf(int64_t rows, std::shared_ptr<const Piece> head = nullptr) {
  return {.rows = rows, .bytes = rows * (kRowBytes - 1), .head = std::move(head)};
}

/// The rows in each row group of one destination, on one thread.
std::vector<int64_t> Sizes(const std::vector<RowChunk>& chunks, std::vector<int32_t> rows,
                           int64_t row_group_rows) {
  const RowPlan plan = PlanRows(chunks, std::vector<DestinationLimits>(1),
                                row_group_rows * kRowBytes, /*threads=*/1, rows);
  std::vector<int64_t> sizes;
  sizes.reserve(plan.file_of_row_group.size());
  for (int32_t row_group = 0; row_group < std::ssize(plan.file_of_row_group); ++row_group) {
    sizes.push_back(std::ranges::count(rows, row_group));
  }
  return sizes;
}

TEST(RowPlan, CutsEquallyWhereverChunksEnd) {
  const std::vector<int32_t> rows(90);
  EXPECT_THAT(Sizes({ChunkOf(90)}, rows, 40), ElementsAre(30, 30, 30));
  EXPECT_THAT(Sizes({ChunkOf(29), ChunkOf(1), ChunkOf(31), ChunkOf(29)}, rows, 40),
              ElementsAre(30, 30, 30));
  EXPECT_THAT(Sizes({ChunkOf(90)}, rows, 25), ElementsAre(23, 22, 23, 22));
}

TEST(RowPlan, MovesACutToWhereAHeadBegins) {
  const auto head = [] { return std::make_shared<const Piece>(); };
  std::vector<int32_t> rows(90);
  EXPECT_THAT(Sizes({ChunkOf(24, head()), ChunkOf(44, head()), ChunkOf(22, head())}, rows, 30),
              ElementsAre(24, 44, 22));
  // But not by more than a row group.
  EXPECT_THAT(Sizes({ChunkOf(90, head())}, rows, 30), ElementsAre(60, 30, 0));

  const auto second = head();
  rows.resize(63);
  std::fill_n(rows.begin() + 24, 3, kNowhere);
  EXPECT_THAT(Sizes({ChunkOf(24, head()), ChunkOf(3, second), ChunkOf(36, second)}, rows, 30),
              ElementsAre(24, 36));
}

TEST(RowPlan, KeepsOrderAndBalanceHoweverDestinationsAreMixed) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const size_t longest_stretch : {1, 5, 300}) {
    std::vector<RowChunk> chunks;
    std::vector<int32_t> given;
    while (given.size() < 5000) {
      given.insert(given.end(), 1 + random() % longest_stretch,
                   static_cast<int32_t>(random() % 4) + kNowhere);
    }
    for (int64_t left = std::ssize(given); left != 0; left -= chunks.back().rows) {
      chunks.push_back(ChunkOf(std::min(left, 1 + static_cast<int64_t>(random() % 200))));
    }
    std::vector<int32_t> dealt = given;
    const RowPlan plan =
        PlanRows(chunks, std::vector<DestinationLimits>(3), 150 * kRowBytes, 2, dealt);

    std::map<int32_t, std::vector<int32_t>> row_groups_of;
    for (size_t row = 0; row < given.size(); ++row) {
      ASSERT_EQ(dealt[row] == kNowhere, given[row] == kNowhere);
      if (given[row] == kNowhere) continue;
      ASSERT_EQ(plan.destination_of_row_group[dealt[row]], static_cast<size_t>(given[row]));
      row_groups_of[given[row]].push_back(dealt[row]);
    }
    ASSERT_EQ(row_groups_of.size(), size_t{3});
    for (const auto& [destination, own] : row_groups_of) {
      EXPECT_TRUE(std::ranges::is_sorted(own));
      const int64_t count = std::ranges::count(plan.destination_of_row_group, destination);
      for (int32_t row_group = own.front(); row_group < own.front() + count; ++row_group) {
        EXPECT_LE(std::abs(std::ranges::count(own, row_group) - std::ssize(own) / count), 1);
      }
    }
  }
}

}  // namespace
}  // namespace varlake::test
