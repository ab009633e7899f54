#include "varlake/table/write/write_parts.h"

#include <algorithm>
#include <chrono>
#include <optional>

#include "varlake/table/write/resumption.h"
#include "varlake/table/write/seen_kinds.h"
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

/// Holds back the warning that no document has a partition value, until that is so of all parts, or
/// of so many documents that an endless write had better say it.
class PartitionWarnings {
 public:
  void Review(WriteSummary& part, bool is_last) {
    constexpr int64_t kEnoughRows = 10'000;
    const auto own = std::ranges::stable_partition(part.warnings, [](const std::string& warning) {
      return !warning.ends_with(kAllInDefaultPartition);
    });
    if (const int64_t rows = part.inserted + part.updated; rows != 0) {
      if (rows_ == 0) held_.assign(own.begin(), own.end());
      std::erase_if(held_, [&](const auto& one) { return std::ranges::count(own, one) == 0; });
      rows_ += rows;
    }
    part.warnings.erase(own.begin(), own.end());
    if (is_last || rows_ >= kEnoughRows) {
      std::ranges::move(std::exchange(held_, {}), std::back_inserter(part.warnings));
    }
  }

 private:
  std::vector<std::string> held_;
  int64_t rows_ = 0;
};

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
  PartitionWarnings partition_warnings;
  do {
    InputPart part{.limit = {.documents = options.commit_every.documents},
                   .resumption = resumption ? &*resumption : nullptr,
                   .is_first = total.read == 0};
    if (const auto& wait = options.commit_every.time) {
      part.limit.deadline = std::chrono::steady_clock::now() + *wait;
    }
    const Status going_on = CheckNotStopped();
    Result<WriteSummary> written = going_on.ok() ? WritePart(table, input, part) : going_on;
    if (!written.ok()) {
      if (total.instant.empty()) return written;
      return written.status().WithMessage(written.status().message(), "; the first ", total.read,
                                          " documents are committed");
    }
    partition_warnings.Review(*written, input.reader->at_end());
    Add(*written, total);
    if (options.on_commit && !written->instant.empty()) options.on_commit(*written);
  } while (!input.reader->at_end());
  return total;
}

}  // namespace varlake
