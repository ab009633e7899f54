#include "varlake/parquet/chunk_filter.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <numeric>

#include "varlake/parquet/guard.h"
#include "varlake/parquet/leaf_decoder.h"
#include "varlake/parquet/leaf_values.h"

namespace varlake {
namespace {

/// One that has the values' very bits.
std::shared_ptr<arrow::DataType> PlainType(const parquet::ColumnDescriptor& column) {
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return arrow::boolean();
    case parquet::Type::INT32:
      return arrow::int32();
    case parquet::Type::INT64:
      return arrow::int64();
    case parquet::Type::FLOAT:
      return arrow::float32();
    case parquet::Type::DOUBLE:
      return arrow::float64();
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return arrow::decimal128(arrow::Decimal128Type::kMaxPrecision, 0);
    default:
      return arrow::binary();
  }
}

LeafDecoder OpenChunk(const EncodedChunk& chunk, const parquet::ColumnDescriptor& column,
                      int64_t rows) {
  std::vector<const FramedPage*> pages;
  if (chunk.dictionary) pages.push_back(&chunk.dictionary->frame);
  bool stays_coded = chunk.dictionary && column.physical_type() == parquet::Type::BYTE_ARRAY;
  for (const EncodedChunk::DataPage& page : chunk.pages) {
    pages.push_back(&page.packed->frame);
    stays_coded &= page.packed->encoding == parquet::Encoding::RLE_DICTIONARY;
  }
  size_t size = 0;
  for (const FramedPage* page : pages) size += page->stored_size();
  ByteBuffer stored;
  stored.Reserve(size);
  for (const FramedPage* page : pages) {
    stored.Append(page->header);
    stored.Append(std::string_view(*page->body));
  }
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  const RowSpan all{0, rows};
  return {column,
          stays_coded ? arrow::dictionary(arrow::int32(), arrow::binary()) : PlainType(column),
          parquet::PageReader::Open(std::make_shared<arrow::io::BufferReader>(stored.Finish()),
                                    chunk.entries, parquet::Compression::ZSTD, properties, column),
          ChoosePages({}, 0, {&all, 1})};
}

class Filter {
 public:
  explicit Filter(ColumnEncoder& out) : out_(out) {}

  Status Add(const DecodedLeaf& leaf, std::span<const uint8_t> kept_rows) {
    std::span<const uint8_t> kept = kept_rows;
    if (!leaf.repetition.empty()) {
      kept_entries_.resize(leaf.repetition.size());
      for (size_t i = 0, rows = 0; i < kept_entries_.size(); ++i) {
        rows += leaf.repetition[i] == 0 ? 1 : 0;
        kept_entries_[i] = kept_rows[rows - 1];
      }
      kept = kept_entries_;
    }
    out_.AddLevels(Compact(leaf.definition, kept, definition_),
                   Compact(leaf.repetition, kept, repetition_));
    if (leaf.values->length != 0) AddValues(*leaf.values, KeptValues(leaf, kept));
    return out_.EndRows(std::reduce(kept_rows.begin(), kept_rows.end(), int64_t{0}));
  }

 private:
  static std::span<const uint8_t> Compact(std::span<const uint8_t> levels,
                                          std::span<const uint8_t> kept,
                                          std::vector<uint8_t>& room) {
    room.resize(levels.size());
    uint8_t* next = room.data();
    for (size_t i = 0; i < levels.size(); ++i) {
      *next = levels[i];
      next += kept[i];
    }
    return {room.data(), next};
  }

  std::span<int32_t> KeptValues(const DecodedLeaf& leaf, std::span<const uint8_t> kept) {
    const int defined = out_.column().max_definition_level();
    slots_.resize(leaf.values->length + 1);
    int32_t* next = slots_.data();
    int32_t value = 0;
    for (size_t i = 0; i < kept.size(); ++i) {
      const int has_value = leaf.definition[i] == defined ? 1 : 0;
      *next = value;
      next += has_value & kept[i];
      value += has_value;
    }
    return {slots_.data(), next};
  }

  void AddValues(const arrow::ArrayData& values, std::span<int32_t> slots) {
    if (values.dictionary != nullptr) {
      if (texts_.empty()) {
        const arrow::BinaryArray entries(values.dictionary);
        for (int64_t i = 0; i < entries.length(); ++i) texts_.push_back(entries.GetView(i));
      }
      for (int32_t& slot : slots) slot = values.GetValues<int32_t>(1)[slot];
      out_.AddCodedValues(texts_, slots);
    } else if (values.type->id() == arrow::Type::BINARY) {
      const arrow::BinaryArray texts(values.Copy());
      texts_.clear();
      for (const int32_t slot : slots) texts_.push_back(texts.GetView(slot));
      out_.AddValues(texts_);
    } else {
      numbers_.Clear();
      GatherFixedWidth(values, slots, out_.column(), numbers_);
      out_.AddFixedWidthValues(numbers_.view());
    }
  }

  ColumnEncoder& out_;
  std::vector<uint8_t> kept_entries_;
  std::vector<uint8_t> definition_;
  std::vector<uint8_t> repetition_;
  std::vector<int32_t> slots_;
  /// A batch's values, or the chunk's dictionary, which the decoder keeps.
  std::vector<std::string_view> texts_;
  ByteBuffer numbers_;
};

}  // namespace

Status FilterChunk(EncodedChunk chunk, std::span<const uint8_t> kept, ColumnEncoder& out) {
  // A page can end only after a step.
  constexpr int64_t kStepBytes = int64_t{128} << 10;
  constexpr int64_t kMostStepRows = 4096;
  const int64_t row_bytes = 1 + (chunk.byte_array_bytes + chunk.entries) / std::ssize(kept);
  const int64_t step = std::clamp<int64_t>(kStepBytes / row_bytes, 1, kMostStepRows);
  return GuardParquet([&] {
    LeafDecoder decoder = OpenChunk(chunk, out.column(), std::ssize(kept));
    chunk = {};  // The decoder has a copy.
    Filter filter(out);
    while (!kept.empty()) {
      const int64_t rows = std::min(step, std::ssize(kept));
      ARROW_ASSIGN_OR_RAISE(const DecodedLeaf leaf, decoder.Next(rows));
      ARROW_RETURN_NOT_OK(filter.Add(leaf, kept.first(rows)));
      kept = kept.subspan(rows);
    }
    return Status::OK();
  });
}

}  // namespace varlake
