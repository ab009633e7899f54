#include "varlake/parquet/page_packer.h"

#include <parquet/schema.h>

#include <bit>
#include <utility>

#include "varlake/parquet/encodings.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

using parquet::Encoding;

/// zstd would find it in every value, which takes longer than all else that it does on such a page.
constexpr size_t kShortestCommonPrefix = 6;

constexpr std::array kBuffers = {&RawPage::definition, &RawPage::repetition, &RawPage::indices,
                                 &RawPage::values, &RawPage::lengths};

void EncodeLevels(const ByteBuffer& levels, int16_t max_level, ByteBuffer& out) {
  if (max_level == 0) return;
  const size_t start = out.size();
  out.AppendValue<uint32_t>(0);
  EncodeHybrid(levels.As<uint8_t>(), std::bit_width(static_cast<unsigned>(max_level)), out);
  Store<uint32_t>(out.data() + start, out.size() - start - sizeof(uint32_t));
}

Encoding::type EncodeStrings(const RawPage& page, ByteBuffer& out) {
  const StringList strings{.bytes = page.values.view(), .lengths = page.lengths.As<uint32_t>()};
  if (SharePrefixes(strings)) {
    EncodeWithPrefixes(strings, out);
    return Encoding::DELTA_BYTE_ARRAY;
  }
  if (page.common_prefix >= kShortestCommonPrefix) {
    EncodeWithCommonPrefix(strings, page.common_prefix, out);
    return Encoding::DELTA_BYTE_ARRAY;
  }
  EncodeWithLengths(strings, out);
  return Encoding::DELTA_LENGTH_BYTE_ARRAY;
}

Encoding::type EncodeValues(const RawPage& page, parquet::Type::type type, ByteBuffer& out) {
  if (page.index_bits != 0) {
    out.AppendByte(page.index_bits);
    EncodeHybrid(page.indices.As<uint32_t>(), page.index_bits, out);
    return Encoding::RLE_DICTIONARY;
  }
  if (page.value_count == 0) return Encoding::PLAIN;
  switch (type) {
    case parquet::Type::BYTE_ARRAY:
      return EncodeStrings(page, out);
    case parquet::Type::INT32:
      EncodeDeltas(page.values.As<uint32_t>(), out);
      return Encoding::DELTA_BINARY_PACKED;
    case parquet::Type::INT64:
      EncodeDeltas(page.values.As<uint64_t>(), out);
      return Encoding::DELTA_BINARY_PACKED;
    case parquet::Type::BOOLEAN:
      EncodeBooleans(page.values.As<uint8_t>(), out);
      return Encoding::PLAIN;
    default:
      out.Append(page.values.view());
      return Encoding::PLAIN;
  }
}

Result<PackedPage> PackData(const RawPage& page, const parquet::ColumnDescriptor& column,
                            PageCompressor& compressor) {
  ByteBuffer& out = compressor.StartPage();
  EncodeLevels(page.repetition, column.max_repetition_level(), out);
  PageCompressor::LevelEnds level_ends{.repetition = out.size()};
  EncodeLevels(page.definition, column.max_definition_level(), out);
  level_ends.definition = out.size();
  const Encoding::type encoding = EncodeValues(page, column.physical_type(), out);
  ARROW_ASSIGN_OR_RAISE(auto compressed, page.value_count == 0 ? compressor.CompressLevels()
                                                               : compressor.Compress(level_ends));
  return PackedPage{FrameDataPage(std::move(compressed), std::ssize(out.view()),
                                  static_cast<int32_t>(page.definition.size()), encoding),
                    encoding};
}

Result<PackedPage> PackEntries(const StringInterner& entries, bool has_lengths,
                               PageCompressor& compressor) {
  ByteBuffer& out = compressor.StartPage();
  out.Reserve(entries.total_bytes() + entries.size() * sizeof(uint32_t));
  for (uint32_t i = 0; i < entries.size(); ++i) {
    if (has_lengths) out.AppendValue<uint32_t>(entries[i].size());
    out.Append(entries[i]);
  }
  ARROW_ASSIGN_OR_RAISE(auto compressed, compressor.Compress({}));
  return PackedPage{FrameDictionaryPage(std::move(compressed), std::ssize(out.view()),
                                        static_cast<int32_t>(entries.size()))};
}

}  // namespace

Result<PagePacker::Promised> PagePacker::Pack(RawPage& page,
                                              const parquet::ColumnDescriptor& column) {
  // Many pages of levels alone are the same, which only their one compressor can know.
  if (page.value_count == 0 || !HandsOver(page.bytes())) {
    auto packed = RunHere([&](PageCompressor& own) { return PackData(page, column, own); });
    for (const auto buffer : kBuffers) (page.*buffer).Clear();
    page.value_count = 0;
    return packed;
  }
  const auto taken = std::make_shared<RawPage>(std::exchange(page, {}));
  for (const auto buffer : kBuffers) (page.*buffer).Reserve((*taken.*buffer).size());
  return HandOver(
      [taken, &column](PageCompressor& spare) { return PackData(*taken, column, spare); });
}

Result<PagePacker::Promised> PagePacker::PackDictionary(StringInterner entries,
                                                        const parquet::ColumnDescriptor& column) {
  const bool hands_over = HandsOver(entries.total_bytes());
  Job job = [taken = std::make_shared<StringInterner>(std::move(entries)),
             has_lengths = column.physical_type() == parquet::Type::BYTE_ARRAY](
                PageCompressor& any) { return PackEntries(*taken, has_lengths, any); };
  return hands_over ? HandOver(std::move(job)) : RunHere(job);
}

bool PagePacker::HandsOver(size_t bytes) const {
  // Waking a thread costs more than a smaller page, and larger ones must not pile up.
  constexpr size_t kLeastBytes = size_t{8} << 10;
  constexpr size_t kMostBytes = size_t{2} << 20;
  return bytes >= kLeastBytes && bytes <= kMostBytes && jobs_.AreWanted();
}

Result<PagePacker::Promised> PagePacker::RunHere(const Job& job) {
  ARROW_ASSIGN_OR_RAISE(PackedPage packed, job(compressor_));
  return std::make_shared<const PackedPage>(std::move(packed));
}

PagePacker::Promised PagePacker::HandOver(Job job) {
  auto packed = std::make_shared<PackedPage>();
  jobs_.Add([this, packed, work = std::move(job)] {
    std::unique_ptr<PageCompressor> spare = TakeSpare();
    ARROW_ASSIGN_OR_RAISE(*packed, work(*spare));
    const std::scoped_lock lock(mutex_);
    spares_.push_back(std::move(spare));
    return Status::OK();
  });
  return packed;
}

std::unique_ptr<PageCompressor> PagePacker::TakeSpare() {
  const std::scoped_lock lock(mutex_);
  if (spares_.empty()) return std::make_unique<PageCompressor>();
  std::unique_ptr<PageCompressor> spare = std::move(spares_.back());
  spares_.pop_back();
  return spare;
}

}  // namespace varlake
