#pragma once

#include <string>

#include "varlake/variant/value.h"

namespace varlake {

/// Replaces `text` by a change event's place in its database's log, spelled so that the texts of
/// one connector sort as the changes happened. A part that the event lacks counts as 0.
void FormatSourcePosition(const Variant& envelope, std::string& text);

}  // namespace varlake
