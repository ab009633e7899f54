#include "varlake/parquet/bloom_filter.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <bit>

#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"
#include "varlake/util/hash.h"
#include "varlake/util/varint.h"

namespace varlake {
namespace {

using namespace std::string_view_literals;
using Block = BloomFilter::Block;

/// Fewer fit a page or two.
constexpr size_t kFewestValues = 8192;
/// The size is then rounded up to a power of two. About 1 in 200 absent values pass, or fewer.
constexpr size_t kLeastBitsPerValue = 12;
/// A long IN list would pass anyway.
constexpr size_t kMostFetchedBlocks = 64;

/// In Thrift's compact protocol: the size, then "block", "xxHash" and "uncompressed".
constexpr char kBeforeSize = 0x15;
constexpr std::string_view kAfterSize = "\x1c\x1c\0\0\x1c\x1c\0\0\x1c\x1c\0\0\0"sv;
constexpr int64_t kLongestHeader = 6 + std::ssize(kAfterSize);

uint64_t HashOf(std::string_view value) { return XXH64(value.data(), value.size(), 0); }

uint64_t BlockOf(uint64_t hash, uint64_t blocks) { return (hash >> 32) * blocks >> 32; }

Block BitsOf(uint64_t hash) {
  Block bits = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
  for (uint32_t& salt : bits) salt = uint32_t{1} << (static_cast<uint32_t>(hash) * salt >> 27);
  return bits;
}

}  // namespace

bool BloomFilterBuilder::Supports(const arrow::DataType& type) {
  return type.id() == arrow::Type::INT64 || type.id() == arrow::Type::STRING;
}

Status BloomFilterBuilder::Add(const std::shared_ptr<arrow::Array>& column) {
  if (column->type_id() == arrow::Type::INT64) {
    for (const std::optional<int64_t> number : static_cast<const arrow::Int64Array&>(*column)) {
      if (!number) continue;
      ascends_ &= std::exchange(last_number_, *number) <= *number;
      hashes_.push_back(HashOf(BytesOf(*number)));
    }
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const auto texts, BinaryColumn::Make(column));
  for (int64_t row = 0; row < column->length(); ++row) {
    if (column->IsNull(row)) continue;
    ascends_ = ascends_ && last_text_ <= texts[row];
    if (ascends_) last_text_ = texts[row];
    hashes_.push_back(HashOf(texts[row]));
  }
  return Status::OK();
}

std::string BloomFilterBuilder::Finish() const {
  if (ascends_ || hashes_.size() < kFewestValues) return {};
  std::vector<Block> blocks(std::bit_ceil(hashes_.size() * kLeastBitsPerValue / 8 / sizeof(Block)));
  for (const uint64_t hash : hashes_) {
    Block& block = blocks[BlockOf(hash, blocks.size())];
    std::ranges::transform(block, BitsOf(hash), block.begin(), std::bit_or<>());
  }
  const size_t size = blocks.size() * sizeof(Block);
  std::string stored(1, kBeforeSize);
  AppendVarint(size << 1, stored);
  stored.append(kAfterSize).append(reinterpret_cast<const char*>(blocks.data()), size);
  return stored;
}

std::optional<BloomFilter> BloomFilter::Open(arrow::io::RandomAccessFile& file, int64_t offset) {
  const auto bytes = file.ReadAt(offset, kLongestHeader).ValueOr(nullptr);
  std::string_view rest = bytes != nullptr ? std::string_view(*bytes) : "";
  if (!rest.starts_with(kBeforeSize)) return std::nullopt;
  rest.remove_prefix(1);
  const int64_t zigzag = TakeVarintCount(rest).value_or(0);
  constexpr int64_t kUnit = sizeof(Block) << 1;
  if (zigzag == 0 || zigzag % kUnit != 0 || zigzag > UINT32_MAX || !rest.starts_with(kAfterSize)) {
    return std::nullopt;
  }
  BloomFilter filter;
  filter.start_ = offset + bytes->size() - std::ssize(rest) + std::ssize(kAfterSize);
  filter.blocks_ = zigzag / kUnit;
  return filter;
}

std::optional<bool> BloomFilter::Recall(std::string_view value) const {
  const uint64_t hash = HashOf(value);
  const auto block = fetched_.find(BlockOf(hash, blocks_));
  if (block == fetched_.end()) {
    return fetched_.size() < kMostFetchedBlocks ? std::nullopt : std::optional(true);
  }
  return std::ranges::equal(block->second, BitsOf(hash),
                            [](uint32_t word, uint32_t bit) { return (word & bit) != 0; });
}

bool BloomFilter::MayHold(arrow::io::RandomAccessFile& file, std::string_view value) {
  const uint64_t number = BlockOf(HashOf(value), blocks_);
  Block& block = fetched_[number];
  constexpr int64_t kSize = sizeof(Block);
  const auto offset = start_ + static_cast<int64_t>(number) * kSize;
  if (file.ReadAt(offset, kSize, block.data()).ValueOr(0) != kSize) block.fill(UINT32_MAX);
  return Recall(value).value_or(true);
}

}  // namespace varlake
