#include "varlake/parquet/leaf_decoder.h"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "varlake/parquet/levels.h"
#include "varlake/parquet/value_decoder.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"
#include "varlake/util/count_byte.h"

namespace varlake {
namespace {

using parquet::Encoding;

/// Entries decoded at once, few enough that their values stay in the cache.
constexpr int64_t kWindow = 8192;

Status BrokenLevels() { return Status::Invalid("a page's levels are cut short or out of range"); }

/// One kind of levels: those of the page, and those of the batch.
class LevelStream {
 public:
  explicit LevelStream(int16_t most) : most_(static_cast<uint8_t>(most)) {}

  void Open(std::string_view encoded) {
    old_decoder_.reset();
    decoder_ = {encoded, static_cast<int>(std::bit_width(most_))};
  }

  /// Takes the levels off the front of a version 1 page.
  Status OpenWithin(std::string_view& page, Encoding::type encoding, int32_t entries) {
    if (most_ == 0) return Status::OK();
    if (encoding != Encoding::RLE) {
      page.remove_prefix(old_decoder_.emplace().SetData(
          encoding, most_, entries, reinterpret_cast<const uint8_t*>(page.data()),
          static_cast<int32_t>(page.size())));
      return Status::OK();
    }
    if (page.size() < sizeof(uint32_t)) return BrokenLevels();
    const size_t size = Load<uint32_t>(page.data());
    page.remove_prefix(sizeof(uint32_t));
    if (size > page.size()) return BrokenLevels();
    Open(page.substr(0, size));
    page.remove_prefix(size);
    return Status::OK();
  }

  Status Decode(int32_t count) {
    const std::span out(reinterpret_cast<uint8_t*>(levels_.Extend(count)), count);
    if (most_ == 0) {
      std::ranges::fill(out, 0);
    } else if (old_decoder_) {
      std::vector<int16_t> wide(count);
      if (old_decoder_->Decode(count, wide.data()) != count) return BrokenLevels();
      std::ranges::copy(wide, out.begin());
    } else if (!decoder_.Read(out) || LargestLevel(out) > most_) {
      return BrokenLevels();
    }
    return Status::OK();
  }

  /// How many of the page's `entries` levels are 0, before any is decoded.
  Result<int64_t> CountZeros(int64_t entries) const {
    if (most_ == 0) return entries;
    HybridDecoder decoder = decoder_;
    std::vector<uint8_t> window(std::min(entries, kWindow));
    int64_t zeros = 0;
    for (; entries > 0; entries -= kWindow) {
      const auto levels = std::span(window).first(std::min(entries, kWindow));
      if (old_decoder_ || !decoder.Read(levels)) return BrokenLevels();
      zeros += static_cast<int64_t>(CountByte<uint8_t>(levels, 0));
    }
    return zeros;
  }

  void DropFirst(size_t count) {
    if (count == 0) return;
    std::memmove(levels_.data(), levels_.data() + count, levels_.size() - count);
    levels_.Truncate(levels_.size() - count);
  }

  uint8_t most() const { return most_; }
  std::span<const uint8_t> levels() const { return levels_.As<uint8_t>(); }

 private:
  uint8_t most_;
  HybridDecoder decoder_;
  /// For the BIT_PACKED levels of the earliest writers.
  std::optional<parquet::LevelDecoder> old_decoder_;
  ByteBuffer levels_;
};

std::string_view BytesIn(const parquet::Page& page) {
  return {reinterpret_cast<const char*>(page.data()), static_cast<size_t>(page.size())};
}

}  // namespace

class LeafDecoder::Impl {
 public:
  Impl(const parquet::ColumnDescriptor& column, const std::shared_ptr<arrow::DataType>& type,
       std::unique_ptr<parquet::PageReader> pages, PageChoice choice)
      : column_(column),
        pages_(std::move(pages)),
        choice_(std::move(choice)),
        values_(ValueDecoder::Make(column, type)),
        definition_(column.max_definition_level()),
        repetition_(column.max_repetition_level()) {}

  const parquet::ColumnDescriptor& column() const { return column_; }

  Result<DecodedLeaf> Next(int64_t rows) {
    if (stretch_ < choice_.stretches.size()) {
      auto& [skipped, wanted] = choice_.stretches[stretch_];
      for (; skipped > 0; skipped -= kWindow) {
        ARROW_RETURN_NOT_OK(Decode(std::min(skipped, kWindow)));
      }
      wanted -= rows;
      if (wanted == 0) ++stretch_;
    }
    return Decode(rows);
  }

 private:
  Result<DecodedLeaf> Decode(int64_t rows) {
    definition_.DropFirst(used_);
    if (in_lists()) repetition_.DropFirst(used_);
    used_ = 0;
    // Under lists, only the start of the next row shows that one has ended.
    while (in_lists() || rows != 0) {
      if (used_ == definition_.levels().size()) {
        ARROW_ASSIGN_OR_RAISE(const bool more, DecodeLevels(in_lists() ? kWindow : rows));
        if (!more) break;
      }
      const size_t waiting = definition_.levels().size() - used_;
      const size_t entries = TakeRows(rows);
      ARROW_RETURN_NOT_OK(values_->Decode(static_cast<int32_t>(
          CountByte<uint8_t>(definition_.levels().subspan(used_, entries), definition_.most()))));
      used_ += entries;
      if (used_ > kMostEntries) {
        return Status::CapacityError("a few rows have more values in one column than the limit of ",
                                     kMostEntries);
      }
      if (entries != waiting) break;
    }
    if (rows != 0) return Status::Invalid("a column has fewer rows than the footer says");
    DecodedLeaf leaf{.definition = definition_.levels().first(used_),
                     .repetition = repetition_.levels().first(in_lists() ? used_ : 0)};
    if (!leaf.repetition.empty() && leaf.repetition.front() != 0) {
      return Status::Invalid("a column begins in the middle of a row");
    }
    ARROW_ASSIGN_OR_RAISE(leaf.values, values_->Finish());
    return leaf;
  }

  bool in_lists() const { return repetition_.most() != 0; }

  /// How many of the waiting entries the next `rows` have. Counts off the rows that begin.
  size_t TakeRows(int64_t& rows) const {
    const size_t waiting = definition_.levels().size() - used_;
    const auto repetition = in_lists() ? repetition_.levels().subspan(used_)  //
                                       : std::span<const uint8_t>();
    const auto begun =
        static_cast<int64_t>(in_lists() ? CountByte<uint8_t>(repetition, 0) : waiting);
    if (begun <= rows) {
      rows -= begun;
      return waiting;
    }
    size_t entries = 0;
    for (; repetition[entries] != 0 || rows != 0; ++entries)
      rows -= repetition[entries] == 0 ? 1 : 0;
    return entries;
  }

  /// Within one page, since its values must be decoded before the next is read.
  Result<bool> DecodeLevels(int64_t most) {
    while (entries_left_ == 0) {
      page_ = pages_->NextPage();
      if (page_ == nullptr) return false;
      ARROW_RETURN_NOT_OK(OpenPage());
    }
    const auto count = static_cast<int32_t>(std::min({entries_left_, most, kWindow}));
    entries_left_ -= count;
    if (in_lists()) ARROW_RETURN_NOT_OK(repetition_.Decode(count));
    ARROW_RETURN_NOT_OK(definition_.Decode(count));
    return true;
  }

  Status OpenPage() {
    std::string_view bytes = BytesIn(*page_);
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& page = static_cast<const parquet::DictionaryPage&>(*page_);
      if (page.encoding() != Encoding::PLAIN && page.encoding() != Encoding::PLAIN_DICTIONARY) {
        return Status::Invalid("a dictionary is encoded as ", EncodingToString(page.encoding()));
      }
      return values_->SetDictionary(bytes, page.num_values());
    }
    if (page_->type() == parquet::PageType::DATA_PAGE) {
      const auto& page = static_cast<const parquet::DataPageV1&>(*page_);
      const int32_t entries = page.num_values();
      ARROW_RETURN_NOT_OK(repetition_.OpenWithin(bytes, page.repetition_level_encoding(), entries));
      ARROW_RETURN_NOT_OK(definition_.OpenWithin(bytes, page.definition_level_encoding(), entries));
    } else if (page_->type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& page = static_cast<const parquet::DataPageV2&>(*page_);
      for (const auto& [stream, size] :
           {std::pair(&repetition_, page.repetition_levels_byte_length()),
            std::pair(&definition_, page.definition_levels_byte_length())}) {
        if (size < 0 || size > std::ssize(bytes)) return BrokenLevels();
        stream->Open(bytes.substr(0, size));
        bytes.remove_prefix(size);
      }
    } else {
      return Status::OK();
    }
    const auto& page = static_cast<const parquet::DataPage&>(*page_);
    if (page.num_values() < 0) return BrokenLevels();
    entries_left_ = page.num_values();
    values_->StartPage(page.encoding(), bytes, page.num_values());
    return CheckRowsOfPage();
  }

  /// The index has no checksum, and a wrong row number would pair values of different rows.
  Status CheckRowsOfPage() {
    if (choice_.page_rows.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const int64_t rows, repetition_.CountZeros(entries_left_));
    const size_t page = data_pages_++;
    if (page >= choice_.page_rows.size() || choice_.page_rows[page] != rows) {
      return Status::Invalid("a page does not have as many rows as the page index says");
    }
    return Status::OK();
  }

  const parquet::ColumnDescriptor& column_;
  std::unique_ptr<parquet::PageReader> pages_;
  PageChoice choice_;
  size_t stretch_ = 0;
  size_t data_pages_ = 0;
  std::shared_ptr<parquet::Page> page_;
  /// Of the page, not yet decoded.
  int64_t entries_left_ = 0;
  std::unique_ptr<ValueDecoder> values_;
  LevelStream definition_;
  LevelStream repetition_;
  /// How many of the decoded levels belong to the batch.
  size_t used_ = 0;
};

bool LeafDecoder::Supports(const parquet::ColumnDescriptor& column,
                           const std::shared_ptr<arrow::DataType>& type) {
  return column.max_definition_level() <= kDeepestLevel &&
         ValueDecoder::Make(column, type) != nullptr;
}

LeafDecoder::LeafDecoder(const parquet::ColumnDescriptor& column,
                         const std::shared_ptr<arrow::DataType>& type,
                         std::unique_ptr<parquet::PageReader> pages, PageChoice choice)
    : impl_(std::make_unique<Impl>(column, type, std::move(pages), std::move(choice))) {}
LeafDecoder::LeafDecoder(LeafDecoder&&) noexcept = default;
LeafDecoder::~LeafDecoder() = default;

const parquet::ColumnDescriptor& LeafDecoder::column() const { return impl_->column(); }
Result<DecodedLeaf> LeafDecoder::Next(int64_t rows) { return impl_->Next(rows); }

}  // namespace varlake
