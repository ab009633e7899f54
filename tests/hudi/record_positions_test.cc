#include "varlake/hudi/record_positions.h"

#include "support/assertions.h"

namespace varlake::hudi {
namespace {

using Positions = std::vector<int64_t>;
using test::Unwrap;

// The texts are those of Java Hudi's LogReaderUtils.encodePositions().
constexpr std::string_view kArray = "AQAAAAAAAAAAAAAAOjAAAAEAAAAAAAIAEAAAAAQABQAGAA==";

TEST(RecordPositions, DecodesEachKindOfContainer) {
  EXPECT_EQ(Unwrap(DecodeRecordPositions(kArray, 3)), Positions({4, 5, 6}));

  Positions mixed;
  for (int64_t i = 10; i < 3010; ++i) mixed.push_back(i);
  mixed.insert(mixed.end(), {70'000, int64_t{1} << 32});
  EXPECT_EQ(Unwrap(DecodeRecordPositions("AgAAAAAAAAAAAAAAOzABAAEAALcLAQAAAAEACgC3C3ARAQAAADowAAAB"
                                         "AAAAAAAAABAAAAAAAA==",
                                         3002)),
            mixed);

  Positions runs;
  for (int64_t i = 0; i < 400; ++i) runs.push_back(i / 100 * 65'536 + i % 100);
  EXPECT_EQ(Unwrap(DecodeRecordPositions("AQAAAAAAAAAAAAAAOzADAA8AAGMAAQBjAAIAYwADAGMAJQAAACsAAAAx"
                                         "AAAANwAAAAEAAABjAAEAAABjAAEAAABjAAEAAABjAA==",
                                         400)),
            runs);

  Positions thirds;
  for (int64_t i = 0; i < 65'536; i += 3) thirds.push_back(i);
  std::string bits = "AQAAAAAAAAAAAAAAOjAAAAEAAAAAAFVVEAAAAEmS";
  for (int i = 0; i < 2730; ++i) bits += "JEmS";
  EXPECT_EQ(Unwrap(DecodeRecordPositions(bits, std::ssize(thirds))), thirds);
}

TEST(RecordPositions, MustBeWholeAndMatchTheRecords) {
  EXPECT_ERROR(DecodeRecordPositions(kArray, 2), "more than records");
  EXPECT_ERROR(DecodeRecordPositions(kArray, 4), "fewer than records");
  EXPECT_ERROR(DecodeRecordPositions("A?==", 1), "not in base64");
  for (size_t size = 0; size + 2 < kArray.size(); ++size) {
    EXPECT_ERROR(DecodeRecordPositions(kArray.substr(0, size), 3), "damaged");
  }
}

}  // namespace
}  // namespace varlake::hudi
