#include "varlake/hudi/links.h"

#include "varlake/hudi/text.h"

namespace varlake::hudi {

Result<bool> IsBehindLink(Storage& storage, std::string top, std::string_view relative) {
  if (storage.is_remote() || relative.empty()) return false;
  for (const std::string_view step : Split(relative, '/')) {
    top = JoinPath(top, step);
    ARROW_ASSIGN_OR_RAISE(const auto entry, storage.Stat(top));
    if (entry && entry->is_link) return true;
  }
  return false;
}

}  // namespace varlake::hudi
