#include "varlake/vortex/signature.h"

namespace varlake::vortex {

bool HasSignature(std::string_view start) { return start.starts_with(kMagic); }

}  // namespace varlake::vortex
