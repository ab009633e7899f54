#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "varlake/inspect.h"
#include "varlake/util/error.h"

namespace varlake {

/// What a verification finds. Keeps few of each check, and the same few however its threads run.
/// Thread-safe.
class Findings {
 public:
  enum class Check : uint8_t { kTimeline, kFile, kRow, kKey, kInput, kExtraRows };

  void Fail(Check check, std::string message);
  void Warn(std::string message);

  /// Notes the error, if it is one, and tells whether all was well. Being stopped is no finding:
  /// that comes back from status().
  bool Passes(Check check, const Status& status);

  bool has_failed(Check check) const;
  Status status() const;
  void MoveTo(VerifyReport& report);

 private:
  struct Few {
    void Add(std::string message);
    std::vector<std::string> Listed() const;

    std::set<std::string> first;
    int64_t more = 0;
  };

  mutable std::mutex mutex_;
  std::map<Check, Few> problems_;
  Few warnings_;
  Status stopped_;
};

}  // namespace varlake
