#include <arrow/scalar.h>

#include <utility>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::lazy {
namespace {

/// Two ways to the same rows.
class FirstThatWorks final : public LazyArray {
 public:
  FirstThatWorks(LazyArrayPtr quick, LazyArrayPtr sure)
      : LazyArray(quick->encoding(), quick->type(), quick->length()),
        quick_(std::move(quick)),
        sure_(std::move(sure)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    Result<ArrayPtr> rows = quick_->Flatten(offset, length);
    return rows.ok() ? std::move(rows) : sure_->Flatten(offset, length);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    Result<ArrayPtr> taken = quick_->Take(rows);
    return taken.ok() ? std::move(taken) : sure_->Take(rows);
  }

  LazyArrayPtr quick_;
  LazyArrayPtr sure_;
};

class MaskedArray final : public Rearranging<MaskedArray> {
 public:
  MaskedArray(LazyArrayPtr values, LazyArrayPtr validity)
      : Rearranging(EncodingAround(*values), values->type(), values->length()),
        values_(std::move(values)),
        validity_(std::move(validity)) {}

  Unmasked parts() const { return {values_, validity_}; }

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    ARROW_RETURN_NOT_OK(ReadFrom(*values_, offset, out, owners));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, ValidityBits(validity_, offset, std::ssize(out)));
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      if (!IsSet(valid, i)) out[i] = ItemOf<Item>(std::nullopt);
    }
    return Status::OK();
  }

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr rows, values_->Flatten(offset, length));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, ValidityBits(validity_, offset, length));
    return WithValidity(std::move(rows), valid);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr taken, values_->Take(rows));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr valid, ValidityBits(validity_, rows));
    return WithValidity(std::move(taken), valid);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, FilterRows(*values_, rows));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, FilterRows(*validity_, rows));
    return Masked(std::move(values), std::move(validity));
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    const Result<ArrayPtr> of_null = ApplyToNull(function, type, this->type());
    if (!of_null.ok() || (*of_null)->IsValid(0)) return LazyArray::DoMap(type, function);
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr mapped, values_->Map(type, function));
    ARROW_ASSIGN_OR_RAISE(mapped, Masked(std::move(mapped), validity_));
    if (function.target<CompareWith>() != nullptr || function.target<IntegerRange>() != nullptr) {
      return mapped;
    }
    // Another function may fail on what lies under a NULL.
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr row_by_row, LazyArray::DoMap(type, function));
    return std::make_shared<FirstThatWorks>(std::move(mapped), std::move(row_by_row));
  }

  LazyArrayPtr values_;
  LazyArrayPtr validity_;
};

}  // namespace

Made Masked(LazyArrayPtr values, LazyArrayPtr validity) {
  ARROW_RETURN_NOT_OK(CheckPresent(values, "values"));
  ARROW_RETURN_NOT_OK(CheckValidity(validity, values->length()));
  if (validity == nullptr || values->type()->id() == arrow::Type::NA) return values;
  if (!arrow::internal::may_have_validity_bitmap(values->type()->id())) {
    return Status::TypeError("values of ", *values->type(), " cannot be masked");
  }
  if (validity->encoding() == Encoding::kConstant) {
    ARROW_ASSIGN_OR_RAISE(const int64_t valid, validity->CountTrue());
    if (valid == values->length()) return values;
    if (valid == 0) {
      return Constant(values->type(), arrow::MakeNullScalar(arrow::null()), values->length());
    }
  }
  return std::make_shared<MaskedArray>(std::move(values), std::move(validity));
}

Unmasked Unmask(const LazyArrayPtr& array) {
  const auto* masked = dynamic_cast<const MaskedArray*>(array.get());
  return masked != nullptr ? masked->parts() : Unmasked{array, nullptr};
}

Result<BufferPtr> ValidityBits(const LazyArrayPtr& validity, int64_t offset, int64_t length) {
  if (validity == nullptr) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr flags, validity->Flatten(offset, length));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bits, TrueBitsOf(*flags));
  // A slice would keep all that was read with it in memory for as long as the decoded rows.
  return bits->parent() == nullptr ? bits
                                   : bits->CopySlice(0, arrow::bit_util::BytesForBits(length));
}

Result<BufferPtr> ValidityBits(const LazyArrayPtr& validity, Rows rows) {
  if (validity == nullptr) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr flags, validity->Take(rows));
  return TrueBitsOf(*flags);
}

}  // namespace varlake::lazy
