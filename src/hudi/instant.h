#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/util/error.h"

// Instant times are `yyyyMMddHHmmssSSS` in the table's time zone, and compare as strings.

namespace varlake::hudi {

enum class TimeZone : uint8_t { kLocal, kUtc };

using TimePoint = std::chrono::sys_time<std::chrono::milliseconds>;

TimePoint SystemTime();
std::string FormatInstantTime(TimePoint time, TimeZone zone);

/// Also takes the 14 digits of old tables.
Result<TimePoint> ParseInstantTime(std::string_view text, TimeZone zone);

/// The time `now`, or if that is not above `floor`, the millisecond after `floor`.
Result<std::string> InstantTimeAfter(std::string_view floor, TimePoint now, TimeZone zone);

enum class Action : uint8_t {
  kCommit,
  kDeltaCommit,
  kReplaceCommit,
  kCompaction,     ///< Completes as kCommit.
  kLogCompaction,  ///< Completes as kDeltaCommit.
  kClustering,     ///< Completes as kReplaceCommit.
  kClean,
  kRollback,
  kRestore,
  kSavepoint,
  kIndexing,
  kSchemaCommit,
};

enum class State : uint8_t { kRequested, kInflight, kCompleted };

std::string_view ToString(Action action);
std::string_view ToString(State state);

/// The action under which `action` completes.
Action CompletedAction(Action action);

struct Instant {
  /// When it was requested. Data files carry this time.
  std::string time;
  /// Empty while pending, and in timeline layout 1.
  std::string completion_time;
  Action action = Action::kCommit;
  State state = State::kRequested;

  /// Nothing if the name is not that of a timeline file.
  static std::optional<Instant> FromFileName(std::string_view name);
  std::string FileName() const;

  /// The same pending instant in another pending state.
  Instant In(State pending_state) const { return {time, "", action, pending_state}; }

  /// Its place in the order of completion. In layout 1 the requested time stands in.
  const std::string& completed_at() const {
    return completion_time.empty() ? time : completion_time;
  }

  bool is_completed() const { return state == State::kCompleted; }
  /// Whether the action writes data files, and so completes with CommitMetadata.
  bool is_write() const { return action <= Action::kClustering; }

  bool operator==(const Instant&) const = default;
};

}  // namespace varlake::hudi
