#include "varlake/parquet/value_decoder.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "varlake/parquet/page_memory.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

using parquet::Encoding;

/// Of 1 to 16 bytes, with a sign.
Int128 FromBigEndian(std::span<const uint8_t> bytes) {
  std::array<uint8_t, sizeof(Int128)> reversed;
  reversed.fill(bytes.front() < 0x80 ? 0 : 0xFF);
  std::ranges::reverse_copy(bytes, reversed.begin());
  return Load<Int128>(reversed.data());
}

/// Numbers, which Arrow's decoders give as `Physical` and an array holds as `Stored`.
template <typename Physical, typename Stored>
class NumberDecoder : public ValueDecoder {
 public:
  NumberDecoder(const parquet::ColumnDescriptor& column, std::shared_ptr<arrow::DataType> type)
      : column_(column), type_(std::move(type)) {}

  Result<std::shared_ptr<arrow::ArrayData>> Finish() override {
    const int64_t length = std::ssize(values_.As<Stored>());
    last_size_ = values_.size();
    if constexpr (std::is_same_v<Stored, bool>) {
      ByteBuffer bits;
      bits.AppendZeros((length + 7) / 8);
      for (int64_t i = 0; i < length; ++i) {
        arrow::bit_util::SetBitTo(bits.As<uint8_t>().data(), i, values_.As<bool>()[i]);
      }
      values_ = std::move(bits);
    }
    return arrow::ArrayData::Make(type_, length, {nullptr, values_.Finish()}, 0);
  }

 protected:
  Status ReadDictionary(const Page& page) override {
    ARROW_RETURN_NOT_OK(OpenPage(page));
    return DecodeInto(dictionary_, page.entries);
  }

  Status AddCodes(std::span<const uint32_t> codes) override {
    const std::span<const Stored> dictionary = dictionary_.As<Stored>();
    std::ranges::transform(codes, Extend(values_, codes.size()),
                           [&](uint32_t code) { return dictionary[code]; });
    return Status::OK();
  }

  Status OpenPage(const Page& page) override {
    // Arrow refuses the deltas that DuckDB writes for widely spread 32-bit numbers.
    has_deltas_ =
        std::is_same_v<Decoded, int32_t> && page.encoding == Encoding::DELTA_BINARY_PACKED;
    if (has_deltas_) {
      std::string_view bytes = page.bytes;
      if (!DecodeDeltas(bytes, page.entries, page_values_)) return TooFewValues();
      unused_ = page_values_;
      return Status::OK();
    }
    if (decoder_ == nullptr || decoder_->encoding() != page.encoding) {
      decoder_ = parquet::MakeTypedDecoder<Physical>(page.encoding, &column_, &memory_);
    }
    decoder_->SetData(page.entries, reinterpret_cast<const uint8_t*>(page.bytes.data()),
                      static_cast<int>(page.bytes.size()));
    return Status::OK();
  }

  Status AddValues(int32_t count) override {
    if (!has_deltas_) return DecodeInto(values_, count);
    if (std::ssize(unused_) < count) return TooFewValues();
    std::ranges::transform(unused_.first(count), Extend(values_, count), [](uint32_t bits) {
      return static_cast<Stored>(static_cast<int32_t>(bits));
    });
    unused_ = unused_.subspan(count);
    return Status::OK();
  }

 private:
  using Decoded = Physical::c_type;

  Stored* Extend(ByteBuffer& out, size_t count) const {
    if (out.empty()) out.Reserve(last_size_);
    return reinterpret_cast<Stored*>(out.Extend(count * sizeof(Stored)));
  }

  Status DecodeInto(ByteBuffer& out, int32_t count) {
    if constexpr (std::is_same_v<Decoded, Stored>) {
      if (decoder_->Decode(Extend(out, count), count) != count) return TooFewValues();
    } else {
      std::vector<Decoded> decoded(count);
      if (decoder_->Decode(decoded.data(), count) != count) return TooFewValues();
      std::ranges::transform(decoded, Extend(out, count),
                             [this](Decoded value) { return Convert(value); });
    }
    return Status::OK();
  }

  Stored Convert(Decoded value) const {
    if constexpr (std::is_same_v<Physical, parquet::FLBAType>) {
      return FromBigEndian({value.ptr, static_cast<size_t>(column_.type_length())});
    } else {
      return static_cast<Stored>(value);
    }
  }

  const parquet::ColumnDescriptor& column_;
  std::shared_ptr<arrow::DataType> type_;
  /// Some of Arrow's decoders allocate what a page claims.
  PageMemory memory_{0};
  std::unique_ptr<typename parquet::EncodingTraits<Physical>::Decoder> decoder_;
  /// Such a page is decoded at once, and not by `decoder_`.
  bool has_deltas_ = false;
  std::vector<uint32_t> page_values_;
  std::span<const uint32_t> unused_;
  ByteBuffer dictionary_;
  ByteBuffer values_;
  size_t last_size_ = 0;
};

template <typename Physical, typename Stored = typename Physical::c_type>
std::unique_ptr<ValueDecoder> NumbersIf(const parquet::ColumnDescriptor& column,
                                        const std::shared_ptr<arrow::DataType>& type) {
  if (column.physical_type() != Physical::type_num) return nullptr;
  return std::make_unique<NumberDecoder<Physical, Stored>>(column, type);
}

}  // namespace

std::unique_ptr<ValueDecoder> ValueDecoder::Make(const parquet::ColumnDescriptor& column,
                                                 const std::shared_ptr<arrow::DataType>& type) {
  switch (type->id()) {
    case arrow::Type::BOOL:
      return NumbersIf<parquet::BooleanType>(column, type);
    case arrow::Type::INT8:
    case arrow::Type::UINT8:
      return NumbersIf<parquet::Int32Type, int8_t>(column, type);
    case arrow::Type::INT16:
    case arrow::Type::UINT16:
      return NumbersIf<parquet::Int32Type, int16_t>(column, type);
    case arrow::Type::INT32:
    case arrow::Type::UINT32:
    case arrow::Type::DATE32:
      return NumbersIf<parquet::Int32Type>(column, type);
    case arrow::Type::INT64:
    case arrow::Type::UINT64:
    case arrow::Type::TIMESTAMP:
      return NumbersIf<parquet::Int64Type>(column, type);
    case arrow::Type::DECIMAL128:
      if (column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) {
        const bool fits = column.type_length() >= 1 && column.type_length() <= type->byte_width();
        return fits ? NumbersIf<parquet::FLBAType, Int128>(column, type) : nullptr;
      }
      if (auto narrow = NumbersIf<parquet::Int32Type, Int128>(column, type)) return narrow;
      return NumbersIf<parquet::Int64Type, Int128>(column, type);
    case arrow::Type::FLOAT:
      return NumbersIf<parquet::FloatType>(column, type);
    case arrow::Type::DOUBLE:
      return NumbersIf<parquet::DoubleType>(column, type);
    default:
      return column.physical_type() == parquet::Type::BYTE_ARRAY ? MakeBytesDecoder(type) : nullptr;
  }
}

Status ValueDecoder::TooFewValues() {
  return Status::Invalid("a page has fewer values than its levels say");
}

Status ValueDecoder::SetDictionary(std::string_view plain, int32_t entries) {
  if (dictionary_size_ >= 0) return Status::Invalid("a column has two dictionaries");
  // No entry is smaller than a bit.
  if (entries < 0 || entries / 8 > std::ssize(plain)) return TooFewValues();
  dictionary_size_ = entries;
  return ReadDictionary({Encoding::PLAIN, plain, entries});
}

Status ValueDecoder::OpenCodes() {
  if (page_.bytes.empty()) return TooFewValues();
  const int bit_width = Load<uint8_t>(page_.bytes.data());
  if (bit_width > HybridDecoder::kMostBits) {
    return Status::Invalid("a page claims dictionary indices of ", bit_width, " bits");
  }
  code_decoder_ = {page_.bytes.substr(1), bit_width};
  return Status::OK();
}

Status ValueDecoder::Decode(int32_t count) {
  if (count == 0) return Status::OK();
  const bool is_coded =
      page_.encoding == Encoding::RLE_DICTIONARY || page_.encoding == Encoding::PLAIN_DICTIONARY;
  if (!std::exchange(page_is_open_, true)) {
    ARROW_RETURN_NOT_OK(is_coded ? OpenCodes() : OpenPage(page_));
  }
  if (!is_coded) return AddValues(count);
  if (std::ssize(codes_) < count) codes_.resize(count);
  const auto codes = std::span(codes_).first(count);
  if (!code_decoder_.Read(codes)) return TooFewValues();
  uint32_t largest = 0;
  for (const uint32_t code : codes) largest = std::max(largest, code);
  if (largest >= dictionary_size_) {
    return Status::Invalid("a page names entry ", largest, ", which its dictionary lacks");
  }
  return AddCodes(codes);
}

}  // namespace varlake
