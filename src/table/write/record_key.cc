#include "varlake/table/write/record_key.h"

namespace varlake {
namespace {

constexpr std::string_view kEmptyPart = "__empty__";
constexpr std::string_view kNullPart = "__null__";

}  // namespace

RecordKeyFormat::RecordKeyFormat(const std::vector<std::string>& fields, bool names_fields) {
  if (!names_fields) return;
  for (const std::string& field : fields)
    labels_.push_back((labels_.empty() ? "" : ",") + field + ":");
}

bool RecordKeyFormat::Append(const std::vector<std::string_view>& values, ByteBuffer& out) const {
  if (labels_.empty()) {
    out.Append(values[0]);
    return true;
  }
  bool is_plain = true;
  for (size_t i = 0; i < values.size(); ++i) {
    is_plain &=
        values[i] != kEmptyPart && values[i] != kNullPart &&
        (i + 1 == values.size() || values[i].find(labels_[i + 1]) == std::string_view::npos);
  }
  if (!is_plain) out.AppendByte('\\');
  for (size_t i = 0; i < values.size(); ++i) {
    out.Append(labels_[i]);
    if (is_plain) {
      out.Append(values[i].empty() ? kEmptyPart : values[i]);
      continue;
    }
    for (const char c : values[i]) {
      if (c == '\\' || c == ',') out.AppendByte('\\');
      out.AppendByte(c);
    }
  }
  return is_plain;
}

}  // namespace varlake
