#include "varlake/vortex/arrays/pages.h"

#include <arrow/array.h>
#include <arrow/array/util.h>

#include "varlake/encoding/expand.h"
#include "varlake/encoding/flat.h"
#include "varlake/encoding/gather.h"
#include "varlake/encoding/wrappers.h"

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

/// Keeps a page that is asked for in parts, and not one that is asked for whole. A scan will not
/// come back to that, and its memory is still in the cache for the next page.
class KeptPage final : public LazyArray {
 public:
  explicit KeptPage(LazyArrayPtr page)
      : LazyArray(Encoding::kOther, page->type(), page->length()),
        page_(std::move(page)),
        kept_(lazy::Cached(page_)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return (length == page_->length() ? page_ : kept_)->Flatten(offset, length);
  }

  Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    return kept_->Take(rows);
  }

  LazyArrayPtr page_;
  LazyArrayPtr kept_;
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
    if (lazy::AreFew(values->length(), length)) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> rows, lazy::Plain(valid)->TrueRows());
      return lazy::AmongNulls(values, rows, length);
    }
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bits, lazy::TrueBitsOf(*valid));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr numbers, lazy::Allocate((length + 1) * sizeof(int32_t)));
    auto* out = numbers->mutable_data_as<int32_t>();
    const auto for_each_rank = [length, valid_bits = bits->data()](auto visit) {
      int32_t rank = 0;
      for (int64_t i = 0; i < length; rank += arrow::bit_util::GetBit(valid_bits, i++))
        visit(i, rank);
      visit(length, rank);
    };
    if (arrow::is_binary_like(type()->id())) {
      // The bytes stay where they are.
      const auto* offsets = values->data()->GetValues<int32_t>(1);
      for_each_rank([=](int64_t i, int32_t rank) { out[i] = offsets[rank]; });
      return arrow::MakeArray(
          arrow::ArrayData::Make(type(), length, {bits, numbers, values->data()->buffers[2]}));
    }
    const auto last = static_cast<int32_t>(values->length() - 1);
    for_each_rank([=](int64_t i, int32_t rank) { out[i] = std::min(rank, last); });
    return lazy::Gather(*values, *lazy::MakeFlat(arrow::int32(), length, bits, numbers));
  }

  LazyArrayPtr values_;
  LazyArrayPtr validity_;
};

}  // namespace

LazyArrayPtr Page(lazy::TypePtr type, int64_t length, std::function<Made(int64_t)> decode) {
  return std::make_shared<KeptPage>(
      std::make_shared<PageArray>(std::move(type), length, std::move(decode)));
}

Made OverValidRows(Decoder& in, Made dense) {
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, std::move(dense));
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
