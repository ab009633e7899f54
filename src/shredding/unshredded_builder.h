#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "varlake/util/binary_column.h"

namespace varlake {

/// An array of UnshreddedType() from its two binary children, which have no NULLs.
std::shared_ptr<arrow::StructArray> MakeUnshredded(std::shared_ptr<arrow::Array> metadata,
                                                   std::shared_ptr<arrow::Array> values,
                                                   std::shared_ptr<arrow::Buffer> validity);

/// Builds an array of UnshreddedType() whose length is known.
class UnshreddedBuilder {
 public:
  explicit UnshreddedBuilder(int64_t length) : length_(length) {}

  /// A NULL row is appended as no bytes.
  void Append(std::string_view metadata, std::string_view value) {
    metadata_.Append(metadata);
    values_.Append(value);
    if (values_.length() == kSampleRows) [[unlikely]] {
      ReserveTheRest();
    }
  }

  Result<std::shared_ptr<arrow::StructArray>> Finish(std::shared_ptr<arrow::Buffer> validity);

 private:
  static constexpr int64_t kSampleRows = 256;

  /// Guesses the size from the first rows. Growing by doubling would copy every byte once more.
  void ReserveTheRest();

  int64_t length_;
  BinaryColumnBuilder metadata_;
  BinaryColumnBuilder values_;
};

}  // namespace varlake
