#include "varlake/ingest/records.h"

#include <algorithm>
#include <utility>

#include "varlake/ingest/extent.h"
#include "varlake/variant/json_string.h"
#include "varlake/variant/json_writer.h"

namespace varlake {
namespace {

/// Each function consumes the front of `text`, and the space that follows.
void Skip(std::string_view& text, size_t size) {
  text.remove_prefix(size);
  while (!text.empty() && IsJsonSpace(text[0])) text.remove_prefix(1);
}

bool Take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  Skip(text, 1);
  return true;
}

/// Empty if there is no whole value.
std::string_view TakeValue(std::string_view& text) {
  if (text.empty() || IsCloser(text[0])) return {};
  const Extent extent = MeasureValue(text, 0, TextEnd::kMore);
  if (extent.kind != Extent::Kind::kClosed) return {};
  const std::string_view value = text.substr(0, extent.size);
  Skip(text, extent.size);
  return value;
}

/// The last of that name.
bool EnterField(std::string_view& text, std::string_view name, int& overwritten) {
  if (!Take(text, '{')) return false;
  std::optional<std::string_view> found;
  ByteBuffer key;
  do {
    const std::string_view quoted = TakeValue(text);
    if (quoted.size() < 2 || !Take(text, ':')) break;
    key.Clear();
    UnescapeJsonString(quoted.substr(1, quoted.size() - 2), key);
    if (key.view() == name) overwritten += int{std::exchange(found, text).has_value()};
  } while (!TakeValue(text).empty() && Take(text, ','));
  text = found.value_or(text);
  return found.has_value();
}

bool EnterElement(std::string_view& text, uint32_t index) {
  if (!Take(text, '[')) return false;
  for (; index != 0; --index) {
    if (TakeValue(text).empty() || !Take(text, ',')) return false;
  }
  return true;
}

}  // namespace

FoundRecords FindRecords(std::string_view wrapper, const VariantPath& path) {
  FoundRecords found;
  std::string_view text = wrapper;
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    const bool entered = name != nullptr ? EnterField(text, *name, found.overwritten)
                                         : EnterElement(text, std::get<uint32_t>(step));
    if (!entered || text.empty()) return found;
  }
  found.begin = wrapper.size() - text.size();
  return found;
}

WrapperCheck::WrapperCheck(const VariantPath& path) {
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    brackets_ += name != nullptr ? '{' : '[';
    opening_ += brackets_.back();
    closing_.insert(0, name != nullptr ? "}" : "]");
    path_.push_back(name != nullptr ? step : PathStep(uint32_t{0}));
    if (name == nullptr) continue;
    ByteBuffer key;
    WriteJsonString(key, *name);
    opening_.append(key.view()).append(":");
  }
}

Status WrapperCheck::Before(std::string_view text) {
  return WithContext(parser_.Parse(std::string(text) + "[]" + closing_).status(),
                     "the wrapper, before its records");
}

Status WrapperCheck::After(std::string_view text) {
  const std::string wrapper = opening_ + "[]" + std::string(text);
  if (const Status status = parser_.Parse(wrapper).status(); !status.ok()) {
    // The parser's own count of bytes includes the stand-in.
    const std::string& message = status.message();
    return Status::Invalid("the wrapper, after its records: invalid JSON: ",
                           message.substr(std::min(message.find(": "), message.size() - 2) + 2));
  }
  if (FindRecords(wrapper, path_).overwritten == 0) return Status::OK();
  return Status::Invalid("the wrapper has a duplicate key on the path to its records, and is too ",
                         "long for the first ones to be held back");
}

}  // namespace varlake
