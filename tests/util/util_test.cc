#include <atomic>

#include "support/assertions.h"
#include "varlake/util/parallel.h"
#include "varlake/util/string_interner.h"

namespace varlake::test {
namespace {

TEST(StringInterner, TellsApartStringsThatDifferInAnyOneByteOrInLength) {
  std::vector<std::string> texts;
  for (size_t size = 0; size < 40; ++size) {
    texts.emplace_back(size, '\0');
    for (size_t i = 0; i < size; ++i) texts.emplace_back(size, '\0')[i] = 'x';
  }
  StringInterner interner;
  for (uint32_t id = 0; id < texts.size(); ++id) {
    ASSERT_EQ(interner.Find(texts[id]), std::nullopt);
    ASSERT_EQ(interner.Intern(texts[id]), id);
  }
  for (uint32_t id = 0; id < texts.size(); ++id) {
    ASSERT_EQ(interner.Intern(texts[id]), id);
    ASSERT_EQ(interner[id], texts[id]);
  }
}

TEST(ParallelFor, RunsEachTaskOnceAndTurnsAnExceptionIntoAnError) {
  std::atomic<int64_t> sum = 0;
  ASSERT_OK(ParallelFor(1000, 4, [&](int64_t index, int /*worker*/) {
    sum += index;
    return Status::OK();
  }));
  EXPECT_EQ(sum, 499'500);
  EXPECT_ERROR(ParallelFor(1000, 4,
                           [](int64_t index, int /*worker*/) {
                             return index == 500 ? throw std::bad_alloc() : Status::OK();
                           }),
               "out of memory");
}

TEST(Quoted, KeepsMessagesShortAndPrintable) {
  EXPECT_EQ(Quoted("a\x1B[2J"), R"('a\x1B[2J')");
  EXPECT_EQ(Quoted(std::string(79, 'a') + "é"), "'" + std::string(79, 'a') + "...'");
}

}  // namespace
}  // namespace varlake::test
