#include <arrow/array.h>
#include <arrow/type.h>

#include <algorithm>

#include "varlake/parquet/value_decoder.h"
#include "varlake/util/bytes.h"
#include "varlake/util/take_bytes.h"

namespace varlake {
namespace {

using parquet::Encoding;
using ShortValue [[gnu::vector_size(16)]] = int8_t;

class BytesDecoder : public ValueDecoder {
 public:
  BytesDecoder(std::shared_ptr<arrow::DataType> type, std::shared_ptr<arrow::DataType> value_type)
      : type_(std::move(type)), value_type_(std::move(value_type)) {}

  Result<std::shared_ptr<arrow::ArrayData>> Finish() override {
    if (!keeps_codes()) return FinishValues();
    if (dictionary_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(dictionary_, FinishValues());
    }
    const int64_t length = std::ssize(codes_.As<uint32_t>());
    auto coded = arrow::ArrayData::Make(type_, length, {nullptr, codes_.Finish()}, 0);
    coded->dictionary = dictionary_;
    return coded;
  }

 protected:
  Status ReadDictionary(const Page& page) override {
    if (!ends_.empty() || dictionary_ != nullptr) {
      return Status::Invalid("a column's dictionary follows its values");
    }
    encoding_ = Encoding::PLAIN;
    rest_ = page.bytes;
    bytes_.Reserve(rest_.size());
    ARROW_RETURN_NOT_OK(AddValues(page.entries));
    ARROW_ASSIGN_OR_RAISE(dictionary_, FinishValues());
    last_size_ = 0;
    return Status::OK();
  }

  Status AddCodes(std::span<const uint32_t> codes) override {
    if (keeps_codes()) {
      codes_.Append({reinterpret_cast<const char*>(codes.data()), codes.size_bytes()});
      return Status::OK();
    }
    const std::span rows(reinterpret_cast<const int32_t*>(codes.data()), codes.size());
    return AppendTakenBytes(*dictionary_, rows, ExtendEnds(rows.size()), bytes_);
  }

  Status OpenPage(const Page& page) override {
    if (keeps_codes()) {
      return Status::Invalid("the footer says that all pages of a column use its dictionary");
    }
    encoding_ = page.encoding;
    rest_ = page.bytes;
    used_ = 0;
    if (encoding_ == Encoding::PLAIN) return Status::OK();
    const bool has_prefixes = encoding_ == Encoding::DELTA_BYTE_ARRAY;
    if (!has_prefixes && encoding_ != Encoding::DELTA_LENGTH_BYTE_ARRAY) {
      return Status::Invalid("bytes cannot be encoded as ", parquet::EncodingToString(encoding_));
    }
    if ((has_prefixes && !DecodeDeltas(rest_, page.entries, prefixes_)) ||
        !DecodeDeltas(rest_, page.entries, lengths_) ||
        (has_prefixes && prefixes_.size() != lengths_.size())) {
      return TooFewValues();
    }
    return Status::OK();
  }

  Status AddValues(int32_t count) override {
    if (encoding_ == Encoding::PLAIN) return AddPlain(count);
    if (lengths_.size() - used_ < static_cast<size_t>(count)) return TooFewValues();
    const auto lengths = std::span(lengths_).subspan(used_, count);
    const size_t first = std::exchange(used_, used_ + count);
    size_t size = 0;
    for (const uint32_t length : lengths) size += length;
    if (size > rest_.size()) return TooFewValues();
    if (encoding_ == Encoding::DELTA_BYTE_ARRAY) {
      return AddWithPrefixes(std::span(prefixes_).subspan(first, count), lengths, size);
    }
    int32_t* ends = ExtendEnds(count);
    size_t end = bytes_.size();
    for (const uint32_t length : lengths) *ends++ = static_cast<int32_t>(end += length);
    bytes_.Append(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return Status::OK();
  }

 private:
  bool keeps_codes() const { return type_ != value_type_; }

  int32_t* ExtendEnds(size_t count) {
    if (ends_.empty()) {
      ends_.AppendValue<int32_t>(0);
      bytes_.Reserve(last_size_ + last_size_ / 16);
    }
    return reinterpret_cast<int32_t*>(ends_.Extend(count * sizeof(int32_t)));
  }

  Status AddPlain(int32_t count) {
    for (int32_t& end : std::span(ExtendEnds(count), count)) {
      if (rest_.size() < sizeof(uint32_t)) return TooFewValues();
      const size_t length = Load<uint32_t>(rest_.data());
      rest_.remove_prefix(sizeof(uint32_t));
      if (length > rest_.size()) return TooFewValues();
      bytes_.Append(rest_.substr(0, length));
      rest_.remove_prefix(length);
      end = static_cast<int32_t>(bytes_.size());
    }
    return Status::OK();
  }

  Status AddWithPrefixes(std::span<const uint32_t> prefixes, std::span<const uint32_t> lengths,
                         size_t size) {
    size_t previous_size = previous_.size();
    size_t longest = 0;
    const size_t suffix_bytes = size;
    for (size_t i = 0; i < prefixes.size(); ++i) {
      if (prefixes[i] > previous_size) {
        return Status::Invalid("a value shares more bytes than the one before it has");
      }
      previous_size = size_t{prefixes[i]} + lengths[i];
      longest = std::max(longest, previous_size);
      size += prefixes[i];
    }
    ARROW_RETURN_NOT_OK(CheckColumnBytes(bytes_.size() + size));

    int32_t* ends = ExtendEnds(prefixes.size());
    bytes_.Reserve(size + kCopySlack);
    previous_.Reserve(kCopySlack);
    if (longest <= sizeof(ShortValue)) {
      AddShortWithPrefixes(prefixes, lengths, suffix_bytes, ends);
      return Status::OK();
    }
    char* out = bytes_.Extend(size);
    const char* previous = previous_.data();
    std::string_view suffixes = rest_;
    for (size_t i = 0; i < prefixes.size(); ++i) {
      CopyWithSlack(out, previous, prefixes[i]);
      previous = out;
      out += prefixes[i];
      if (lengths[i] + kCopySlack <= suffixes.size()) [[likely]] {
        CopyWithSlack(out, suffixes.begin(), lengths[i]);
      } else {
        suffixes.copy(out, lengths[i]);
      }
      suffixes.remove_prefix(lengths[i]);
      out += lengths[i];
      ends[i] = static_cast<int32_t>(out - bytes_.data());
    }
    rest_ = suffixes;
    previous_.Clear();
    previous_.Append({previous, previous_size});
    return Status::OK();
  }

  /// The value before stays in a register. Read back from memory, it would wait for its stores.
  void AddShortWithPrefixes(std::span<const uint32_t> prefixes, std::span<const uint32_t> lengths,
                            size_t suffix_bytes, int32_t* ends) {
    constexpr ShortValue kPlaces = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    static_assert(kCopySlack >= sizeof(ShortValue));
    if (prefixes.empty()) return;
    // A suffix is loaded along with whatever lies around it.
    padded_.Clear();
    padded_.AppendZeros(sizeof(ShortValue));
    padded_.Append(rest_.substr(0, suffix_bytes));
    padded_.AppendZeros(sizeof(ShortValue));
    rest_.remove_prefix(suffix_bytes);
    const char* suffix = padded_.data() + sizeof(ShortValue);
    char* const start = bytes_.data();
    size_t end = bytes_.size();
    auto value = Load<ShortValue>(previous_.data());
    for (size_t i = 0; i < prefixes.size(); ++i) {
      const uint32_t prefix = prefixes[i];
      const uint32_t length = lengths[i];
      value = kPlaces < static_cast<int8_t>(prefix) ? value : Load<ShortValue>(suffix - prefix);
      Store(start + end, value);
      suffix += length;
      ends[i] = static_cast<int32_t>(end += prefix + length);
    }
    bytes_.Extend(end - bytes_.size());
    const size_t last_size = prefixes.back() + lengths.back();
    previous_.Clear();
    previous_.Append({start + end - last_size, last_size});
  }

  Result<std::shared_ptr<arrow::ArrayData>> FinishValues() {
    ARROW_RETURN_NOT_OK(CheckColumnBytes(bytes_.size()));
    if (ends_.empty()) ends_.AppendValue<int32_t>(0);
    last_size_ = bytes_.size();
    const int64_t length = std::ssize(ends_.As<int32_t>()) - 1;
    return arrow::ArrayData::Make(value_type_, length, {nullptr, ends_.Finish(), bytes_.Finish()},
                                  0);
  }

  const std::shared_ptr<arrow::DataType> type_;
  const std::shared_ptr<arrow::DataType> value_type_;
  std::shared_ptr<arrow::ArrayData> dictionary_;

  // The page.
  Encoding::type encoding_ = Encoding::PLAIN;
  std::string_view rest_;
  std::vector<uint32_t> prefixes_;
  std::vector<uint32_t> lengths_;
  size_t used_ = 0;
  /// Also across pages, as old versions of parquet-mr share with the page before.
  ByteBuffer previous_;
  ByteBuffer padded_;

  // The batch.
  ByteBuffer codes_;
  ByteBuffer ends_;
  ByteBuffer bytes_;
  size_t last_size_ = 0;
};

}  // namespace

std::unique_ptr<ValueDecoder> MakeBytesDecoder(std::shared_ptr<arrow::DataType> type) {
  std::shared_ptr<arrow::DataType> value_type = type;
  if (type->id() == arrow::Type::DICTIONARY) {
    value_type = static_cast<const arrow::DictionaryType&>(*type).value_type();
  }
  if (!arrow::is_binary_like(value_type->id())) return nullptr;
  return std::make_unique<BytesDecoder>(std::move(type), std::move(value_type));
}

}  // namespace varlake
