#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Finds where JSON values end, by quotes and brackets alone. Whether they are valid is for the
// parser to say, on other threads.

namespace varlake {

/// What is known of the text that follows the text at hand.
enum class TextEnd : uint8_t {
  kMore,    ///< More is to come.
  kForNow,  ///< A file that may grow ends here.
  kAll,
};

struct Extent {
  enum class Kind : uint8_t {
    kClosed,
    /// It cannot be JSON. It is taken to reach to the line on which another value seems to start.
    kBroken,
    kUnfinished,  ///< Only more text can tell. Never with TextEnd::kAll.
  };

  Kind kind = Kind::kUnfinished;
  size_t size = 0;
  /// False if it surely has no newline.
  bool spans_lines = false;
};

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
constexpr bool IsOpener(char c) { return c == '{' || c == '['; }
constexpr bool IsCloser(char c) { return c == '}' || c == ']'; }

/// The value that starts `text`, on a line that is indented by `indent`. A scalar reaches to the
/// next comma, colon, closing bracket or end of a line.
Extent MeasureValue(std::string_view text, size_t indent, TextEnd end);

/// What is left of containers whose brackets `open` came before `text`.
Extent MeasureRest(std::string_view text, std::string open, size_t indent, TextEnd end);

/// Whether `text` starts with a field's name and its colon. Nothing if it ends too soon to tell.
std::optional<bool> StartsField(std::string_view text);

}  // namespace varlake
