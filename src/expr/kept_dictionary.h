#pragma once

#include "varlake/expr/expression.h"

namespace varlake {

/// The same expression, except that text which it computes from one small stored dictionary comes
/// as a dictionary with 32-bit codes, whatever its field says. Entries may repeat, and none is
/// NULL.
ExpressionPtr KeepingDictionaries(ExpressionPtr expression);

}  // namespace varlake
