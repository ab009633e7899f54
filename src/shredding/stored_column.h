#pragma once

#include <arrow/array.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "varlake/util/binary_column.h"
#include "varlake/util/error.h"
#include "varlake/util/row_selection.h"
#include "varlake/variant/encoding.h"

// Row access to the Arrow arrays of a stored Variant column, whatever form they come in. Nothing
// here allocates or makes a virtual call per row.

namespace varlake {

/// Columns that no row could make valid, under Spark's name for that.
template <typename... Parts>
Status InvalidSchema(Parts&&... cause) {
  return Status::Invalid("[INVALID_VARIANT_SHREDDING_SCHEMA] ", std::forward<Parts>(cause)...);
}

/// Which rows of an array are not NULL. By default all.
class Validity {
 public:
  Validity() = default;

  /// Also counts as NULL a row that points at a NULL in its dictionary.
  static Validity Of(const arrow::Array& array);

  bool operator[](int64_t row) const {
    return bits_ == nullptr || arrow::bit_util::GetBit(bits_, offset_ + row);
  }

  /// The bitmap, or null if no row is NULL.
  const uint8_t* bits() const { return bits_; }
  const std::shared_ptr<arrow::Buffer>& buffer() const { return buffer_; }
  int64_t offset() const { return offset_; }

 private:
  const uint8_t* bits_ = nullptr;
  int64_t offset_ = 0;
  std::shared_ptr<arrow::Buffer> buffer_;
};

/// The validity bitmap of the selected rows, from bit 0. Null if the array has no NULL.
Result<std::shared_ptr<arrow::Buffer>> SelectedValidity(const arrow::Array& array,
                                                        const RowSelection& rows);

/// The array beneath an extension array, or else the array itself.
std::shared_ptr<arrow::Array> StorageOf(std::shared_ptr<arrow::Array> array);

/// Where each row's elements lie, for List, LargeList, ListView, LargeListView and Map.
class ListColumn {
 public:
  struct Range {
    int64_t begin;
    int64_t size;
  };

  static bool Supports(const arrow::DataType& type);

  ListColumn() = default;
  /// The array must be supported, and outlive this.
  explicit ListColumn(const arrow::Array& lists);

  Range operator[](int64_t row) const {
    const int64_t begin = At(offsets_, row);
    return {begin, sizes_ != nullptr ? At(sizes_, row) : At(offsets_, row + 1) - begin};
  }

  const std::shared_ptr<arrow::Array>& elements() const { return elements_; }

 private:
  int64_t At(const void* numbers, int64_t i) const {
    return is_large_ ? static_cast<const int64_t*>(numbers)[i]
                     : static_cast<const int32_t*>(numbers)[i];
  }

  const void* offsets_ = nullptr;
  const void* sizes_ = nullptr;
  bool is_large_ = false;
  std::shared_ptr<arrow::Array> elements_;
};

/// A `metadata` or `value` column, which may be absent.
class OptionalBytes {
 public:
  static Result<OptionalBytes> Find(const arrow::StructArray& group, const char* name);

  /// False if the column is absent or NULL throughout.
  bool any() const { return bytes_.has_value(); }
  bool Has(int64_t row) const { return any() && validity_[row]; }
  std::string_view operator[](int64_t row) const { return (*bytes_)[row]; }

  /// Null if the column is absent.
  const std::shared_ptr<arrow::Array>& array() const { return array_; }
  const Validity& validity() const { return validity_; }

 private:
  Validity validity_;
  std::optional<BinaryColumn> bytes_;
  std::shared_ptr<arrow::Array> array_;
};

/// One group of `value` and `typed_value`: a column's root, an object's field or a list's element.
/// It looks no deeper than its own two children.
struct StoredGroup {
  static Result<StoredGroup> Make(const std::shared_ptr<arrow::Array>& group);

  bool HasTyped(int64_t row) const { return any_typed && typed_validity[row]; }
  bool IsMissing(int64_t row) const { return !HasTyped(row) && !residual.Has(row); }

  Validity validity;
  Validity typed_validity;
  /// False if `typed_value` is absent or NULL throughout.
  bool any_typed = false;
  /// What `typed_value` holds: kTrue for either boolean, and kNull if there is no such column.
  VariantType type = VariantType::kNull;
  OptionalBytes residual;
  /// Never an extension array, and a dictionary only of bytes or text.
  std::shared_ptr<arrow::Array> typed;
};

/// The top of a stored column.
struct StoredColumn {
  static Result<StoredColumn> Make(const std::shared_ptr<arrow::Array>& stored);

  /// The metadata of a row that is not NULL. Empty of keys if the column was pruned away.
  Result<std::string_view> Metadata(int64_t row) const {
    if (metadata.Has(row)) return metadata[row];
    if (metadata.array() == nullptr) return kEmptyMetadata;
    return MalformedVariant("the metadata is NULL");
  }

  std::shared_ptr<arrow::Array> array;
  StoredGroup root;
  OptionalBytes metadata;
};

}  // namespace varlake
