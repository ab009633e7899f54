#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/ranges.h"
#include "varlake/encoding/text.h"
#include "varlake/encoding/wrappers.h"
#include "varlake/util/take_bytes.h"

namespace varlake::lazy {
namespace {

class VarBinaryArray final : public LazyArray {
 public:
  VarBinaryArray(const TypePtr& type, LazyArrayPtr offsets, BufferPtr bytes, LazyArrayPtr validity)
      : LazyArray(Encoding::kPlain, type, offsets->length() - 1),
        offsets_(std::move(offsets)),
        bytes_(std::move(bytes)),
        validity_(std::move(validity)) {}

 private:
  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const Integers offsets,
                          ReadOffsets(*offsets_, offset, length, bytes_->size()));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityBits(validity_, offset, length));
    ARROW_RETURN_NOT_OK(CheckUtf8(*type(), offsets.values, bytes_, validity));
    return MakeText(type(), offsets.values, bytes_, std::move(validity));
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const auto ranges, TakeRanges(*offsets_, rows, bytes_->size()));
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityBits(validity_, rows));
    std::vector<int64_t> offsets(rows.size() + 1);
    for (size_t i = 0; i < rows.size(); ++i) {
      offsets[i + 1] = offsets[i] + (IsSet(validity, i) ? ranges[i].size : 0);
    }
    ARROW_ASSIGN_OR_RAISE(const BufferPtr taken, Allocate(offsets.back()));
    const char* from = bytes_->data_as<char>();
    char* out = taken->mutable_data_as<char>();
    const int64_t with_slack = bytes_->size() - static_cast<int64_t>(kCopySlack);
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t size = offsets[i + 1] - offsets[i];
      if (ranges[i].start + size <= with_slack) {
        CopyWithSlack(out + offsets[i], from + ranges[i].start, size);
      } else {
        std::copy_n(from + ranges[i].start, size, out + offsets[i]);
      }
    }
    ARROW_RETURN_NOT_OK(CheckUtf8(*type(), offsets, taken, validity));
    return MakeText(type(), offsets, taken, std::move(validity));
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    const int64_t length = std::ssize(out);
    ARROW_ASSIGN_OR_RAISE(const Integers offsets,
                          ReadOffsets(*offsets_, offset, length, bytes_->size()));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity, ValidityBits(validity_, offset, length));
    for (int64_t i = 0; i < length; ++i) {
      out[i] = IsSet(validity, i) ? offsets[i + 1] - offsets[i] : kNullLength;
    }
    return Status::OK();
  }

  LazyArrayPtr offsets_;
  BufferPtr bytes_;
  LazyArrayPtr validity_;
};

class ViewsArray final : public LazyArray {
 public:
  static constexpr int64_t kViewSize = arrow::BinaryViewType::kSize;

  ViewsArray(const TypePtr& type, BufferPtr views, std::vector<BufferPtr> data,
             LazyArrayPtr validity)
      : LazyArray(Encoding::kPlain, type, views->size() / kViewSize),
        views_(std::move(views)),
        data_(std::move(data)),
        validity_(std::move(validity)) {}

 private:
  static Status BadView(int64_t row) {
    return Status::Invalid("view ", row, " is outside its data, or does not match it");
  }

  /// False if the view is not one that Arrow allows.
  bool Follow(int64_t row, Bytes& out) const {
    const char* view = views_->data_as<char>() + row * kViewSize;
    const auto size = Load<uint32_t>(view);
    if (size <= arrow::BinaryViewType::kInlineSize) {
      out.emplace(view + 4, size);
      return true;
    }
    const auto buffer = Load<uint32_t>(view + 8);
    const int64_t start = Load<uint32_t>(view + 12);
    if (buffer >= data_.size() ||
        start + size > std::min<int64_t>(data_[buffer]->size(), INT32_MAX)) {
      return false;
    }
    out.emplace(data_[buffer]->data_as<char>() + start, size);
    return Load<uint32_t>(out->data()) == Load<uint32_t>(view + 4);
  }

  /// The UTF-8 is left unchecked.
  template <typename RowAt>
  Status FollowAll(RowAt row_at, const BufferPtr& validity, std::span<Bytes> out) const {
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      out[i].reset();
      if (IsSet(validity, i) && !Follow(row_at(i), out[i])) return BadView(row_at(i));
    }
    return Status::OK();
  }

  Status FollowRange(int64_t offset, std::span<Bytes> out) const {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity,
                          ValidityBits(validity_, offset, std::ssize(out)));
    return FollowAll([=](int64_t i) { return offset + i; }, validity, out);
  }

  Status DoReadBytes(int64_t offset, std::span<Bytes> out, arrow::ArrayVector&) const override {
    ARROW_RETURN_NOT_OK(FollowRange(offset, out));
    if (!IsText(*type())) return Status::OK();
    for (const Bytes& row : out) {
      if (row) ARROW_RETURN_NOT_OK(CheckUtf8(*row));
    }
    return Status::OK();
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity,
                          ValidityBits(validity_, offset, std::ssize(out)));
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      Bytes row;
      if (IsSet(validity, i) && !Follow(offset + i, row)) return BadView(offset + i);
      out[i] = row ? std::ssize(*row) : kNullLength;
    }
    return Status::OK();
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    std::vector<Bytes> rows(length);
    ARROW_RETURN_NOT_OK(FollowRange(offset, rows));
    return CopyText(type(), rows, /*check_utf8=*/true);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity, ValidityBits(validity_, rows));
    std::vector<Bytes> taken(rows.size());
    ARROW_RETURN_NOT_OK(FollowAll([=](int64_t i) { return rows[i]; }, validity, taken));
    return CopyText(type(), taken, /*check_utf8=*/true);
  }

  BufferPtr views_;
  std::vector<BufferPtr> data_;
  LazyArrayPtr validity_;
};

}  // namespace

Made VarBinary(const TypePtr& type, LazyArrayPtr offsets, BufferPtr bytes, LazyArrayPtr validity,
               int64_t length) {
  ARROW_RETURN_NOT_OK(CheckTextOrBytes(*type));
  ARROW_RETURN_NOT_OK(CheckOffsetCount(offsets, length));
  ARROW_RETURN_NOT_OK(CheckValidity(validity, length));
  return std::make_shared<VarBinaryArray>(type, std::move(offsets), OrEmpty(std::move(bytes)),
                                          std::move(validity));
}

Made Views(const TypePtr& type, BufferPtr views, std::vector<BufferPtr> data, LazyArrayPtr validity,
           int64_t length) {
  ARROW_RETURN_NOT_OK(CheckTextOrBytes(*type));
  ARROW_RETURN_NOT_OK(CheckValidity(validity, length));
  views = OrEmpty(std::move(views));
  if (Int128{length} * ViewsArray::kViewSize != views->size()) {
    return Status::Invalid(views->size(), " bytes are not the views of ", length, " rows");
  }
  for (BufferPtr& buffer : data) buffer = OrEmpty(std::move(buffer));
  return std::make_shared<ViewsArray>(type, std::move(views), std::move(data), std::move(validity));
}

}  // namespace varlake::lazy
