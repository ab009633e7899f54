#include "varlake/util/stopping.h"

#include <utility>

namespace varlake {
namespace {

thread_local std::stop_token current_token;

}  // namespace

StopScope::StopScope(std::stop_token token)
    : outer_(std::exchange(current_token, std::move(token))) {}

StopScope::~StopScope() { current_token = std::move(outer_); }

const std::stop_token& CurrentStopToken() { return current_token; }

Status CheckNotStopped() {
  return current_token.stop_requested() ? Status::Cancelled("stopped on request") : Status::OK();
}

}  // namespace varlake
