#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "varlake/util/error.h"

namespace varlake::hudi {

/// Keys and values in UTF-8.
using Properties = std::map<std::string, std::string, std::less<>>;

/// Reads the text of java.util.Properties. As in Java, a byte above 127 is ISO 8859-1.
Result<Properties> ParseProperties(std::string_view text);

/// One `key=value` line for each entry, in ASCII. Fails on text that is not UTF-8.
Result<std::string> FormatProperties(const Properties& properties);

}  // namespace varlake::hudi
