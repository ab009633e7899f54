#include "varlake/vortex/arrays/pages.h"

#include <arrow/array.h>
#include <arrow/array/util.h>

#include "varlake/util/byte_buffer.h"

namespace varlake::vortex {
namespace {

class PageArray final : public LazyArray {
 public:
  PageArray(lazy::TypePtr type, int64_t length, std::function<Made(int64_t)> decode)
      : LazyArray(Encoding::kOther, std::move(type), length), decode_(std::move(decode)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr values, decode_(offset + length));
    return values->Flatten(offset, length);
  }

  Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr values, decode_(rows.back() + 1));
    return values->Take(rows);
  }

  std::function<Made(int64_t)> decode_;
};

/// The n-th valid row is the n-th of the values.
class SpreadArray final : public LazyArray {
 public:
  SpreadArray(LazyArrayPtr values, LazyArrayPtr validity)
      : LazyArray(Encoding::kOther, values->type(), validity->length()),
        values_(std::move(values)),
        validity_(std::move(validity)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const int64_t first, validity_->CountTrue(0, offset));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr valid, validity_->Flatten(offset, length));
    const auto& bits = static_cast<const arrow::BooleanArray&>(*valid);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Flatten(first, bits.true_count()));
    return Spread(values, valid);
  }

  Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr valid, validity_->Take(rows));
    std::vector<int64_t> ranks;
    int64_t rank = 0;
    int64_t counted = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!static_cast<const arrow::BooleanArray&>(*valid).Value(i)) continue;
      ARROW_ASSIGN_OR_RAISE(const int64_t between,
                            validity_->CountTrue(counted, rows[i] - counted));
      ranks.push_back(rank += between);
      counted = rows[i];
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Take(ranks));
    return Spread(values, valid);
  }

  Result<ArrayPtr> Spread(const ArrayPtr& values, const ArrayPtr& valid) const {
    const int64_t length = valid->length();
    if (values->length() == length) return values;
    if (values->length() == 0) return arrow::MakeArrayOfNull(type(), length);
    const uint8_t* bits = valid->data()->GetValues<uint8_t>(1, 0);
    const int64_t offset = valid->offset();
    const int64_t last = values->length() - 1;
    ByteBuffer bytes;
    auto* ranks = reinterpret_cast<uint32_t*>(bytes.Extend(length * sizeof(uint32_t)));
    for (int64_t i = 0, rank = 0; i < length; rank += arrow::bit_util::GetBit(bits, offset + i++)) {
      ranks[i] = std::min(rank, last);
    }
    ARROW_ASSIGN_OR_RAISE(
        auto codes, lazy::FromArrow(std::make_shared<arrow::UInt32Array>(length, bytes.Finish())));
    ARROW_ASSIGN_OR_RAISE(auto mask, lazy::FromArrow(valid));
    ARROW_ASSIGN_OR_RAISE(codes, lazy::Masked(codes, std::move(mask)));
    ARROW_ASSIGN_OR_RAISE(auto entries, lazy::FromArrow(values));
    ARROW_ASSIGN_OR_RAISE(const auto spread,
                          lazy::Dictionary(std::move(codes), std::move(entries)));
    return spread->Flatten();
  }

  LazyArrayPtr values_;
  LazyArrayPtr validity_;
};

}  // namespace

LazyArrayPtr Page(lazy::TypePtr type, int64_t length, std::function<Made(int64_t)> decode) {
  return lazy::Cached(std::make_shared<PageArray>(std::move(type), length, std::move(decode)));
}

Made FromPages(Decoder& in, std::vector<LazyArrayPtr> pages) {
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, lazy::Chunked(in.type(), std::move(pages)));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity());
  int64_t valid = in.length();
  if (validity != nullptr) {
    ARROW_ASSIGN_OR_RAISE(valid, validity->CountTrue());
  }
  if (values->length() != valid) {
    return Status::Invalid(values->length(), " values for ", valid, " valid rows");
  }
  if (valid == in.length()) return values;
  return std::make_shared<SpreadArray>(std::move(values), std::move(validity));
}

}  // namespace varlake::vortex
