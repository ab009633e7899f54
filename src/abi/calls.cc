#include "varlake/abi/calls.h"

#include <algorithm>

#include "varlake/abi/error_kind.h"
#include "varlake/util/parallel.h"
#include "varlake/util/storage_options.h"

namespace varlake::c_calls {
namespace {

Result<NamedValues> PairsOf(const char* const* options) {
  const std::vector<std::string> words = ListOf(options);
  if (words.size() % 2 != 0) {
    return UsageError("the option ", Quoted(words.back()), " has no value");
  }
  NamedValues values;
  for (size_t i = 0; i < words.size(); i += 2) values.emplace_back(words[i], words[i + 1]);
  return values;
}

}  // namespace

std::string& LastMessage() {
  thread_local std::string message;
  return message;
}

VarlakeStatus Call(std::initializer_list<const void*> required,
                   const std::function<Status()>& work) {
  LastMessage().clear();
  const bool has_all = std::ranges::find(required, nullptr) == required.end();
  const Status status =
      has_all ? CatchExceptions(work) : UsageError("an argument that is required is NULL");
  if (!status.ok()) LastMessage() = status.message();
  return KindOf(status);
}

VarlakeStatus Call(std::initializer_list<const void*> required, const char* const* options,
                   const std::function<Status()>& work) {
  return Call(required, [&] {
    // The work reports a list that is cut short, once it has taken over what it must release.
    NamedValues values = PairsOf(options).ValueOr(NamedValues());
    const StorageScope storage(TakeStorageOptions(values));
    return work();
  });
}

std::vector<std::string> ListOf(const char* const* texts) {
  std::vector<std::string> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

Result<NamedValues> NamedValuesOf(const char* const* options) {
  ARROW_ASSIGN_OR_RAISE(NamedValues values, PairsOf(options));
  TakeStorageOptions(values);
  return values;
}

Status Report(const Result<WriteSummary>& summary, VarlakeWriteSummary* out) {
  ARROW_RETURN_NOT_OK(KeepWarnings(summary));
  if (out == nullptr) return Status::OK();
  *out = {.inserted = summary->inserted,
          .updated = summary->updated,
          .deleted = summary->deleted,
          .stale = summary->stale,
          .skipped = summary->skipped,
          .rejected = summary->rejected,
          .replaced = summary->replaced};
  summary->instant.copy(out->instant, sizeof(out->instant) - 1);
  return Status::OK();
}

}  // namespace varlake::c_calls
