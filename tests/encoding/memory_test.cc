#include <fstream>
#include <random>

#include "arrays.h"
#include "varlake/encoding/bit_packing.h"

namespace varlake::test {
namespace {

using Rows = std::vector<int64_t>;

/// All that Arrow's pool has ever given out, freed or not.
int64_t PoolBytes() { return arrow::default_memory_pool()->total_bytes_allocated(); }

/// The most memory that the process has held since this was made, from any allocator.
class PeakMemory {
 public:
  PeakMemory() {
    EXPECT_TRUE(std::ofstream("/proc/self/clear_refs") << 5 << std::flush);
    start_ = Read();
  }
  int64_t Growth() const { return Read() - start_; }

 private:
  static int64_t Read() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
      if (int64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
    }
    throw std::runtime_error("the peak memory is unknown");
  }

  int64_t start_ = 0;
};

TEST(Memory, AHundredMillionSparseStringsAreCountedInUnderAMegabyte) {
  constexpr int64_t kPatches = 1000;
  const auto words = Flat(arrow::utf8(), R"(["error", "warning", null, "ok"])");
  Rows codes(kPatches);
  for (int64_t i = 0; i < kPatches; ++i) codes[i] = i % 4;
  const auto values = Lazy(Pick(*words, codes));

  const auto open_and_count = [&](int64_t rows) {
    for (const char* fill : {R"("ok")", "null"}) {
      const auto indices = lazy::Sequence(arrow::uint32(), arrow::MakeScalar(0),
                                          arrow::MakeScalar(rows / kPatches), kPatches);
      const auto column = Unwrap(lazy::Sparse(arrow::utf8(), ScalarOf(arrow::utf8(), fill),
                                              {Unwrap(indices), values}, rows));
      const auto equal = [&](const char* word) {
        return Unwrap(column->Compare(LazyArray::Comparison::kEqual, arrow::MakeScalar(word)));
      };
      EXPECT_EQ(Unwrap(equal("error")->CountTrue()), 250);
      EXPECT_EQ(Unwrap(column->Filter(*equal("error")))->length(), 250);
      EXPECT_EQ(Unwrap(equal("ok")->CountTrue()), fill[0] == 'n' ? 250 : rows - 750);
    }
  };
  // This brings the code into memory.
  open_and_count(kPatches);
  const int64_t before = PoolBytes();
  const PeakMemory peak;
  open_and_count(100'000'000);
  EXPECT_LT(PoolBytes() - before, 100'000);
  EXPECT_LT(peak.Growth(), 1'000'000);
}

TEST(Memory, AHundredRowsAreTakenWithoutDecodingTheRest) {
  constexpr int64_t kRows = 4'000'000;
  const auto packed = [&](const TypePtr& type, int64_t count) {
    const auto zeros = arrow::Buffer::FromString(std::string(PackedSize(count, 1), '\0'));
    return Unwrap(lazy::BitPacked(type, zeros, 1, 0, count));
  };
  const auto integers = packed(arrow::int64(), kRows);
  const auto counting =
      Unwrap(lazy::Sequence(arrow::int32(), arrow::MakeScalar(0), arrow::MakeScalar(1), kRows + 1));
  const auto text = Unwrap(lazy::Fsst(
      arrow::utf8(), {.symbols = arrow::Buffer::FromString("eight!!!"),
                      .symbol_lengths = arrow::Buffer::FromString("\10"),
                      .codes = arrow::Buffer::FromString(std::string(kRows, '\0')),
                      .code_offsets = counting,
                      .lengths = Unwrap(lazy::FrameOfReference(integers, arrow::MakeScalar(8)))}));
  const auto codes = Unwrap(counting->Slice(0, kRows));
  const auto bytes = packed(arrow::uint8(), 4096 * 1024);
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  Rows rows(100);
  for (int64_t& row : rows) row = static_cast<int64_t>(random() % kRows);

  for (const auto& array :
       {lazy::Made(text), lazy::Alp(integers, 2, 0), lazy::Dictionary(codes, text),
        lazy::ZigZag(bytes), lazy::Delta(packed(arrow::uint8(), 4096 * 128), bytes, 0, kRows),
        lazy::AlpRd(Unwrap(bytes->Slice(0, kRows)), {7}, packed(arrow::uint64(), kRows), 50),
        lazy::List(arrow::list(arrow::utf8()), text, counting, nullptr, nullptr, kRows)}) {
    const int64_t before = PoolBytes();
    EXPECT_EQ(Unwrap(Unwrap(array)->Take(rows))->length(), 100);
    EXPECT_LT(PoolBytes() - before, kRows / 8) << *Unwrap(array)->type();
  }
}

}  // namespace
}  // namespace varlake::test
