#include "varlake/parquet/column_encoder.h"

#include <parquet/schema.h>

#include <algorithm>
#include <bit>

namespace varlake {
namespace {

constexpr int64_t kPageRows = 20'000;

/// Above Arrow's 1 MiB, so that a column of user ids stays a dictionary.
constexpr size_t kDictionaryBytes = size_t{4} << 20;

/// With fewer than 2% repeats among this many values, a row group has too few to pay.
constexpr int64_t kDictionaryTrialValues = 4096;
constexpr double kDistinctInTrial = 0.98;
constexpr double kDistinctInWholeChunk = 0.8;

size_t ValueWidth(const parquet::ColumnDescriptor& column) {
  if (column.physical_type() == parquet::Type::BYTE_ARRAY) return 0;
  if (column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) return column.type_length();
  return parquet::GetTypeByteSize(column.physical_type());
}

std::string_view AsText(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

uint32_t* ExtendNumbers(ByteBuffer& numbers, size_t count) {
  return reinterpret_cast<uint32_t*>(numbers.Extend(count * sizeof(uint32_t)));
}

}  // namespace

ColumnEncoder::ColumnEncoder(const parquet::ColumnDescriptor& column, PagePacker& packer,
                             size_t page_bytes)
    : column_(&column),
      packer_(&packer),
      page_bytes_(page_bytes),
      value_width_(ValueWidth(column)),
      use_dictionary_(column.physical_type() != parquet::Type::BOOLEAN),
      page_bounds_(column),
      bounds_(column) {}

std::span<uint8_t> ColumnEncoder::AddLevels(std::span<const uint8_t> definition,
                                            std::span<const uint8_t> repetition) {
  page_.definition.Append(AsText(definition));
  page_.repetition.Append(AsText(repetition));
  return page_.definition.As<uint8_t>().last(definition.size());
}

void ColumnEncoder::AddPlain(std::span<const std::string_view> values) {
  if (value_width_ == 0) {
    std::ranges::transform(values, ExtendNumbers(page_.lengths, values.size()),
                           [](std::string_view value) { return value.size(); });
  }
  for (const std::string_view value : values) page_.values.Append(value);
}

void ColumnEncoder::AddValues(std::span<const std::string_view> values) {
  page_.value_count += std::ssize(values);
  for (const std::string_view value : values) encoded_.byte_array_bytes += std::ssize(value);
  if (!use_dictionary_) {
    page_bounds_.Add(values);
    AddPlain(values);
    return;
  }
  dictionary_.InternAll(values, ExtendNumbers(page_.indices, values.size()));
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
  uint32_t* indices = ExtendNumbers(page_.indices, codes.size());
  int64_t bytes = 0;
  for (const int32_t code : codes) {
    if (index_of_code[code] == kUnseen) index_of_code[code] = dictionary_.Intern(distinct[code]);
    *indices++ = index_of_code[code];
    bytes += std::ssize(distinct[code]);
  }
  page_.value_count += std::ssize(codes);
  encoded_.byte_array_bytes += bytes;
}

void ColumnEncoder::AddFixedWidthValues(std::string_view values) {
  page_.value_count += static_cast<int64_t>(values.size() / value_width_);
  if (!use_dictionary_) {
    page_bounds_.AddAll(values, value_width_);
    page_.values.Append(values);
    return;
  }
  for (size_t i = 0; i < values.size(); i += value_width_) {
    page_.indices.AppendValue(dictionary_.Intern(values.substr(i, value_width_)));
  }
}

Status ColumnEncoder::EndRows(int64_t rows) {
  page_rows_ += rows;
  const bool dictionary_is_full = use_dictionary_ && dictionary_.total_bytes() > kDictionaryBytes;
  const bool page_is_full =
      page_rows_ >= kPageRows || dictionary_is_full || page_.bytes() >= page_bytes_;
  if (page_is_full || page_.value_count >= kDictionaryTrialValues) {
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
      dictionary_.size() <= share * static_cast<double>(page_.value_count)) {
    return;
  }
  AddEntriesToBounds();
  std::vector<std::string_view> values;
  for (const uint32_t index : page_.indices.As<uint32_t>()) values.push_back(dictionary_[index]);
  AddPlain(values);
  last_page_with_entry_ = {};
  page_.indices = {};
  dictionary_ = {};
  use_dictionary_ = false;
}

void ColumnEncoder::AddEntriesToBounds() {
  std::vector<std::string_view> entries;
  const auto page_number = static_cast<uint32_t>(encoded_.pages.size() + 1);
  last_page_with_entry_.resize(dictionary_.size());
  for (const uint32_t index : page_.indices.As<uint32_t>()) {
    if (last_page_with_entry_[index] == page_number) continue;
    last_page_with_entry_[index] = page_number;
    entries.push_back(dictionary_[index]);
  }
  page_bounds_.Add(entries);
}

Status ColumnEncoder::FlushPage() {
  // A PLAIN page of NULLs among dictionary pages would make readers think that it overflowed.
  const bool has_indices =
      use_dictionary_ && (page_.value_count != 0 || !last_page_with_entry_.empty());
  if (has_indices) AddEntriesToBounds();
  page_.index_bits = has_indices ? std::max<int>(1, std::bit_width(dictionary_.size() - 1)) : 0;
  page_.common_prefix = page_bounds_.CommonPrefix();
  const int64_t entries = std::ssize(page_.definition.view());
  const int64_t nulls = entries - page_.value_count;
  ARROW_ASSIGN_OR_RAISE(PagePacker::Promised packed, packer_->Pack(page_, *column_));
  encoded_.pages.push_back({.packed = std::move(packed),
                            .first_row = first_row_,
                            .statistics = page_bounds_.Encode(nulls)});
  encoded_.entries += entries;
  bounds_.Merge(page_bounds_);
  null_count_ += nulls;
  first_row_ += page_rows_;
  page_bounds_.Clear();
  page_rows_ = 0;
  return Status::OK();
}

Result<EncodedChunk> ColumnEncoder::Finish() {
  if (page_rows_ != 0) {
    DropDictionaryIfDistinct(kDistinctInWholeChunk);
    ARROW_RETURN_NOT_OK(FlushPage());
  }
  if (dictionary_.size() != 0) {
    ARROW_ASSIGN_OR_RAISE(encoded_.dictionary,
                          packer_->PackDictionary(std::move(dictionary_), *column_));
  }
  encoded_.statistics = bounds_.Encode(null_count_);
  return std::move(encoded_);
}

}  // namespace varlake
