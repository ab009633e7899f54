#include <arrow/builder.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "varlake/abi/calls.h"
#include "varlake/c_spread.h"
#include "varlake/table/spread/split_plan.h"
#include "varlake/table/spread/split_reader.h"

namespace varlake {
namespace {

using c_calls::Call;
using c_calls::Parse;

Status Export(const SplitPlan& plan, ArrowSchema* columns, ArrowArrayStream* splits) {
  arrow::BinaryBuilder messages;
  arrow::Int64Builder sizes;
  arrow::StringBuilder files;
  for (const Split& split : plan.splits) {
    ARROW_RETURN_NOT_OK(messages.Append(split.Encode()));
    ARROW_RETURN_NOT_OK(sizes.Append(split.bytes));
    const auto* file = std::get_if<FileSplit>(&split.source);
    ARROW_RETURN_NOT_OK(files.Append(file != nullptr ? file->path : ""));
  }
  arrow::ArrayVector arrays(3);
  ARROW_RETURN_NOT_OK(messages.Finish(&arrays.front()));
  ARROW_RETURN_NOT_OK(sizes.Finish(&arrays[1]));
  ARROW_RETURN_NOT_OK(files.Finish(&arrays.back()));
  const auto schema =
      arrow::schema({arrow::field("split", arrow::binary()), arrow::field("bytes", arrow::int64()),
                     arrow::field("file", arrow::utf8())});
  ARROW_ASSIGN_OR_RAISE(auto rows, arrow::RecordBatchReader::Make({arrow::RecordBatch::Make(
                                       schema, std::ssize(plan.splits), arrays)}));
  ARROW_RETURN_NOT_OK(arrow::ExportSchema(*plan.schema, columns));
  const Status status = arrow::ExportRecordBatchReader(std::move(rows), splits);
  if (!status.ok()) columns->release(columns);
  return status;
}

Status Read(const Result<Split>& split, SplitRange range, ArrowSchema* wanted,
            const char* const* options, ArrowArrayStream* out) {
  ARROW_ASSIGN_OR_RAISE(const auto schema, arrow::ImportSchema(wanted));
  ARROW_RETURN_NOT_OK(split);
  ARROW_ASSIGN_OR_RAISE(const NamedValues values, c_calls::NamedValuesOf(options));
  SplitOptions parsed;
  OptionReader from(values);
  from.Take("where", parsed.where);
  from.Take("ignore_case", parsed.ignore_case);
  from.Take("memory_limit", parsed.resources.memory_limit);
  Fill(from, parsed.unshred);
  ARROW_RETURN_NOT_OK(from.Finish());
  ARROW_ASSIGN_OR_RAISE(auto rows, ReadSplit(*split, range, *schema, parsed));
  return arrow::ExportRecordBatchReader(std::move(rows), out);
}

}  // namespace

extern "C" {

VarlakeStatus varlake_plan_scan(const char* const* sources, const char* const* options,
                                ArrowSchema* columns, ArrowArrayStream* splits) {
  return Call({static_cast<const void*>(sources), columns, splits}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ScanOptions>(options));
    if (parsed.select != "*" || !parsed.where.empty() || parsed.limit) {
      return UsageError("a plan has no select, where or limit; say those when reading its splits");
    }
    ARROW_ASSIGN_OR_RAISE(const auto plan, SplitPlan::OfScan(c_calls::ListOf(sources), parsed));
    return Export(plan, columns, splits);
  });
}

VarlakeStatus varlake_plan_changes(const char* table, const char* const* options,
                                   ArrowSchema* columns, ArrowArrayStream* splits) {
  return Call({table, columns, splits}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<ChangesOptions>(options));
    ARROW_ASSIGN_OR_RAISE(const auto plan, SplitPlan::OfChanges(table, parsed));
    return Export(plan, columns, splits);
  });
}

VarlakeStatus varlake_read_split(VarlakeBytes split, int64_t begin, int64_t end,
                                 ArrowSchema* wanted, const char* const* options,
                                 ArrowArrayStream* out) {
  return Call({split.data, wanted, out}, options, [&] {
    return Read(Split::Decode({split.data, static_cast<size_t>(split.size)}), {begin, end}, wanted,
                options, out);
  });
}

VarlakeStatus varlake_read_file(const char* path, int64_t bytes, int64_t begin, int64_t end,
                                ArrowSchema* wanted, const char* const* options,
                                ArrowArrayStream* out) {
  return Call({path, wanted, out}, options, [&] {
    return Read(Split{FileSplit{path}, bytes}, {begin, end}, wanted, options, out);
  });
}

}  // extern "C"

}  // namespace varlake
