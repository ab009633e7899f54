#include "varlake/table/upkeep_settings.h"

#include <charconv>
#include <type_traits>

namespace varlake {
namespace {

/// Beyond any use, and small enough for arithmetic on times and sizes.
constexpr int64_t kMost = 10'000'000'000;

/// Calls `visit(key, value, least)` for each option.
template <typename Options, typename Visit>
Status VisitOptions(Options& options, Visit visit) {
  ARROW_RETURN_NOT_OK(visit("compact", options.compact, 0));
  ARROW_RETURN_NOT_OK(visit("clean", options.clean, 0));
  ARROW_RETURN_NOT_OK(visit("archive", options.archive, 0));
  ARROW_RETURN_NOT_OK(visit("compact_logs", options.compact_logs, 1));
  ARROW_RETURN_NOT_OK(visit("compact_percent", options.compact_percent, 1));
  ARROW_RETURN_NOT_OK(visit("retention.seconds", options.retention.time, 0));
  ARROW_RETURN_NOT_OK(visit("retention.commits", options.retention.commits, 1));
  ARROW_RETURN_NOT_OK(visit("tombstones.seconds", options.tombstone_retention, 0));
  return visit("active_commits", options.active_commits, 1);
}

template <typename T>
int64_t AsNumber(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value;
  } else {
    return value.count();
  }
}

std::string StoredKey(std::string_view key) { return "upkeep." + std::string(key); }

}  // namespace

Status CheckUpkeepOptions(const UpkeepOptions& options) {
  return VisitOptions(options, [](std::string_view key, const auto& value, int64_t least) {
    if (!value || (AsNumber(*value) >= least && AsNumber(*value) <= kMost)) return Status::OK();
    return UsageError(StoredKey(key), " must be from ", least, " to ", kMost);
  });
}

void StoreUpkeepOptions(const UpkeepOptions& options, hudi::Properties& stored) {
  ARROW_UNUSED(
      VisitOptions(options, [&](std::string_view key, const auto& value, int64_t /*least*/) {
        if (value) stored[StoredKey(key)] = std::to_string(AsNumber(*value));
        return Status::OK();
      }));
}

Result<UpkeepOptions> LoadUpkeepOptions(const hudi::Properties& stored) {
  UpkeepOptions options;
  const auto load = [&]<typename T>(std::string_view key, std::optional<T>& value, int64_t least) {
    const auto found = stored.find(StoredKey(key));
    if (found == stored.end()) return Status::OK();
    const std::string_view text = found->second;
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || number < least || number > kMost) {
      return Status::Invalid(StoredKey(key), " cannot be ", Quoted(text));
    }
    value = static_cast<T>(number);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(VisitOptions(options, load));
  return options;
}

UpkeepSettings UpkeepSettings::Resolve(const UpkeepOptions& run, const UpkeepOptions& table) {
  UpkeepSettings settings;
  for (const UpkeepOptions* options : {&table, &run}) {
    settings.compact = options->compact.value_or(settings.compact);
    settings.clean = options->clean.value_or(settings.clean);
    settings.archive = options->archive.value_or(settings.archive);
    settings.compact_logs = options->compact_logs.value_or(settings.compact_logs);
    settings.compact_percent = options->compact_percent.value_or(settings.compact_percent);
    settings.active_commits = options->active_commits.value_or(settings.active_commits);
    settings.tombstone_retention =
        options->tombstone_retention.value_or(settings.tombstone_retention);
    if (options->retention.time || options->retention.commits)
      settings.retention = options->retention;
  }
  return settings;
}

}  // namespace varlake
