// Zstd, and pco with it, cannot be compared without decoding. They are decoded a page at a time.

#include <arrow/api.h>
#include <zstd.h>

#include <numeric>

#include "crafted.h"
#include "encoding/arrays.h"
#include "varlake/util/parallel.h"
#include "varlake/vortex/arrays/pages.h"

namespace varlake::vortex::crafted {
namespace {

using test::Unwrap;
using Rows = std::vector<int64_t>;

struct Frames {
  test::TypePtr type;
  /// What a frame holds for a number.
  std::string (*bytes_of)(int64_t);
  lazy::ScalarPtr (*scalar_of)(int64_t);

  /// Each frame repeats its own number, and each for which `is_damaged` cannot be decoded.
  LazyArrayPtr Column(int64_t count, int64_t size, bool (*is_damaged)(int64_t)) const {
    Node node{"vortex.zstd"};
    for (int64_t frame = 0; frame < count; ++frame) {
      std::string content;
      for (const std::string value = bytes_of(frame);
           std::cmp_less(content.size(), size * value.size());) {
        content += value;
      }
      std::string& packed = node.buffers.emplace_back(ZSTD_compressBound(content.size()), '\0');
      packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), 1));
      if (is_damaged(frame)) packed[0] = '?';
      node.metadata += Field(2, Fields({{1, content.size()}, {2, size}}));
    }
    return Unwrap(Unwrap(Open(FileOf(TypeOf(type), Flat(count * size, node)))).Column(0));
  }
};

std::string TextOf(int64_t number) { return std::string(200, '.') + std::to_string(number); }

std::array<Frames, 2> NumbersAndText() {
  return {Frames{arrow::int64(), [](int64_t n) { return Bytes<int64_t>({n}); },
                 [](int64_t n) { return arrow::MakeScalar(n); }},
          Frames{arrow::utf8(),
                 [](int64_t n) {
                   return Bytes<uint32_t>({static_cast<uint32_t>(TextOf(n).size())}) + TextOf(n);
                 },
                 [](int64_t n) { return arrow::MakeScalar(TextOf(n)); }}};
}

TEST(Pages, ThatNoWantedRowLiesInAreNotDecoded) {
  for (const Frames& frames : NumbersAndText()) {
    const LazyArrayPtr column = frames.Column(5, 10, [](int64_t frame) { return frame % 2 == 1; });
    const LazyArrayPtr mask =
        Unwrap(column->Compare(LazyArray::Comparison::kEqual, frames.scalar_of(2)));
    EXPECT_TRUE(Unwrap(mask->Take(Rows{9, 20, 29, 40}))
                    ->Equals(test::Flat(arrow::boolean(), "[false, true, true, false]")));
    EXPECT_EQ(Unwrap(mask->CountTrue(20, 10)), 10);
    EXPECT_ERROR(mask->CountTrue(20, 11), "zstd frame is damaged");
    const auto ends = test::Lazy(arrow::uint8(), "[1, 49, 50]");
    const LazyArrayPtr kept = Unwrap(column->Filter(*Unwrap(lazy::RunEndBool(ends, true, 0, 50))));
    EXPECT_TRUE(Unwrap(kept->At(1))->Equals(*frames.scalar_of(4)));
  }
}

TEST(Pages, AreComparedAndFilteredWithoutKeepingThemAll) {
  constexpr int64_t kFrames = 40;
  for (const Frames& frames : NumbersAndText()) {
    // About 24 MB in all, in frames that no batch is aligned with.
    const auto size = static_cast<int64_t>(600'001 / frames.bytes_of(10).size());
    const LazyArrayPtr column = frames.Column(kFrames, size, [](int64_t) { return false; });
    const int64_t before = arrow::default_memory_pool()->bytes_allocated();
    int64_t most = 0;
    const auto is_seven = [&](const test::ArrayPtr& rows) {
      most = std::max(most, arrow::default_memory_pool()->bytes_allocated() - before);
      return Unwrap(test::Lazy(rows)->Compare(LazyArray::Comparison::kEqual, frames.scalar_of(7)))
          ->Flatten();
    };
    const LazyArrayPtr mask =
        test::Lazy(Unwrap(Unwrap(column->Map(arrow::boolean(), is_seven))->Flatten()));
    EXPECT_EQ(Unwrap(mask->TrueRows()).front(), 7 * size);
    EXPECT_EQ(Unwrap(column->Filter(*mask))->length(), size);
    EXPECT_LT(most, 8 << 20) << *frames.type;
  }
}

TEST(Pages, AreSharedByThreads) {
  constexpr int64_t kFrames = 100;
  for (const Frames& frames : NumbersAndText()) {
    const LazyArrayPtr column = frames.Column(kFrames, 7, [](int64_t) { return false; });
    // More frames than stay decoded.
    ASSERT_OK(ParallelFor(8 * kFrames, 4, [&](int64_t turn, int /*worker*/) {
      const int64_t frame = turn * 37 % kFrames;
      const auto rows =
          turn % 2 == 0 ? column->Take(Rows{7 * frame}) : column->Flatten(7 * frame, 3);
      EXPECT_TRUE(Unwrap(Unwrap(rows)->GetScalar(0))->Equals(*frames.scalar_of(frame)));
      return Status::OK();
    }));
  }
}

TEST(Pages, OfNumbersGiveTheRowsBeforeTheirDamageWhateverWasReadBefore) {
  const auto decode = [](int64_t count, uint8_t* out) {
    std::iota(out, out + count, 0);
    return count <= 10 ? Status::OK() : Status::Invalid("cut short");
  };
  const LazyArrayPtr column = PagedNumbers(arrow::uint8(), {{20, decode, true}});
  for (const uint8_t row : {0, 5, 9})
    EXPECT_TRUE(Unwrap(column->At(row))->Equals(*arrow::MakeScalar(row)));
  EXPECT_ERROR(column->At(10), "cut short");
}

TEST(Pages, ConformAcrossTheirEnds) {
  for (const Frames& frames : NumbersAndText()) {
    const auto builder = Unwrap(arrow::MakeBuilder(frames.type));
    for (int64_t frame = 0; frame < 70; ++frame)
      ASSERT_OK(builder->AppendScalar(*frames.scalar_of(frame), 3));
    test::ExpectConforms(frames.Column(70, 3, [](int64_t) { return false; }),
                         Unwrap(builder->Finish()));
  }
}

}  // namespace
}  // namespace varlake::vortex::crafted
