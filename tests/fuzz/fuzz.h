#pragma once

#include <string>
#include <string_view>

#include "varlake/util/error.h"

// A target takes any bytes. It may give an error, but must not crash, hang, throw, take more than a
// gigabyte at once or fail a Require().

namespace varlake::fuzz {

Status FuzzVariant(std::string_view bytes);
Status FuzzJson(std::string_view bytes);
Status FuzzExpression(std::string_view bytes);
Status FuzzAvro(std::string_view bytes);
Status FuzzLog(std::string_view bytes);
Status FuzzTimeline(std::string_view bytes);
Status FuzzVortex(std::string_view bytes);
Status FuzzParquet(std::string_view bytes);

/// Aborts unless the condition holds.
void Require(bool condition, std::string_view what);
inline void Require(const Status& status) { Require(status.ok(), status.message()); }

/// A folder that lasts as long as the process.
const std::string& ScratchFolder();

/// The path of the one file in it that holds the current input. It stays the same file.
std::string AsFile(std::string_view bytes);

/// Removes the text before the first `separator`, or all of it, and gives that.
std::string_view TakePart(std::string_view& bytes, char separator);

}  // namespace varlake::fuzz
