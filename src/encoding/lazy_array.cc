#include "varlake/lazy_array.h"

#include <arrow/array/util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "varlake/encoding/gather.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/wrappers.h"

namespace varlake {
namespace {

using lazy::ArrayPtr;
using lazy::BufferPtr;
using lazy::Rows;

/// Few enough to stay in the processor's cache.
constexpr int64_t kWalkRows = 8192;

/// Calls `visit(offset, length)` for each batch of a range.
template <typename Visit>
Status InBatches(int64_t offset, int64_t length, Visit visit) {
  for (int64_t done = 0; done < length;) {
    const int64_t count = std::min(kWalkRows, length - done);
    ARROW_RETURN_NOT_OK(visit(offset + done, count));
    done += count;
  }
  return Status::OK();
}

Status CheckBooleans(const arrow::DataType& type) {
  if (type.id() == arrow::Type::BOOL) return Status::OK();
  return Status::TypeError("booleans are needed, not ", type);
}

bool AscendsStrictly(Rows rows) {
  return Vectorized([=] {
    int64_t faults = 0;
    for (size_t i = 1; i < rows.size(); ++i) faults += rows[i] <= rows[i - 1];
    return faults == 0;
  });
}

void AppendSetBits(const uint8_t* bits, int64_t count, int64_t first_row,
                   std::vector<int64_t>& rows) {
  size_t next = rows.size();
  rows.resize(next + arrow::internal::CountSetBits(bits, 0, count));
  for (int64_t start = 0; start < count; start += 64) {
    uint64_t word = 0;
    if (count - start >= 64) {
      word = Load<uint64_t>(bits + start / 8);
    } else {
      std::memcpy(&word, bits + start / 8, arrow::bit_util::BytesForBits(count - start));
      word &= (uint64_t{1} << (count - start)) - 1;
    }
    for (; word != 0; word &= word - 1) rows[next++] = first_row + start + std::countr_zero(word);
  }
}

/// Booleans that are worked out a batch at a time, however many are asked for. They take far less
/// room than the values that they are about.
class BatchedAnswers final : public LazyArray {
 public:
  explicit BatchedAnswers(LazyArrayPtr answers)
      : LazyArray(answers->encoding(), answers->type(), answers->length()),
        answers_(std::move(answers)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    arrow::ArrayVector pieces;
    ARROW_RETURN_NOT_OK(InBatches(offset, length, [&](int64_t start, int64_t count) {
      return answers_->Flatten(start, count).Value(&pieces.emplace_back());
    }));
    return lazy::Join(pieces);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    arrow::ArrayVector pieces;
    ARROW_RETURN_NOT_OK(InBatches(0, std::ssize(rows), [&](int64_t start, int64_t count) {
      return answers_->Take(rows.subspan(start, count)).Value(&pieces.emplace_back());
    }));
    return lazy::Join(pieces);
  }

  LazyArrayPtr answers_;
};

}  // namespace

LazyArray::LazyArray(Encoding encoding, std::shared_ptr<arrow::DataType> type, int64_t length)
    : encoding_(encoding), type_(std::move(type)), length_(length) {}

LazyArray::~LazyArray() = default;

Status LazyArray::CheckRange(int64_t offset, int64_t length) const {
  if (offset >= 0 && length >= 0 && offset <= length_ && length <= length_ - offset) {
    return Status::OK();
  }
  if (length == 1) return Status::IndexError("row ", offset, " is outside an array of ", length_);
  return Status::IndexError(length, " rows from row ", offset, " are outside an array of ",
                            length_);
}

Result<LazyArray::ScalarPtr> LazyArray::At(int64_t row) const {
  ARROW_RETURN_NOT_OK(CheckRange(row, 1));
  return DoAt(row);
}

Result<LazyArray::ScalarPtr> LazyArray::DoAt(int64_t row) const {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, DoFlatten(row, 1));
  return flat->GetScalar(0);
}

Result<ArrayPtr> LazyArray::Flatten(int64_t offset, int64_t length) const {
  ARROW_RETURN_NOT_OK(CheckRange(offset, length));
  if (length == 0) return arrow::MakeArrayOfNull(type_, 0);
  if (length > lazy::kMostFlatRows) {
    return Status::CapacityError(length, " rows are too many to flatten at once");
  }
  return DoFlatten(offset, length);
}

Result<ArrayPtr> LazyArray::Take(Rows rows) const {
  if (rows.empty()) return Flatten(0, 0);
  if (AscendsStrictly(rows)) {
    ARROW_RETURN_NOT_OK(CheckRange(rows.front(), 1));
    ARROW_RETURN_NOT_OK(CheckRange(rows.back(), 1));
    const bool has_gaps = rows.back() - rows.front() >= std::ssize(rows);
    return has_gaps ? DoTake(rows) : Flatten(rows.front(), std::ssize(rows));
  }
  std::vector<int64_t> distinct(rows.begin(), rows.end());
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, Take(distinct));
  std::vector<int64_t> ranks(rows.size());
  std::ranges::transform(rows, ranks.begin(), [&](int64_t row) {
    return std::ranges::lower_bound(distinct, row) - distinct.begin();
  });
  return lazy::Gather(*values, *lazy::AsArray(ranks));
}

Result<ArrayPtr> LazyArray::DoTake(Rows rows) const {
  constexpr int64_t kLargestGap = 256;
  constexpr int64_t kLargestCluster = int64_t{1} << 18;
  arrow::ArrayVector pieces;
  std::vector<int64_t> cluster;
  for (size_t next = 0; next < rows.size(); cluster.clear()) {
    const int64_t first = rows[next];
    do {
      cluster.push_back(rows[next++] - first);
    } while (next < rows.size() && rows[next] - rows[next - 1] <= kLargestGap &&
             rows[next] - first < kLargestCluster);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, Flatten(first, cluster.back() + 1));
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), lazy::Gather(*flat, *lazy::AsArray(cluster)));
  }
  return lazy::Join(pieces);
}

Status LazyArray::Walk(const std::function<Status(const ArrayPtr& batch)>& visit) const {
  return InBatches(0, length_, [&](int64_t start, int64_t count) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr batch, DoFlatten(start, count));
    return visit(batch);
  });
}

Status LazyArray::ReadBytes(int64_t offset, std::span<Bytes> out,
                            arrow::ArrayVector& owners) const {
  ARROW_RETURN_NOT_OK(lazy::CheckTextOrBytes(*type_));
  ARROW_RETURN_NOT_OK(CheckRange(offset, std::ssize(out)));
  return out.empty() ? Status::OK() : DoReadBytes(offset, out, owners);
}

Status LazyArray::DoReadBytes(int64_t offset, std::span<Bytes> out,
                              arrow::ArrayVector& owners) const {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, Flatten(offset, std::ssize(out)));
  lazy::ViewRows(*flat, out);
  owners.push_back(std::move(flat));
  return Status::OK();
}

Status LazyArray::ReadLengths(int64_t offset, std::span<int64_t> out) const {
  ARROW_RETURN_NOT_OK(lazy::CheckTextOrBytes(*type_));
  ARROW_RETURN_NOT_OK(CheckRange(offset, std::ssize(out)));
  return out.empty() ? Status::OK() : DoReadLengths(offset, out);
}

Status LazyArray::DoReadLengths(int64_t offset, std::span<int64_t> out) const {
  std::vector<Bytes> rows;
  return InBatches(offset, std::ssize(out), [&](int64_t start, int64_t count) {
    arrow::ArrayVector owners;
    rows.resize(count);
    ARROW_RETURN_NOT_OK(DoReadBytes(start, rows, owners));
    std::ranges::transform(rows, out.begin() + (start - offset), lazy::LengthOf);
    return Status::OK();
  });
}

Result<LazyArrayPtr> LazyArray::Slice(int64_t offset, int64_t length) const {
  ARROW_RETURN_NOT_OK(CheckRange(offset, length));
  if (length == length_) return shared_from_this();
  if (length == 0) return lazy::Constant(type_, arrow::MakeNullScalar(arrow::null()), 0);
  return DoSlice(offset, length);
}

Result<LazyArrayPtr> LazyArray::DoSlice(int64_t offset, int64_t length) const {
  return lazy::Window(shared_from_this(), offset, length);
}

Result<LazyArrayPtr> LazyArray::Map(const lazy::TypePtr& type, const RowFunction& function) const {
  return length_ == 0 ? LazyArray::DoMap(type, function) : DoMap(type, function);
}

Result<LazyArrayPtr> LazyArray::DoMap(const lazy::TypePtr& type,
                                      const RowFunction& function) const {
  LazyArrayPtr results = lazy::Transformed(
      encoding_, type, shared_from_this(),
      [=](const ArrayPtr& values) { return lazy::Apply(function, type, values); });
  if (type->id() != arrow::Type::BOOL || encoding_ == Encoding::kPlain) return results;
  return std::make_shared<BatchedAnswers>(std::move(results));
}

Result<LazyArrayPtr> LazyArray::Filter(const LazyArray& mask) const {
  if (mask.length_ != length_) {
    return Status::Invalid("a mask of ", mask.length_, " rows cannot filter ", length_);
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t count, mask.CountTrue());
  if (count == length_) return shared_from_this();
  if (encoding_ == Encoding::kConstant) return Slice(0, count);
  ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> rows, mask.TrueRows());
  return FilterRows(*this, rows);
}

Result<LazyArrayPtr> LazyArray::FilterRows(const LazyArray& child, Rows rows) {
  return rows.empty() ? child.Slice(0, 0) : child.DoFilter(rows);
}

Result<LazyArrayPtr> LazyArray::DoFilter(Rows rows) const { return Take(rows).Map(lazy::Plain); }

Result<int64_t> LazyArray::CountTrue(int64_t offset, int64_t length) const {
  ARROW_RETURN_NOT_OK(CheckBooleans(*type_));
  ARROW_RETURN_NOT_OK(CheckRange(offset, length));
  return length == 0 ? 0 : DoCountTrue(offset, length);
}

Result<int64_t> LazyArray::DoCountTrue(int64_t offset, int64_t length) const {
  int64_t total = 0;
  ARROW_RETURN_NOT_OK(InBatches(offset, length, [&](int64_t start, int64_t count) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr batch, DoFlatten(start, count));
    total += static_cast<const arrow::BooleanArray&>(*batch).true_count();
    return Status::OK();
  }));
  return total;
}

Result<std::vector<int64_t>> LazyArray::TrueRows(int64_t offset, int64_t length) const {
  ARROW_RETURN_NOT_OK(CheckBooleans(*type_));
  ARROW_RETURN_NOT_OK(CheckRange(offset, length));
  return length == 0 ? std::vector<int64_t>() : DoTrueRows(offset, length);
}

Result<std::vector<int64_t>> LazyArray::DoTrueRows(int64_t offset, int64_t length) const {
  std::vector<int64_t> rows;
  ARROW_RETURN_NOT_OK(InBatches(offset, length, [&](int64_t start, int64_t count) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr batch, DoFlatten(start, count));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bits, lazy::TrueBitsOf(*batch));
    AppendSetBits(bits->data(), count, start, rows);
    return Status::OK();
  }));
  return rows;
}

}  // namespace varlake
