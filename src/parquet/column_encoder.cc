#include "varlake/parquet/column_encoder.h"

#include <parquet/schema.h>

#include <algorithm>
#include <bit>

#include "varlake/parquet/encodings.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

constexpr int64_t kPageRows = 20'000;

/// Above Arrow's 1 MiB, so that a column of user ids stays a dictionary.
constexpr size_t kDictionaryBytes = size_t{4} << 20;

/// With fewer than 2% repeats among this many values, a row group has too few to pay.
constexpr int64_t kDictionaryTrialValues = 4096;
constexpr double kDistinctInTrial = 0.98;
constexpr double kDistinctInWholeChunk = 0.8;

/// zstd would find it in every value, which takes longer than all else that it does on such a page.
constexpr size_t kShortestCommonPrefix = 6;

size_t ValueWidth(const parquet::ColumnDescriptor& column) {
  if (column.physical_type() == parquet::Type::BYTE_ARRAY) return 0;
  if (column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) return column.type_length();
  return parquet::GetTypeByteSize(column.physical_type());
}

std::string_view AsText(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

uint32_t* ExtendIndices(ByteBuffer& indices, size_t count) {
  return reinterpret_cast<uint32_t*>(indices.Extend(count * sizeof(uint32_t)));
}

void EncodeLevels(const ByteBuffer& levels, int16_t max_level, ByteBuffer& page) {
  if (max_level == 0) return;
  const size_t start = page.size();
  page.AppendValue<uint32_t>(0);
  EncodeHybrid(levels.As<uint8_t>(), std::bit_width(static_cast<unsigned>(max_level)), page);
  Store<uint32_t>(page.data() + start, page.size() - start - sizeof(uint32_t));
}

}  // namespace

ColumnEncoder::ColumnEncoder(const parquet::ColumnDescriptor& column, PageCompressor& compressor,
                             size_t page_bytes)
    : column_(&column),
      compressor_(&compressor),
      page_bytes_(page_bytes),
      value_width_(ValueWidth(column)),
      use_dictionary_(column.physical_type() != parquet::Type::BOOLEAN),
      page_bounds_(column),
      bounds_(column) {}

void ColumnEncoder::AddLevels(std::span<const uint8_t> definition,
                              std::span<const uint8_t> repetition) {
  definition_.Append(AsText(definition));
  repetition_.Append(AsText(repetition));
}

inline void ColumnEncoder::AddPlain(std::string_view value) {
  values_.Append(value);
  if (value_width_ == 0) lengths_.AppendValue<uint32_t>(value.size());
}

void ColumnEncoder::AddValues(std::span<const std::string_view> values) {
  page_values_ += std::ssize(values);
  for (const std::string_view value : values) encoded_.byte_array_bytes += std::ssize(value);
  if (!use_dictionary_) {
    page_bounds_.Add(values);
    for (const std::string_view value : values) AddPlain(value);
    return;
  }
  dictionary_.InternAll(values, ExtendIndices(indices_, values.size()));
}

void ColumnEncoder::AddCodedValues(std::span<const std::string_view> distinct,
                                   std::span<const int32_t> codes) {
  if (!use_dictionary_) {
    std::vector<std::string_view> values(codes.size());
    std::ranges::transform(codes, values.begin(), [&](int32_t code) { return distinct[code]; });
    AddValues(values);
    return;
  }
  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> index_of_code(distinct.size(), kUnseen);
  uint32_t* indices = ExtendIndices(indices_, codes.size());
  int64_t bytes = 0;
  for (const int32_t code : codes) {
    if (index_of_code[code] == kUnseen) index_of_code[code] = dictionary_.Intern(distinct[code]);
    *indices++ = index_of_code[code];
    bytes += std::ssize(distinct[code]);
  }
  page_values_ += std::ssize(codes);
  encoded_.byte_array_bytes += bytes;
}

void ColumnEncoder::AddFixedWidthValues(std::string_view values) {
  page_values_ += static_cast<int64_t>(values.size() / value_width_);
  if (!use_dictionary_) {
    page_bounds_.AddAll(values, value_width_);
    values_.Append(values);
    return;
  }
  for (size_t i = 0; i < values.size(); i += value_width_) {
    indices_.AppendValue(dictionary_.Intern(values.substr(i, value_width_)));
  }
}

Status ColumnEncoder::EndRows(int64_t rows) {
  page_rows_ += rows;
  const bool dictionary_is_full = use_dictionary_ && dictionary_.total_bytes() > kDictionaryBytes;
  const bool page_is_full = page_rows_ >= kPageRows || dictionary_is_full ||
                            definition_.size() + indices_.size() + values_.size() >= page_bytes_;
  if (page_is_full || page_values_ >= kDictionaryTrialValues) {
    DropDictionaryIfDistinct(kDistinctInTrial);
  }
  if (!page_is_full) return Status::OK();
  ARROW_RETURN_NOT_OK(FlushPage());
  if (dictionary_is_full) use_dictionary_ = false;
  return Status::OK();
}

void ColumnEncoder::DropDictionaryIfDistinct(double share) {
  const bool in_use = !last_page_with_entry_.empty();
  if (!use_dictionary_ || in_use ||
      dictionary_.size() <= share * static_cast<double>(page_values_)) {
    return;
  }
  AddEntriesToBounds();
  for (const uint32_t index : indices_.As<uint32_t>()) AddPlain(dictionary_[index]);
  last_page_with_entry_ = {};
  indices_ = {};
  dictionary_ = {};
  use_dictionary_ = false;
}

void ColumnEncoder::AddEntriesToBounds() {
  std::vector<std::string_view> entries;
  const auto page_number = static_cast<uint32_t>(encoded_.pages.size() + 1);
  last_page_with_entry_.resize(dictionary_.size());
  for (const uint32_t index : indices_.As<uint32_t>()) {
    if (last_page_with_entry_[index] == page_number) continue;
    last_page_with_entry_[index] = page_number;
    entries.push_back(dictionary_[index]);
  }
  page_bounds_.Add(entries);
}

parquet::Encoding::type ColumnEncoder::EncodeIndices(ByteBuffer& page) {
  AddEntriesToBounds();
  const int bit_width = std::max<int>(1, std::bit_width(dictionary_.size() - 1));
  page.AppendByte(bit_width);
  EncodeHybrid(indices_.As<uint32_t>(), bit_width, page);
  return parquet::Encoding::RLE_DICTIONARY;
}

parquet::Encoding::type ColumnEncoder::EncodePlainValues(ByteBuffer& page) {
  if (value_width_ == 0) {
    const StringList strings{.bytes = values_.view(), .lengths = lengths_.As<uint32_t>()};
    if (SharePrefixes(strings)) {
      EncodeWithPrefixes(strings, page);
      return parquet::Encoding::DELTA_BYTE_ARRAY;
    }
    if (const size_t common = page_bounds_.CommonPrefix(); common >= kShortestCommonPrefix) {
      EncodeWithCommonPrefix(strings, common, page);
      return parquet::Encoding::DELTA_BYTE_ARRAY;
    }
    EncodeWithLengths(strings, page);
    return parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
  }
  switch (column_->physical_type()) {
    case parquet::Type::INT32:
      EncodeDeltas(values_.As<uint32_t>(), page);
      return parquet::Encoding::DELTA_BINARY_PACKED;
    case parquet::Type::INT64:
      EncodeDeltas(values_.As<uint64_t>(), page);
      return parquet::Encoding::DELTA_BINARY_PACKED;
    case parquet::Type::BOOLEAN:
      EncodeBooleans(values_.As<uint8_t>(), page);
      return parquet::Encoding::PLAIN;
    default:
      page.Append(values_.view());
      return parquet::Encoding::PLAIN;
  }
}

Status ColumnEncoder::FlushPage() {
  ByteBuffer& page = compressor_->StartPage();
  EncodeLevels(repetition_, column_->max_repetition_level(), page);
  PageCompressor::LevelEnds level_ends{.repetition = page.size()};
  EncodeLevels(definition_, column_->max_definition_level(), page);
  level_ends.definition = page.size();
  parquet::Encoding::type encoding = parquet::Encoding::PLAIN;
  if (page_values_ != 0) {
    encoding = use_dictionary_ ? EncodeIndices(page) : EncodePlainValues(page);
  } else if (use_dictionary_ && !last_page_with_entry_.empty()) {
    // A PLAIN page among dictionary pages would make readers think that the dictionary overflowed.
    encoding = EncodeIndices(page);
  }
  const auto page_size = static_cast<int64_t>(page.size());
  ARROW_ASSIGN_OR_RAISE(const auto compressed, page_values_ == 0
                                                   ? compressor_->CompressLevels()
                                                   : compressor_->Compress(level_ends));

  const auto entries = static_cast<int32_t>(definition_.size());
  encoded_.pages.push_back({.frame = FrameDataPage(compressed, page_size, entries, encoding),
                            .encoding = encoding,
                            .first_row = first_row_,
                            .statistics = page_bounds_.Encode(entries - page_values_)});
  encoded_.entries += entries;
  bounds_.Merge(page_bounds_);
  null_count_ += entries - page_values_;
  first_row_ += page_rows_;

  for (ByteBuffer* buffer : {&definition_, &repetition_, &indices_, &values_, &lengths_}) {
    buffer->Clear();
  }
  page_bounds_.Clear();
  page_values_ = page_rows_ = 0;
  return Status::OK();
}

Result<EncodedChunk> ColumnEncoder::Finish() {
  if (page_rows_ != 0) {
    DropDictionaryIfDistinct(kDistinctInWholeChunk);
    ARROW_RETURN_NOT_OK(FlushPage());
  }
  if (dictionary_.size() != 0) {
    ByteBuffer& plain = compressor_->StartPage();
    plain.Reserve(dictionary_.total_bytes() + dictionary_.size() * sizeof(uint32_t));
    for (uint32_t i = 0; i < dictionary_.size(); ++i) {
      if (value_width_ == 0) plain.AppendValue<uint32_t>(dictionary_[i].size());
      plain.Append(dictionary_[i]);
    }
    ARROW_ASSIGN_OR_RAISE(auto compressed, compressor_->Compress({}));
    encoded_.dictionary = FrameDictionaryPage(std::move(compressed), std::ssize(plain.view()),
                                              static_cast<int32_t>(dictionary_.size()));
  }
  encoded_.statistics = bounds_.Encode(null_count_);
  return std::move(encoded_);
}

}  // namespace varlake
