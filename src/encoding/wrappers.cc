#include "varlake/encoding/wrappers.h"

#include <arrow/array/util.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "varlake/encoding/gather.h"
#include "varlake/encoding/rearranging.h"

namespace varlake::lazy {
namespace {

class PlainArray final : public LazyArray {
 public:
  explicit PlainArray(ArrayPtr array)
      : LazyArray(Encoding::kPlain, array->type(), array->length()), array_(std::move(array)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return length == array_->length() ? array_ : array_->Slice(offset, length);
  }
  Result<ArrayPtr> DoTake(Rows rows) const override { return Gather(*array_, *AsArray(rows)); }

  ArrayPtr array_;
};

class WindowArray final : public Rearranging<WindowArray> {
 public:
  WindowArray(LazyArrayPtr base, int64_t offset, int64_t length)
      : Rearranging(base->encoding(), base->type(), length),
        base_(std::move(base)),
        start_(offset) {}

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    return ReadFrom(*base_, start_ + offset, out, owners);
  }

 private:
  std::vector<int64_t> InBase(Rows rows) const {
    std::vector<int64_t> moved(rows.begin(), rows.end());
    for (int64_t& row : moved) row += start_;
    return moved;
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return base_->Flatten(start_ + offset, length);
  }
  Result<ArrayPtr> DoTake(Rows rows) const override { return base_->Take(InBase(rows)); }
  Made DoFilter(Rows rows) const override { return FilterRows(*base_, InBase(rows)); }
  Result<ScalarPtr> DoAt(int64_t row) const override { return base_->At(start_ + row); }
  Made DoSlice(int64_t offset, int64_t length) const override {
    return base_->Slice(start_ + offset, length);
  }
  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr mapped, base_->Map(type, function));
    return mapped->Slice(start_, length());
  }
  Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const override {
    return base_->CountTrue(start_ + offset, length);
  }
  Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(auto rows, base_->TrueRows(start_ + offset, length));
    for (int64_t& row : rows) row -= start_;
    return rows;
  }

  LazyArrayPtr base_;
  int64_t start_;
};

class TransformedArray final : public LazyArray {
 public:
  TransformedArray(Encoding encoding, const TypePtr& type, LazyArrayPtr source, Kernel kernel)
      : LazyArray(encoding, type, source->length()),
        source_(std::move(source)),
        kernel_(std::move(kernel)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr rows, source_->Flatten(offset, length));
    return kernel_(std::move(rows));
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, source_->Take(rows));
    return kernel_(std::move(taken));
  }

  LazyArrayPtr source_;
  Kernel kernel_;
};

class CachedArray final : public LazyArray {
 public:
  explicit CachedArray(LazyArrayPtr source)
      : LazyArray(source->encoding(), source->type(), source->length()),
        source_(std::move(source)),
        is_flat_(dynamic_cast<const PlainArray*>(source_.get()) != nullptr) {}

  ArrayPtr Whole(int64_t wanted) const {
    // Asking the source for anything costs about as much as decoding this many rows in bulk, and a
    // single row, which may have to be sorted among others, as much as this many.
    constexpr int64_t kCallCost = 1024;
    constexpr int64_t kRowCost = 32;
    const std::scoped_lock lock(mutex_);
    if (tried_) return whole_;
    spent_ += kCallCost + kRowCost * wanted;
    if (spent_ < length() && !is_flat_) return nullptr;
    tried_ = true;
    // The error comes again from the source, for the rows that have it.
    whole_ = source_->Flatten().ValueOr(nullptr);
    return whole_;
  }

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    if (const ArrayPtr whole = Whole(length)) return whole->Slice(offset, length);
    return source_->Flatten(offset, length);
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    if (const ArrayPtr whole = Whole(std::ssize(rows))) return Gather(*whole, *AsArray(rows));
    return source_->Take(rows);
  }
  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    return source_->ReadLengths(offset, out);
  }

  LazyArrayPtr source_;
  bool is_flat_;
  mutable std::mutex mutex_;
  mutable int64_t spent_ = 0;
  mutable bool tried_ = false;
  mutable ArrayPtr whole_;
};

}  // namespace

LazyArrayPtr Plain(ArrayPtr array) { return std::make_shared<PlainArray>(std::move(array)); }

Made FromArrow(const ArrayPtr& array) {
  if (array == nullptr) return Status::Invalid("the array is missing");
  if (array->type_id() == arrow::Type::NA) {
    return Constant(array->type(), arrow::MakeNullScalar(array->type()), array->length());
  }
  if (array->type_id() == arrow::Type::RUN_END_ENCODED) {
    const auto& runs = static_cast<const arrow::RunEndEncodedArray&>(*array);
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, FromArrow(runs.values()));
    ARROW_ASSIGN_OR_RAISE(values, values->Slice(0, runs.run_ends()->length()));
    return RunEnd(Plain(runs.run_ends()), std::move(values), runs.offset(), runs.length());
  }
  if (array->type_id() != arrow::Type::DICTIONARY) return Plain(array);
  const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, FromArrow(encoded.dictionary()));
  return Dictionary(Plain(encoded.indices()), std::move(values));
}

LazyArrayPtr Window(LazyArrayPtr base, int64_t offset, int64_t length) {
  return std::make_shared<WindowArray>(std::move(base), offset, length);
}

LazyArrayPtr Transformed(Encoding encoding, const TypePtr& type, LazyArrayPtr source,
                         Kernel kernel) {
  return std::make_shared<TransformedArray>(encoding, type, std::move(source), std::move(kernel));
}

Result<ArrayPtr> Apply(const LazyArray::RowFunction& function, const TypePtr& type,
                       const ArrayPtr& values) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr results, function(values));
  if (results != nullptr && results->length() == values->length() &&
      results->type()->Equals(type)) {
    return results;
  }
  return Status::Invalid("a row function must give one ", *type, " for each value");
}

Result<ArrayPtr> ApplyToNull(const LazyArray::RowFunction& function, const TypePtr& type,
                             const TypePtr& from) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr null, arrow::MakeArrayOfNull(from, 1));
  return Apply(function, type, null);
}

LazyArrayPtr Cached(LazyArrayPtr values) {
  if (values == nullptr || dynamic_cast<const CachedArray*>(values.get()) != nullptr) return values;
  return std::make_shared<CachedArray>(std::move(values));
}

ArrayPtr WholeOf(const LazyArray& cached, int64_t wanted) {
  return static_cast<const CachedArray&>(cached).Whole(wanted);
}

}  // namespace varlake::lazy
