// Pages of 300 numbers that pcodec 1.1.0 wrote when told which mode and delta encoding to use. The
// Vortex reference leaves that choice to it, and then some never come up.

#include <arrow/buffer.h>
#include <arrow/util/float16.h>

#include <array>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/pco/bit_reader.h"
#include "varlake/vortex/pco/chunk.h"

namespace varlake::vortex::pco {
namespace {

constexpr int kSize = 300;
constexpr std::string_view kHeader = "\4\1";

Result<std::string> Decode(PType ptype, const std::string& chunk, const std::string& page,
                           int count) {
  ARROW_ASSIGN_OR_RAISE(const Chunk parsed, Chunk::Parse(kHeader, chunk, ptype));
  ARROW_ASSIGN_OR_RAISE(const auto numbers,
                        arrow::AllocateBuffer(int64_t{count} * ByteWidth(ptype)));
  ARROW_RETURN_NOT_OK(DecodePage(parsed, page, kSize, count, numbers->mutable_data()));
  return numbers->ToString();
}

template <typename Formula>
void Check(PType ptype, Formula formula, std::string_view chunk_hex, std::string_view page_hex) {
  const std::string chunk = test::FromHex(chunk_hex);
  const std::string page = test::FromHex(page_hex);
  for (const int count : {1, 255, 256, 257, kSize}) {
    std::string expected;
    for (int i = 0; i < count; ++i) expected += BytesOf(formula(i));
    EXPECT_EQ(test::ToHex(test::Unwrap(Decode(ptype, chunk, page, count))), test::ToHex(expected));
  }
  EXPECT_ERROR(Decode(ptype, chunk.substr(0, chunk.size() - 1), page, kSize), "cut short");
  EXPECT_ERROR(Decode(ptype, chunk, page.substr(0, page.size() - 1), kSize), "cut short");

  // There is no checksum, so a flipped bit may give other numbers, but no access outside a buffer.
  for (size_t bit = 0; bit < 8 * (chunk.size() + page.size()); ++bit) {
    std::string both = chunk + page;
    both[bit / 8] ^= static_cast<char>(1 << bit % 8);
    const Status status =
        Decode(ptype, both.substr(0, chunk.size()), both.substr(chunk.size()), kSize).status();
    EXPECT_TRUE(status.ok() || status.IsInvalid() || status.IsNotImplemented()) << status;
  }
}

TEST(Pco, Convolution) {
  Check(
      PType::kI32, [](int i) { return i * i + i % 2; },
      "305b6e35e27902000070445bea171a3117c8cd2712083e4bec37420000ffffff0f00",
      "0000008002000080040000800a000080");
}

TEST(Pco, Dictionary) {
  const auto entry = [](int i) {
    return std::array<uint64_t, 3>{1ULL << 60, 5, 77777}[i * i % 3 * (i % 2 + 1) % 3];
  };
  Check(PType::kU64, entry,
        "3400000000000000000000100500000000000000d12f0100000000008002005500000080804a0000000000",
        "772d772e8472a1a801b19e85a1f31d49e85e025d710a02d8a34c0197bfe4c1fa1e5355555555555555555555"
        "5555555555555555555555528e5a0da8aaaaaa02");
}

TEST(Pco, Lookback) {
  Check(
      PType::kI64, [](int64_t i) { return i % 7 * (i % 7) * 1000003; },
      "2008a000802000000000d03f000000005000a00f00000000000000082018127a0000000000c400",
      "6464cbcb00000000000000806767cececb62df7bf08e13d75a0f00000086841e0c093d928d5b18127a9e9698");
}

TEST(Pco, IntegerMultiplesAsThirdOrderDeltas) {
  Check(
      PType::kU32, [](uint32_t i) { return i * i * i * 7 + i % 2; },
      "7100000010030100030000400002000000000001",
      "000000000100000006000000aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
      "aaaaaaaaaa0a");
}

TEST(Pco, FloatMultiples) {
  Check(
      PType::kF32, [](int i) { return static_cast<float>((i - 150) * 0.1); },
      "d2ccccdc1b810200ff00000040004000000010c001c0c5ffffff1fe00c00000008600400000002",
      "69ffff7f4bb14b4a3a73219825042040e52c1212011b44e194dad381d2a6f9bd1216d463a1fef147f5ee3bb6"
      "095500");
}

TEST(Pco, HalfFloatMultiples) {
  Check(
      PType::kF16, [](int i) { return arrow::util::Float16::FromDouble((i - 150) / 4.0).bits(); },
      "02401b810200ff004000200008200000000800", "697f4bb14b4a25");
}

TEST(Pco, QuantizedFloats) {
  Check(
      PType::kF64, [](int i) { return (i % 5 - 2) * 1.5; },
      "2303580098e97f00000000000000c80440000000000000006400400000000000000032fe2f00000000000000"
      "190118000000000000000400000000000000000000",
      "c211b8210ae4a00dd8c03eacc31dddd1855648452aa4400eda800decc33adcd11d5d688554a4420ae4a00dd8"
      "c03eacc31dddd1855648452aa4400eda800decc33adcd11d5d68b51424426ba4202ede443eef48986f10546f"
      "ea050200");
}

TEST(Pco, Bytes) {
  Check(
      PType::kI8, [](int i) { return static_cast<int8_t>(i / 2 - 100); }, "10010100c000",
      "1caaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa02");
}

TEST(Pco, BitsAreTheSameBeforeAndAfterTheReaderMovesToItsPaddedCopy) {
  for (size_t size = BitReader::kPadding - 9; size < 3 * BitReader::kPadding; size += 107) {
    // No longer than it need be, so that a sanitizer sees a load beyond it.
    std::vector<char> bytes(size);
    for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * i / 3);
    BitReader reader({bytes.data(), size});
    for (size_t bit = 0; bit + 13 <= 8 * size; bit += 13) {
      ASSERT_OK(reader.Check(13));
      // As far as a batch may look.
      [[maybe_unused]] const char farthest = *static_cast<const volatile char*>(
          reader.data() + reader.position() / 8 + BitReader::kPadding - 1);
      uint64_t expected = 0;
      for (size_t i = bit + 13; i-- > bit;) expected = 2 * expected + (bytes[i / 8] >> i % 8 & 1);
      ASSERT_EQ(reader.Read(13), expected) << size << " " << bit;
    }
    EXPECT_ERROR(reader.Check(13), "cut short");
  }
}

TEST(Pco, RefusesWhatIsNewer) {
  EXPECT_ERROR(Chunk::Parse("\5", "", PType::kI32), "format 5 is not supported");
  EXPECT_ERROR(Chunk::Parse(kHeader, "\5", PType::kI32), "mode 5 is not supported");
  EXPECT_ERROR(Chunk::Parse(kHeader, "@", PType::kI32), "delta encoding 4 is not supported");
}

}  // namespace
}  // namespace varlake::vortex::pco
