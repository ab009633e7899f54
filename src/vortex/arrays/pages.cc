#include "varlake/vortex/arrays/pages.h"

#include <arrow/array.h>
#include <arrow/array/util.h>

#include <algorithm>

#include "varlake/encoding/expand.h"
#include "varlake/encoding/flat.h"
#include "varlake/encoding/gather.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::vortex {
namespace {

int64_t BytesOf(const DecodedPage& page) {
  return page.bytes->size() + static_cast<int64_t>(std::span(page.starts).size_bytes());
}

class PagedArray final : public LazyArray {
 public:
  PagedArray(lazy::TypePtr type, std::vector<NumberPage> pages, PageStarts starts)
      : LazyArray(Encoding::kOther, std::move(type), starts.total()),
        pages_(std::move(pages)),
        starts_(std::move(starts)),
        width_(this->type()->byte_width()) {}

 private:
  Result<BufferPtr> Decode(const NumberPage& page, int64_t count) const {
    ARROW_ASSIGN_OR_RAISE(BufferPtr numbers, lazy::Allocate(count * width_));
    ARROW_RETURN_NOT_OK(page.decode(count, numbers->mutable_data()));
    return numbers;
  }

  /// At least the first `count` numbers of a page. All of them when it is asked for again.
  Result<ArrayPtr> Open(size_t number, int64_t count) const {
    DecodedPagePtr kept = recent_.Find(number);
    if (kept == nullptr || kept->bytes->size() < count * width_) {
      const NumberPage& page = pages_[number];
      Result<BufferPtr> numbers =
          Decode(page, kept != nullptr || !page.can_stop_early ? page.size : count);
      // The damage may lie beyond what is wanted.
      if (!numbers.ok() && kept != nullptr) numbers = Decode(page, count);
      ARROW_RETURN_NOT_OK(numbers.status());
      kept = recent_.Keep(number, {*std::move(numbers)});
    }
    return lazy::MakeFlat(type(), kept->bytes->size() / width_, nullptr, kept->bytes);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(BufferPtr numbers, lazy::Allocate(length * width_));
    uint8_t* out = numbers->mutable_data();
    for (const auto [page, first, count, is_whole] : starts_.PartsOf(offset, length)) {
      if (is_whole) {
        ARROW_RETURN_NOT_OK(pages_[page].decode(count, out));
      } else {
        // After a page that is cut by the end of a batch comes the next batch.
        const int64_t wanted = count == length ? first + count : pages_[page].size;
        ARROW_ASSIGN_OR_RAISE(const ArrayPtr kept, Open(page, wanted));
        std::memcpy(out, lazy::ValuesOf(*kept, width_) + first * width_, count * width_);
      }
      out += count * width_;
    }
    return lazy::MakeFlat(type(), length, nullptr, std::move(numbers));
  }

  Result<ArrayPtr> DoTake(lazy::Rows rows) const override {
    return starts_.Take(rows, [&](size_t page, lazy::Rows some) -> Result<ArrayPtr> {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr kept, Open(page, some.back() + 1));
      return lazy::Gather(*kept, *lazy::AsArray(some));
    });
  }

  std::vector<NumberPage> pages_;
  PageStarts starts_;
  int width_;
  mutable RecentPages recent_;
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
    const bool is_text = arrow::is_binary_like(type()->id());
    const int width = is_text ? sizeof(int32_t) : lazy::WidthOf(*type());
    if (width == 0 || lazy::AreFew(values->length(), length)) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> rows, lazy::Plain(valid)->TrueRows());
      return lazy::AmongNulls(values, rows, length);
    }
    // Of text the offsets are dealt out, and the bytes stay where they are.
    arrow::BufferVector buffers = values->data()->buffers;
    ARROW_ASSIGN_OR_RAISE(buffers[0], lazy::TrueBitsOf(*valid));
    ARROW_ASSIGN_OR_RAISE(buffers[1], lazy::Allocate((length + 1) * width));
    lazy::VisitUnsigned(width, [&]<typename T>(T) {
      const T* from = values->data()->GetValues<T>(1);
      const int64_t last = values->length() - (is_text ? 0 : 1);
      const uint8_t* bits = buffers[0]->data();
      T* out = buffers[1]->mutable_data_as<T>();
      for (int64_t i = 0, rank = 0; i < length; rank += arrow::bit_util::GetBit(bits, i++)) {
        out[i] = from[std::min(rank, last)];
      }
      out[length] = from[last];
    });
    return arrow::MakeArray(arrow::ArrayData::Make(type(), length, std::move(buffers)));
  }

  LazyArrayPtr values_;
  LazyArrayPtr validity_;
};

}  // namespace

DecodedPagePtr RecentPages::Find(size_t number) {
  const std::scoped_lock lock(mutex_);
  // The newest, since a page may be here in part and again as a whole.
  const auto found = std::find_if(pages_.rbegin(), pages_.rend(),
                                  [=](const auto& entry) { return entry.first == number; });
  return found != pages_.rend() ? found->second : nullptr;
}

DecodedPagePtr RecentPages::Keep(size_t number, DecodedPage page) {
  constexpr int64_t kMostBytes = 4 << 20;
  constexpr size_t kMostPages = 64;
  auto kept = std::make_shared<const DecodedPage>(std::move(page));
  const std::scoped_lock lock(mutex_);
  pages_.emplace_back(number, kept);
  bytes_ += BytesOf(*kept);
  while ((bytes_ > kMostBytes && pages_.size() > 2) || pages_.size() > kMostPages) {
    bytes_ -= BytesOf(*pages_.front().second);
    pages_.pop_front();
  }
  return kept;
}

size_t PageStarts::PageOf(int64_t value) const {
  return std::ranges::upper_bound(starts_, value) - starts_.begin() - 1;
}

std::vector<PageStarts::Part> PageStarts::PartsOf(int64_t offset, int64_t length) const {
  std::vector<Part> parts;
  for (const int64_t end = offset + length; offset < end; offset += parts.back().length) {
    const size_t page = PageOf(offset);
    const int64_t count = std::min(end, starts_[page + 1]) - offset;
    parts.push_back({page, offset - starts_[page], count, count == SizeOf(page)});
  }
  return parts;
}

Result<lazy::ArrayPtr> PageStarts::Take(
    lazy::Rows rows, const std::function<Result<lazy::ArrayPtr>(size_t, lazy::Rows)>& take) const {
  arrow::ArrayVector pieces;
  std::vector<int64_t> within;
  for (auto next = rows.begin(); next != rows.end(); next += std::ssize(within)) {
    const size_t page = PageOf(*next);
    within.assign(next, std::lower_bound(next, rows.end(), starts_[page + 1]));
    for (int64_t& row : within) row -= starts_[page];
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), take(page, within));
  }
  return lazy::Join(pieces);
}

LazyArrayPtr PagedNumbers(lazy::TypePtr type, std::vector<NumberPage> pages) {
  PageStarts starts;
  for (const NumberPage& page : pages) starts.Add(page.size);
  return std::make_shared<PagedArray>(std::move(type), std::move(pages), std::move(starts));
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
