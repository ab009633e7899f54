#pragma once

#include <string>
#include <string_view>

namespace varlake::cli {

/// Text that is safe to show on a terminal, and the columns that it fills there.
struct DisplayText {
  std::string text;
  int width = 0;
};

/// Escapes control characters and bytes that are not UTF-8. What would be wider than `most`, which
/// is at least 1, is cut short and ends in an ellipsis. Applying it again only shortens.
DisplayText ForDisplay(std::string_view text, int most);

/// The same lines, with other control characters as `\u001B`, which leaves JSON as it was.
std::string WithoutControls(std::string_view lines);

}  // namespace varlake::cli
