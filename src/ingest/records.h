#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/ingest/value_tools.h"
#include "varlake/variant/path.h"

namespace varlake {

struct FoundRecords {
  /// Where the value starts. Nothing if it is missing.
  std::optional<size_t> begin;
  /// Fields on the path that a later one with the same key overwrites.
  int overwritten = 0;
};

/// Finds the value at a path in the JSON text of a wrapper, or in as much of it as is given.
FoundRecords FindRecords(std::string_view wrapper, const VariantPath& path);

/// Checks that what stands around a wrapper's records is JSON too. Not thread-safe.
class WrapperCheck {
 public:
  explicit WrapperCheck(const VariantPath& path);

  /// `text` is the wrapper up to its records.
  Status Before(std::string_view text);
  /// `text` is all that follows them. It must not overwrite them.
  Status After(std::string_view text);

  /// The brackets that are open at the records.
  const std::string& brackets() const { return brackets_; }

 private:
  InputJsonParser parser_{KeyOrder::kUtf8};
  std::string brackets_;
  /// The two halves of the least wrapper, which stand in for the half that is not checked.
  std::string opening_;
  std::string closing_;
  /// To the records in `opening_`.
  VariantPath path_;
};

}  // namespace varlake
