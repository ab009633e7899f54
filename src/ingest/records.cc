#include "varlake/ingest/records.h"

#include "varlake/ingest/extent.h"
#include "varlake/variant/json_string.h"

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

bool EnterField(std::string_view& text, std::string_view name) {
  if (!Take(text, '{')) return false;
  ByteBuffer key;
  do {
    const std::string_view quoted = TakeValue(text);
    if (quoted.size() < 2 || !Take(text, ':')) return false;
    key.Clear();
    UnescapeJsonString(quoted.substr(1, quoted.size() - 2), key);
    if (key.view() == name) return true;
  } while (!TakeValue(text).empty() && Take(text, ','));
  return false;
}

bool EnterElement(std::string_view& text, uint32_t index) {
  if (!Take(text, '[')) return false;
  for (; index != 0; --index) {
    if (TakeValue(text).empty() || !Take(text, ',')) return false;
  }
  return true;
}

}  // namespace

std::optional<size_t> FindRecords(std::string_view wrapper, const VariantPath& path) {
  std::string_view text = wrapper;
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    const bool entered =
        name != nullptr ? EnterField(text, *name) : EnterElement(text, std::get<uint32_t>(step));
    if (!entered || text.empty()) return std::nullopt;
  }
  return wrapper.size() - text.size();
}

}  // namespace varlake
