#include "varlake/hudi/instant.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "varlake/hudi/text.h"

namespace varlake::hudi {
namespace {

namespace chrono = std::chrono;

// Both in the order of their enum.
constexpr std::array<std::string_view, 12> kActionNames = {
    "commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering",
    "clean",  "rollback",    "restore",       "savepoint",  "indexing",      "schemacommit"};
constexpr std::array<std::string_view, 3> kStateNames = {"requested", "inflight", "completed"};

}  // namespace

TimePoint SystemTime() { return chrono::floor<chrono::milliseconds>(chrono::system_clock::now()); }

std::string FormatInstantTime(TimePoint time, TimeZone zone) {
  const auto seconds = chrono::floor<chrono::seconds>(time);
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm parts{};
  (zone == TimeZone::kUtc ? gmtime_r : localtime_r)(&since_epoch, &parts);
  return fmt::format("{:04}{:02}{:02}{:02}{:02}{:02}{:03}", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     (time - seconds).count());
}

Result<TimePoint> ParseInstantTime(std::string_view text, TimeZone zone) {
  if (IsDigits(text) && (text.size() == 17 || text.size() == 14)) {
    // Hudi takes a time without milliseconds for the end of its second.
    const std::string digits = std::string(text) + (text.size() == 14 ? "999" : "");
    const auto number = [&](size_t at, size_t count) {
      return std::stoi(digits.substr(at, count));
    };
    std::tm parts{};
    parts.tm_year = number(0, 4) - 1900;
    parts.tm_mon = number(4, 2) - 1;
    parts.tm_mday = number(6, 2);
    parts.tm_hour = number(8, 2);
    parts.tm_min = number(10, 2);
    parts.tm_sec = number(12, 2);
    parts.tm_isdst = -1;
    const auto to_time = [&](std::time_t (*convert)(std::tm*)) {
      std::tm copy = parts;
      return TimePoint(chrono::seconds(convert(&copy)) + chrono::milliseconds(number(14, 3)));
    };
    // The C library turns February 30 into a day of March, which prints differently.
    const TimePoint utc = to_time(timegm);
    if (FormatInstantTime(utc, TimeZone::kUtc) == digits) {
      return zone == TimeZone::kUtc ? utc : to_time(mktime);
    }
  }
  return Status::Invalid(Quoted(text), " is not an instant time (yyyyMMddHHmmssSSS)");
}

Result<std::string> InstantTimeAfter(std::string_view floor, TimePoint now, TimeZone zone) {
  std::string time = FormatInstantTime(now, zone);
  if (time > floor) return time;
  // Counting in UTC steps the digits forward even where local time is put back.
  ARROW_ASSIGN_OR_RAISE(const TimePoint last, ParseInstantTime(floor, TimeZone::kUtc));
  time = FormatInstantTime(last + chrono::milliseconds(1), TimeZone::kUtc);
  if (time <= floor) return Status::Invalid("no instant time follows ", floor);
  return time;
}

std::string_view ToString(Action action) { return kActionNames[static_cast<size_t>(action)]; }
std::string_view ToString(State state) { return kStateNames[static_cast<size_t>(state)]; }

Action CompletedAction(Action action) {
  switch (action) {
    case Action::kCompaction:
      return Action::kCommit;
    case Action::kLogCompaction:
      return Action::kDeltaCommit;
    case Action::kClustering:
      return Action::kReplaceCommit;
    default:
      return action;
  }
}

std::optional<Instant> Instant::FromFileName(std::string_view name) {
  std::vector<std::string_view> parts = Split(name, '.');
  if (parts.size() == 2 && parts[1] == "inflight") parts.insert(parts.begin() + 1, "commit");
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  const auto* action = std::ranges::find(kActionNames, parts[1]);
  const std::vector<std::string_view> times = Split(parts[0], '_');
  if (action == kActionNames.end() || !std::ranges::all_of(times, IsDigits)) return std::nullopt;

  Instant instant{.time = std::string(times[0]),
                  .action = static_cast<Action>(action - kActionNames.begin())};
  if (parts.size() == 2 && times.size() <= 2) {
    instant.state = State::kCompleted;
    if (times.size() == 2) instant.completion_time = times[1];
    return instant;
  }
  if (times.size() != 1) return std::nullopt;
  if (parts[2] == "requested") return instant;
  if (parts[2] == "inflight") return instant.In(State::kInflight);
  return std::nullopt;
}

std::string Instant::FileName() const {
  if (is_completed()) {
    return fmt::format("{}{}{}.{}", time, completion_time.empty() ? "" : "_", completion_time,
                       ToString(action));
  }
  if (action == Action::kCommit && state == State::kInflight) return time + ".inflight";
  return fmt::format("{}.{}.{}", time, ToString(action), ToString(state));
}

}  // namespace varlake::hudi
