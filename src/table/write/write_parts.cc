#include "varlake/table/write/write_parts.h"

#include <algorithm>
#include <chrono>
#include <optional>

#include "varlake/table/write/resumption.h"
#include "varlake/table/write/write.h"
#include "varlake/table/write/write_input.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

/// Endless input must not fill memory with them.
constexpr size_t kMostWarnings = 100;

Status CheckPartOptions(const WriteOptions& options) {
  constexpr std::chrono::years kLongestWait(100);
  const auto& [documents, time] = options.commit_every;
  if (documents.value_or(1) < 1 || (time && (time->count() < 1 || *time > kLongestWait))) {
    return UsageError("commits must be at least one document or one millisecond apart");
  }
  if (options.operation == WriteOperation::kOverwrite && (documents || time || options.resume)) {
    return UsageError("an overwrite is one commit of all its input, so it can neither be cut ",
                      "into parts nor resumed");
  }
  if (options.retake_changed && !options.resume) {
    return UsageError("--retake-changed needs --resume");
  }
  return Status::OK();
}

void Add(const WriteSummary& part, WriteSummary& total) {
  for (const auto count :
       {&WriteSummary::read, &WriteSummary::inserted, &WriteSummary::updated,
        &WriteSummary::deleted, &WriteSummary::stale, &WriteSummary::skipped,
        &WriteSummary::rejected, &WriteSummary::replaced, &WriteSummary::input_bytes}) {
    total.*count += part.*count;
  }
  if (!part.instant.empty()) total.instant = part.instant;
  total.created_table |= part.created_table;
  for (const std::string& warning : part.warnings) {
    if (total.warnings.size() < kMostWarnings && std::ranges::count(total.warnings, warning) == 0) {
      total.warnings.push_back(warning);
    }
  }
}

}  // namespace

Result<WriteSummary> WriteInParts(const hudi::TableLocation& table, std::vector<Input> inputs,
                                  const WriteOptions& options) {
  ARROW_RETURN_NOT_OK(CheckPartOptions(options));
  WriteSummary total;
  std::optional<Resumption> resumption;
  if (options.resume) {
    ARROW_ASSIGN_OR_RAISE(resumption, Resumption::Plan(table, options.retake_changed, inputs));
    total.warnings = resumption->warnings();
  }
  ARROW_ASSIGN_OR_RAISE(const WriteInput input, OpenWriteInput(table, std::move(inputs), options,
                                                               /*may_grow=*/options.resume));
  do {
    InputPart part{.limit = {.documents = options.commit_every.documents},
                   .resumption = resumption ? &*resumption : nullptr,
                   .is_first = total.read == 0};
    if (const auto& wait = options.commit_every.time) {
      part.limit.deadline = std::chrono::steady_clock::now() + *wait;
    }
    const Status going_on = CheckNotStopped();
    const Result<WriteSummary> written = going_on.ok() ? WritePart(table, input, part) : going_on;
    if (!written.ok()) {
      if (total.instant.empty()) return written;
      return written.status().WithMessage(written.status().message(), "; the first ", total.read,
                                          " documents are committed");
    }
    Add(*written, total);
    if (options.on_commit && !written->instant.empty()) options.on_commit(*written);
  } while (!input.reader->at_end());
  return total;
}

}  // namespace varlake
