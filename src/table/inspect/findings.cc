#include "varlake/table/inspect/findings.h"

#include <fmt/format.h>

#include <array>

namespace varlake {
namespace {

constexpr size_t kMostListed = 10;
constexpr std::array kCheckNames = {"timeline", "file", "row", "key", "input", "input"};

}  // namespace

void Findings::Few::Add(std::string message) {
  first.insert(std::move(message));
  if (first.size() <= kMostListed) return;
  first.erase(std::prev(first.end()));
  ++more;
}

std::vector<std::string> Findings::Few::Listed() const {
  std::vector<std::string> listed(first.begin(), first.end());
  if (more != 0) listed.push_back(fmt::format("and {} more", more));
  return listed;
}

void Findings::Fail(Check check, std::string message) {
  const std::scoped_lock lock(mutex_);
  problems_[check].Add(std::move(message));
}

void Findings::Warn(std::string message) {
  const std::scoped_lock lock(mutex_);
  warnings_.Add(std::move(message));
}

bool Findings::Passes(Check check, const Status& status) {
  if (status.IsCancelled()) {
    const std::scoped_lock lock(mutex_);
    stopped_ = status;
  } else if (!status.ok()) {
    Fail(check, status.message());
  }
  return status.ok();
}

bool Findings::has_failed(Check check) const {
  const std::scoped_lock lock(mutex_);
  return problems_.contains(check);
}

Status Findings::status() const {
  const std::scoped_lock lock(mutex_);
  return stopped_;
}

void Findings::MoveTo(VerifyReport& report) {
  for (const auto& [check, problems] : std::exchange(problems_, {})) {
    for (std::string& message : problems.Listed()) {
      report.problems.push_back({kCheckNames[static_cast<size_t>(check)], std::move(message)});
    }
  }
  report.warnings = std::exchange(warnings_, {}).Listed();
}

}  // namespace varlake
