#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake {

/// Spells record keys as Hudi does: `value`, or `a:1,b:x` where the key names its fields.
///
/// Hudi escapes nothing, so two keys can have one text: where a value holds `,b:` before the field
/// `b`, or is one of Hudi's words for an empty or null part. Only such a key is spelled otherwise,
/// with a backslash in front of it and of each backslash and comma in its values.
class RecordKeyFormat {
 public:
  RecordKeyFormat(const std::vector<std::string>& fields, bool names_fields);

  /// False if the key had to be escaped.
  bool Append(const std::vector<std::string_view>& values, ByteBuffer& out) const;

 private:
  /// What stands before each value: `a:`, `,b:`. Empty if the key does not name its fields.
  std::vector<std::string> labels_;
};

}  // namespace varlake
