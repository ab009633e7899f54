#include "varlake/shredding/unshredded_builder.h"

#include <algorithm>

#include "varlake/variant/arrow_type.h"

namespace varlake {

std::shared_ptr<arrow::StructArray> MakeUnshredded(std::shared_ptr<arrow::Array> metadata,
                                                   std::shared_ptr<arrow::Array> values,
                                                   std::shared_ptr<arrow::Buffer> validity) {
  const int64_t length = values->length();
  return std::make_shared<arrow::StructArray>(
      UnshreddedType(), length, arrow::ArrayVector{std::move(metadata), std::move(values)},
      std::move(validity));
}

Result<std::shared_ptr<arrow::StructArray>> UnshreddedBuilder::Finish(
    std::shared_ptr<arrow::Buffer> validity) {
  ARROW_ASSIGN_OR_RAISE(auto metadata, metadata_.Finish(arrow::binary()));
  ARROW_ASSIGN_OR_RAISE(auto values, values_.Finish(arrow::binary()));
  return MakeUnshredded(std::move(metadata), std::move(values), std::move(validity));
}

void UnshreddedBuilder::ReserveTheRest() {
  constexpr size_t kMostReserved = size_t{64} << 20;
  for (ByteBuffer* bytes : {&metadata_.bytes(), &values_.bytes()}) {
    const size_t expected = bytes->size() * (length_ - kSampleRows) / kSampleRows;
    bytes->Reserve(std::min(expected + expected / 8, kMostReserved));
  }
}

}  // namespace varlake
