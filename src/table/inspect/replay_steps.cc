#include "varlake/table/inspect/replay_steps.h"

#include <string_view>

namespace varlake {
namespace {

ReplayStep ParseStep(const std::string& item) {
  const size_t colon = item.find(':');
  const std::string_view word = std::string_view(item).substr(0, colon);
  if (colon == std::string::npos) return {.inputs = {item}};
  const std::string rest = item.substr(colon + 1);
  if (word == "where") return {.operation = WriteOperation::kDelete, .where = rest};
  if (word == "delete") return {WriteOperation::kDelete, {rest}};
  if (word == "insert") return {WriteOperation::kInsert, {rest}};
  if (word == "overwrite") return {WriteOperation::kOverwrite, {rest}};
  return {.inputs = {item}};
}

}  // namespace

Result<std::vector<ReplayStep>> ParseReplaySteps(const std::vector<std::string>& against) {
  std::vector<ReplayStep> steps;
  for (const std::string& item : against) {
    ReplayStep step = ParseStep(item);
    if ((step.inputs.empty() ? step.where : step.inputs[0]).empty()) {
      return UsageError("--against ", Quoted(item), " names no input or condition");
    }
    if (step.operation == WriteOperation::kOverwrite) {
      steps.clear();
      step.operation = WriteOperation::kUpsert;
    }
    if (step.operation == WriteOperation::kUpsert && !steps.empty() &&
        steps.back().operation == WriteOperation::kUpsert) {
      steps.back().inputs.push_back(step.inputs[0]);
    } else {
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

}  // namespace varlake
