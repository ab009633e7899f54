#include "varlake/util/storage_options.h"

#include <string_view>
#include <utility>

namespace varlake {
namespace {

StorageOptions& OptionsOfThread() {
  thread_local StorageOptions options;
  return options;
}

}  // namespace

StorageScope::StorageScope(StorageOptions options)
    : outer_(std::exchange(OptionsOfThread(), std::move(options))) {}

StorageScope::~StorageScope() { OptionsOfThread() = std::move(outer_); }

const StorageOptions& CurrentStorageOptions() { return OptionsOfThread(); }

StorageOptions TakeStorageOptions(std::vector<std::pair<std::string, std::string>>& named) {
  constexpr std::string_view kPrefix = "storage_options.";
  StorageOptions options;
  for (const auto& [name, value] : named) {
    if (name.starts_with(kPrefix)) options[name.substr(kPrefix.size())] = value;
  }
  std::erase_if(named, [&](const auto& option) { return option.first.starts_with(kPrefix); });
  return options;
}

}  // namespace varlake
