#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/shredding/stored_column.h"

namespace varlake {

/// A set of the rows of a batch, for working on 64 at a time.
class RowMask {
 public:
  /// No row.
  explicit RowMask(int64_t length) : length_(length), words_((length + 63) / 64) {}

  /// The rows that are not NULL.
  RowMask(int64_t length, const Validity& validity);

  /// Keeps the rows that are not NULL in `validity`.
  void Keep(const Validity& validity);

  /// Adds those of `among` that are not NULL in `validity`.
  void AddValid(const RowMask& among, const Validity& validity);

  /// Adds those of `among` that are NULL in `validity`.
  void AddNull(const RowMask& among, const Validity& validity);

  void Remove(const RowMask& other);

  /// Where in the selection the rows of this set stand.
  std::vector<int32_t> PositionsIn(const RowSelection& rows) const;

  /// `array` with all other rows NULL, in place of its own NULLs. Shares its values.
  Result<std::shared_ptr<arrow::Array>> AsValidityOf(const arrow::Array& array) const;

 private:
  const uint8_t* bits() const { return reinterpret_cast<const uint8_t*>(words_.data()); }

  int64_t length_;
  /// Bits beyond length_ are zero.
  std::vector<uint64_t> words_;
};

}  // namespace varlake
