#pragma once

#include <string>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/vortex/dtype.h"

// A type has two forms in a file: a FlatBuffer for the root's, and protobuf for those in metadata.

namespace varlake::vortex {

/// `bytes` must be aligned to 8.
Result<DType> DTypeFromFlatBuffer(std::string_view bytes);
std::string DTypeToFlatBuffer(const DType& type);

Result<DType> DTypeFromProto(std::string_view bytes);
std::string DTypeToProto(const DType& type);

}  // namespace varlake::vortex
