#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>

#include "varlake/abi/calls.h"
#include "varlake/c_spread.h"
#include "varlake/table/spread/coordinator.h"
#include "varlake/table/spread/worker.h"
#include "varlake/table/upkeep/upkeep.h"

namespace varlake {
namespace {

using c_calls::Call;
using c_calls::Parse;

std::string TextOf(VarlakeBytes bytes) { return {bytes.data, static_cast<size_t>(bytes.size)}; }

Status CallerFailed() { return Status::Cancelled("the workers failed"); }

Messages MessagesOf(VarlakeMessages source) {
  return [source]() -> Result<std::optional<std::string>> {
    VarlakeBytes message{};
    const int outcome = source.next(source.self, &message);
    if (outcome < 0) return CallerFailed();
    return outcome == 0 ? std::nullopt : std::optional(TextOf(message));
  };
}

std::vector<VarlakeBytes> ViewsOf(const std::vector<std::string>& texts) {
  std::vector<VarlakeBytes> views;
  views.reserve(texts.size());
  for (const std::string& text : texts) views.push_back({text.data(), std::ssize(text)});
  return views;
}

Workers WorkersOf(const VarlakeWorkers& given) {
  const auto run = [given](const auto& routes,
                           const auto& tasks) -> Result<std::vector<std::string>> {
    VarlakeBytesList results{};
    if (given.run(given.self, {ViewsOf(routes).data(), std::ssize(routes)},
                  {ViewsOf(tasks).data(), std::ssize(tasks)}, &results) != 0) {
      return CallerFailed();
    }
    std::vector<std::string> texts;
    for (const VarlakeBytes result : std::span(results.items, results.count)) {
      texts.push_back(TextOf(result));
    }
    return texts;
  };
  return {.slots = std::max(given.slots, 1), .reports = MessagesOf(given.reports), .run = run};
}

/// A batch for each, which takes its bytes over.
Status Export(DealtPieces pieces, ArrowArrayStream* out) {
  const auto schema = arrow::schema(
      {arrow::field("task", arrow::int32()), arrow::field("message", arrow::binary())});
  const auto next = [schema, pieces = std::move(pieces)](std::shared_ptr<arrow::RecordBatch>& row) {
    ARROW_ASSIGN_OR_RAISE(auto dealt, pieces());
    if (!dealt) return Status::OK();
    if (!std::in_range<int32_t>(dealt->piece.size())) {
      return Status::CapacityError("a message has over 2 GiB; cut the input into more partitions");
    }
    const auto numbers = [](std::vector<int32_t> values) {
      return arrow::Buffer::FromVector(std::move(values));
    };
    const auto offsets = numbers({0, static_cast<int32_t>(dealt->piece.size())});
    row = arrow::RecordBatch::Make(
        schema, 1,
        arrow::ArrayVector{std::make_shared<arrow::Int32Array>(1, numbers({dealt->task})),
                           std::make_shared<arrow::BinaryArray>(
                               1, offsets, arrow::Buffer::FromString(std::move(dealt->piece)))});
    return Status::OK();
  };
  auto rows = arrow::MakeFunctionIterator([next]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
    std::shared_ptr<arrow::RecordBatch> row;
    ARROW_RETURN_NOT_OK(CatchExceptions([&] { return next(row); }));
    return row;
  });
  ARROW_ASSIGN_OR_RAISE(auto reader,
                        arrow::RecordBatchReader::MakeFromIterator(std::move(rows), schema));
  return arrow::ExportRecordBatchReader(std::move(reader), out);
}

Status ExportUndealt(Messages messages, ArrowArrayStream* out) {
  return Export(
      [messages = std::move(messages)]() -> Result<std::optional<DealtPiece>> {
        ARROW_ASSIGN_OR_RAISE(auto message, messages());
        if (!message) return std::nullopt;
        return DealtPiece{.piece = *std::move(message)};
      },
      out);
}

}  // namespace

extern "C" {

VarlakeStatus varlake_coordinate_write(const char* table, const char* const* options,
                                       const char* no_rows, const VarlakeWorkers* workers,
                                       VarlakeWriteSummary* summary) {
  return Call({table, no_rows, workers}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    return c_calls::Report(Coordinator(WorkersOf(*workers)).Write(table, no_rows, parsed), summary);
  });
}

VarlakeStatus varlake_coordinate_compaction(const char* table, const char* const* options,
                                            const VarlakeWorkers* workers) {
  return Call({table, workers}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<RewriteOptions>(options));
    ARROW_ASSIGN_OR_RAISE(const auto location, hudi::TableLocation::Of(table));
    const Coordinator coordinator(WorkersOf(*workers));
    return c_calls::KeepWarnings(CompactTable(location, parsed, &coordinator));
  });
}

VarlakeStatus varlake_stage(const char* table, const char* const* options, const char* file,
                            int32_t part, ArrowArrayStream* out) {
  return Call({table, file, out}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    ARROW_ASSIGN_OR_RAISE(Messages messages, StagePart(table, file, part, parsed));
    return ExportUndealt(std::move(messages), out);
  });
}

VarlakeStatus varlake_deal(VarlakeBytes route, VarlakeMessages pieces, ArrowArrayStream* out) {
  return Call({route.data, out},
              [&] { return Export(Deal(TextOf(route), MessagesOf(pieces)), out); });
}

VarlakeStatus varlake_run_task(const char* table, const char* const* options, VarlakeBytes task,
                               VarlakeMessages pieces, ArrowArrayStream* out) {
  return Call({table, task.data, out}, options, [&] {
    ARROW_ASSIGN_OR_RAISE(const auto parsed, Parse<WriteOptions>(options));
    ARROW_ASSIGN_OR_RAISE(std::optional<std::string> result,
                          RunTask(table, TextOf(task), MessagesOf(pieces), parsed));
    return ExportUndealt([result]() mutable { return std::exchange(result, std::nullopt); }, out);
  });
}

}  // extern "C"

}  // namespace varlake
