#include "varlake/c_api.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "varlake/abi/calls.h"

namespace varlake {

using c_calls::Call;
using c_calls::KeepWarnings;
using c_calls::ListOf;
using c_calls::Parse;
using c_calls::Report;

// With C linkage, these are the global functions of the header.
extern "C" {

const char* varlake_version() { return VARLAKE_VERSION; }

const char* varlake_message() { return c_calls::LastMessage().c_str(); }

VarlakeStatus varlake_write(const char* table, const char* const* inputs,
                            const char* const* options, VarlakeWriteSummary* summary) {
  return Call({table, static_cast<const void*>(inputs)}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(Write(table, ListOf(inputs), parsed), summary);
  });
}

VarlakeStatus varlake_write_stream(const char* table, ArrowArrayStream* rows,
                                   const char* const* options, VarlakeWriteSummary* summary) {
  return Call({rows}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(auto batches, arrow::ImportRecordBatchReader(rows));
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(WriteBatches(table != nullptr ? table : "", std::move(batches), parsed), summary);
  });
}

VarlakeStatus varlake_delete(const char* table, const char* where, const char* const* options,
                             VarlakeWriteSummary* summary) {
  return Call({table, where}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return Report(Delete(table, where, parsed), summary);
  });
}

VarlakeStatus varlake_scan(const char* const* sources, const char* const* options,
                           ArrowArrayStream* out) {
  return Call({static_cast<const void*>(sources), out}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ScanOptions>(options));
    ARROW_ASSIGN_OR_RAISE(auto reader, Scan(ListOf(sources), parsed));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_changes(const char* table, const char* const* options,
                              ArrowArrayStream* out) {
  return Call({table, out}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ChangesOptions>(options));
    if (!parsed.cursor.empty()) return UsageError("a C stream cannot save a cursor; give since");
    ARROW_ASSIGN_OR_RAISE(auto reader, Changes(table, parsed));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_history(const char* table, const char* const* options,
                              ArrowArrayStream* out) {
  return Call({table, out}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto values, c_calls::NamedValuesOf(options));
    ARROW_RETURN_NOT_OK(OptionReader(values).Finish());
    ARROW_ASSIGN_OR_RAISE(auto instants, History(table));
    ARROW_ASSIGN_OR_RAISE(auto reader, arrow::RecordBatchReader::Make({std::move(instants)}));
    return arrow::ExportRecordBatchReader(std::move(reader), out);
  });
}

VarlakeStatus varlake_compact(const char* table, const char* const* options) {
  return Call({table}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<RewriteOptions>(options));
    return KeepWarnings(Compact(table, parsed));
  });
}

VarlakeStatus varlake_cluster(const char* table, const char* by, const char* const* options) {
  return Call({table, by}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<RewriteOptions>(options));
    return KeepWarnings(Cluster(table, by, parsed));
  });
}

VarlakeStatus varlake_clean(const char* table, const char* const* options) {
  return Call({table}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<CleanOptions>(options));
    return Clean(table, parsed).status();
  });
}

}  // extern "C"

}  // namespace varlake
