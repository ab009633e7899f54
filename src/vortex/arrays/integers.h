#pragma once

#include <arrow/array.h>
#include <arrow/type_traits.h>

#include <cstdint>
#include <memory>

#include "varlake/lazy_encodings.h"
#include "varlake/util/error.h"

namespace varlake::vortex {

/// Calls `visit` with a pointer to the values of an array of integers.
template <typename Visit>
auto VisitIntegers(const arrow::Array& integers, Visit visit) {
  const arrow::ArrayData& data = *integers.data();
  switch (integers.type_id()) {
    case arrow::Type::UINT8:
      return visit(data.GetValues<uint8_t>(1));
    case arrow::Type::UINT16:
      return visit(data.GetValues<uint16_t>(1));
    case arrow::Type::UINT32:
      return visit(data.GetValues<uint32_t>(1));
    case arrow::Type::UINT64:
      return visit(data.GetValues<uint64_t>(1));
    case arrow::Type::INT8:
      return visit(data.GetValues<int8_t>(1));
    case arrow::Type::INT16:
      return visit(data.GetValues<int16_t>(1));
    case arrow::Type::INT32:
      return visit(data.GetValues<int32_t>(1));
    default:
      return visit(data.GetValues<int64_t>(1));
  }
}

}  // namespace varlake::vortex
