#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"
#include "varlake/variant_options.h"

namespace varlake {

/// Where a Variant could not hold exactly what the JSON said.
struct JsonChanges {
  int64_t rounded_numbers = 0;  ///< More than 38 digits, or beyond a double's range or precision.
  int64_t dropped_fields = 0;   ///< Overwritten by a later field of the same name.
  int64_t lone_surrogates = 0;  ///< Strings in which one became U+FFFD.
};

/// Turns JSON documents into Variants, token by token. Reuse it; it is not thread-safe.
///
/// An integer takes the narrowest integer type, any other number of up to 38 digits without an
/// exponent a decimal, and the rest a double.
class JsonParser {
 public:
  /// Readable bytes that ParsePadded() needs after its text. Their content does not matter.
  static constexpr size_t kPadding = 64;

  explicit JsonParser(ParseJsonOptions options = {});
  ~JsonParser();

  /// Parses one whole document. The result is valid until the next call.
  Result<Variant> Parse(std::string_view json);

  /// Parse() without its copy of the text.
  Result<Variant> ParsePadded(std::string_view json);

  /// Goes beyond Spark's parse_json from now on. `NaN`, `Infinity` and `-Infinity`, as Python
  /// writes them, are doubles, and a number whose digits a double would change is a decimal if it
  /// fits.
  void ReadAsInput();

  /// Where in its text the last error lay, or 0 if that is not known.
  size_t error_offset() const;

  /// Totals since construction.
  JsonChanges changes() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// An error of JsonParser under the class that Spark's parse_json gives it.
inline Status AsParseJsonError(const Status& status) {
  if (status.ok()) return status;
  return status.WithMessage("[MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION] ", status.message());
}

}  // namespace varlake
