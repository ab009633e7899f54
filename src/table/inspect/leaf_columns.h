#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "varlake/storage/read_meter.h"
#include "varlake/variant/path.h"

namespace varlake {

/// The leaf columns of the files that a meter has seen opened, by their dotted names.
class LeafColumns {
 public:
  explicit LeafColumns(const ReadMeter& meter) : bytes_(meter.columns()) {}

  /// The group that one step into a shredded Variant leads to. An index stands for all elements.
  std::string Step(const std::string& group, const PathStep& step) const;

  /// The group of a list's elements. Writers differ in what they call it.
  std::string Element(const std::string& list) const;

  /// What was read of a leaf, or of all beneath a group. Nothing if no file has it.
  std::optional<int64_t> BytesOf(const std::string& column) const;

 private:
  std::map<std::string, int64_t> bytes_;
};

}  // namespace varlake
