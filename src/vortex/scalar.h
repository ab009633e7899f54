#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/vortex/dtype.h"
#include "varlake/vortex/protobuf.h"

// The ScalarValue message, whose type is known from where it stands.

namespace varlake::vortex {

/// The fields of its oneof.
enum ScalarArm : uint8_t {
  kNullArm = 1,
  kBoolArm,
  kSignedArm,  ///< Zigzag.
  kUnsignedArm,
  kFloatArm,
  kDoubleArm,
  kStringArm,
  kBytesArm,  ///< Also a decimal, in two's complement.
  kListArm,   ///< Also a struct's fields, and a map's entries.
  kHalfFloatArm,
  kVariantArm,
};

/// A scalar of ArrowType(type). A value of another type, or one that does not fit, is an error.
Result<std::shared_ptr<arrow::Scalar>> ScalarFromProto(std::string_view bytes, const DType& type);

inline std::string NullScalar() { return ProtoWriter().PresentVarint(kNullArm, 0).Finish(); }

inline std::string BoolScalar(bool value) {
  return ProtoWriter().PresentVarint(kBoolArm, value ? 1 : 0).Finish();
}

}  // namespace varlake::vortex
