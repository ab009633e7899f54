#include "varlake/c_api.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "varlake/abi/error_kind.h"
#include "varlake/abi/named_options.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

thread_local std::string last_message;

/// No exception may unwind into C.
VarlakeStatus Call(std::initializer_list<const void*> required,
                   const std::function<Status()>& work) {
  last_message.clear();
  const bool has_all = std::ranges::find(required, nullptr) == required.end();
  const Status status =
      has_all ? CatchExceptions(work) : UsageError("an argument that is required is NULL");
  if (!status.ok()) last_message = status.message();
  return KindOf(status);
}

std::vector<std::string> ListOf(const char* const* texts) {
  std::vector<std::string> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

template <typename Options>
Result<Options> Parse(const char* const* options) {
  const std::vector<std::string> words = ListOf(options);
  if (words.size() % 2 != 0)
    return UsageError("the option ", Quoted(words.back()), " has no value");
  NamedValues values;
  for (size_t i = 0; i < words.size(); i += 2) values.emplace_back(words[i], words[i + 1]);
  return OptionsFrom<Options>(values);
}

template <typename Summary>
Status KeepWarnings(const Result<Summary>& summary) {
  ARROW_RETURN_NOT_OK(summary);
  for (const std::string& warning : summary->warnings) last_message += warning + "\n";
  return Status::OK();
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

}  // namespace

// With C linkage, these are the global functions of the header.
extern "C" {

const char* varlake_version() { return VARLAKE_VERSION; }

const char* varlake_message() { return last_message.c_str(); }

VarlakeStatus varlake_write(const char* table, const char* const* inputs,
                            const char* const* options, VarlakeWriteSummary* summary) {
  return Call({table, static_cast<const void*>(inputs)}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(Write(table, ListOf(inputs), parsed), summary);
  });
}

VarlakeStatus varlake_write_stream(const char* table, ArrowArrayStream* rows,
                                   const char* const* options, VarlakeWriteSummary* summary) {
  return Call({rows}, [&] {
    ARROW_ASSIGN_OR_RAISE(auto batches, arrow::ImportRecordBatchReader(rows));
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(WriteBatches(table != nullptr ? table : "", std::move(batches), parsed), summary);
  });
}

VarlakeStatus varlake_delete(const char* table, const char* where, const char* const* options,
                             VarlakeWriteSummary* summary) {
  return Call({table, where}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(Delete(table, where, parsed), summary);
  });
}

VarlakeStatus varlake_scan(const char* const* sources, const char* const* options,
                           ArrowArrayStream* out) {
  return Call({static_cast<const void*>(sources), out}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ScanOptions>(options));
    ARROW_ASSIGN_OR_RAISE(auto reader, Scan(ListOf(sources), parsed));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_changes(const char* table, const char* const* options,
                              ArrowArrayStream* out) {
  return Call({table, out}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ChangesOptions>(options));
    if (!parsed.cursor.empty()) return UsageError("a C stream cannot save a cursor; give since");
    ARROW_ASSIGN_OR_RAISE(auto reader, Changes(table, parsed));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_history(const char* table, ArrowArrayStream* out) {
  return Call({table, out}, [&] {
    ARROW_ASSIGN_OR_RAISE(auto instants, History(table));
    ARROW_ASSIGN_OR_RAISE(auto reader, arrow::RecordBatchReader::Make({std::move(instants)}));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_compact(const char* table, const char* const* options) {
  return Call({table}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<RewriteOptions>(options));
    return KeepWarnings(Compact(table, parsed));
  });
}

VarlakeStatus varlake_cluster(const char* table, const char* by, const char* const* options) {
  return Call({table, by}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<RewriteOptions>(options));
    return KeepWarnings(Cluster(table, by, parsed));
  });
}

VarlakeStatus varlake_clean(const char* table, const char* const* options) {
  return Call({table}, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<CleanOptions>(options));
    return Clean(table, parsed).status();
  });
}

}  // extern "C"

}  // namespace varlake
