#pragma once

#include <arrow/array.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// Row access, without a virtual call, to bytes or text in any Arrow form: plain, large, view,
/// fixed-size, or a dictionary of those. Keeps the array alive.
class BinaryColumn {
 public:
  static bool Supports(const arrow::DataType& type);
  static Result<BinaryColumn> Make(std::shared_ptr<arrow::Array> array);

  bool IsNull(int64_t row) const {
    if (IsNullIn(*array_->data(), row)) return true;
    return dictionary_ != nullptr && IsNullIn(*values_->data(), dictionary_->GetValueIndex(row));
  }

  /// The row must not be null.
  std::string_view operator[](int64_t row) const {
    if (dictionary_ != nullptr) {
      row = int32_indices_ != nullptr ? int32_indices_[row] : dictionary_->GetValueIndex(row);
    }
    switch (form_) {
      case Form::kPlain:
        return static_cast<const arrow::BinaryArray*>(values_)->GetView(row);
      case Form::kLarge:
        return static_cast<const arrow::LargeBinaryArray*>(values_)->GetView(row);
      case Form::kView:
        return static_cast<const arrow::BinaryViewArray*>(values_)->GetView(row);
      default:
        return static_cast<const arrow::FixedSizeBinaryArray*>(values_)->GetView(row);
    }
  }

 private:
  enum class Form : uint8_t { kPlain, kLarge, kView, kFixed };

  static bool IsNullIn(const arrow::ArrayData& data, int64_t row) {
    const arrow::Buffer* validity = data.buffers[0].get();
    return validity != nullptr && !arrow::bit_util::GetBit(validity->data(), data.offset + row);
  }

  std::shared_ptr<arrow::Array> array_;
  const arrow::Array* values_ = nullptr;
  const arrow::DictionaryArray* dictionary_ = nullptr;
  const int32_t* int32_indices_ = nullptr;
  Form form_ = Form::kPlain;
};

/// Builds a binary or string array without nulls, with no status to check per row.
class BinaryColumnBuilder {
 public:
  BinaryColumnBuilder() { offsets_.AppendValue<int32_t>(0); }

  void Append(std::string_view value) {
    bytes_.Append(value);
    EndRow();
  }

  /// For writing a row in place; EndRow() then closes it.
  ByteBuffer& bytes() { return bytes_; }
  void EndRow() { offsets_.AppendValue(static_cast<int32_t>(bytes_.size())); }

  int64_t length() const { return static_cast<int64_t>(offsets_.size() / sizeof(int32_t)) - 1; }

  /// Fails if the rows exceed 2 GiB. Leaves the builder empty.
  Result<std::shared_ptr<arrow::Array>> Finish(std::shared_ptr<arrow::DataType> type,
                                               std::shared_ptr<arrow::Buffer> validity = nullptr);

 private:
  ByteBuffer offsets_;
  ByteBuffer bytes_;
};

}  // namespace varlake
