#include "varlake/table/spread/worker.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "varlake/storage/random_token.h"
#include "varlake/table/files/row_plan.h"
#include "varlake/table/files/task_input.h"
#include "varlake/table/spread/tasks.h"
#include "varlake/table/upkeep/upkeep.h"
#include "varlake/table/write/commit_files.h"
#include "varlake/table/writer_turn.h"

namespace varlake {
namespace {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

constexpr std::string_view kStaged = "staged";
constexpr std::string_view kDealt = "dealt";

/// The two halves of a StagedChunk.
struct PieceRows {
  /// They end a message.
  static Result<PieceRows> Take(MessageReader& in) {
    PieceRows piece;
    ARROW_ASSIGN_OR_RAISE(piece.rows, in.Batch());
    ARROW_ASSIGN_OR_RAISE(piece.path_values, in.Batch());
    ARROW_RETURN_NOT_OK(in.Finish());
    return piece;
  }

  Result<std::string> Finish(MessageWriter out) const {
    ARROW_RETURN_NOT_OK(out.Batch(*rows));
    ARROW_RETURN_NOT_OK(out.Batch(*path_values));
    return out.Finish();
  }

  Result<PieceRows> Pick(std::span<const int32_t> picked) const {
    if (std::ssize(picked) == rows->num_rows()) return *this;
    PieceRows part;
    ARROW_ASSIGN_OR_RAISE(part.rows, CompactCopy(*rows, picked));
    ARROW_ASSIGN_OR_RAISE(part.path_values, CompactCopy(*path_values, picked));
    return part;
  }

  BatchPtr rows;
  BatchPtr path_values;
};

class Dealer {
 public:
  Dealer(std::string route, Messages pieces)
      : route_text_(std::move(route)), route_(route_text_), pieces_(std::move(pieces)) {
    route_.Expect(RouteRun::kKind);
  }

  Result<std::optional<DealtPiece>> Next() {
    while (shares_.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto message, pieces_());
      if (!message) {
        if (run_.rows != 0) route_.Fail("a part has fewer rows than its route");
        ARROW_RETURN_NOT_OK(route_.Finish());
        return std::nullopt;
      }
      MessageReader in(*message);
      ARROW_ASSIGN_OR_RAISE(piece_, PieceRows::Take(in.Expect(kStaged)));
      ARROW_RETURN_NOT_OK(FindShares());
    }
    const auto share = shares_.extract(shares_.begin());
    MessageWriter out(kDealt);
    out.Long(std::ssize(share.mapped().destinations));
    for (const int32_t destination : share.mapped().destinations) out.Long(destination);
    ARROW_ASSIGN_OR_RAISE(const PieceRows own, piece_.Pick(share.mapped().rows));
    ARROW_ASSIGN_OR_RAISE(std::string dealt, own.Finish(std::move(out)));
    return DealtPiece{share.key(), std::move(dealt)};
  }

 private:
  struct Share {
    std::vector<int32_t> rows;
    std::vector<int32_t> destinations;
  };

  Status FindShares() {
    for (int32_t row = 0; row < piece_.rows->num_rows(); ++row, --run_.rows) {
      if (run_.rows == 0) run_ = RouteRun::Take(route_);
      if (!route_.ok() || run_.rows <= 0) return Status::Invalid("a part does not fit its route");
      if (run_.task == kNowhere) continue;
      Share& share = shares_[run_.task];
      share.rows.push_back(row);
      share.destinations.push_back(run_.destination);
    }
    return Status::OK();
  }

  const std::string route_text_;
  MessageReader route_;
  Messages pieces_;
  RouteRun run_;
  PieceRows piece_;
  /// What is left of the piece, by task.
  std::map<int32_t, Share> shares_;
};

Status AddPiece(std::string_view message, const WriteTask& task, StagedInput& staged,
                std::vector<int32_t>& destination_of_row) {
  MessageReader in(message);
  StagedChunk chunk{.first_row = staged.num_rows, .num_rows = in.Expect(kDealt).Count()};
  for (int64_t row = 0; row < chunk.num_rows; ++row) {
    const auto found = std::ranges::equal_range(task.destinations, in.Int());
    if (found.empty()) return Status::Invalid("a piece was given to the wrong task");
    destination_of_row.push_back(static_cast<int32_t>(found.begin() - task.destinations.begin()));
  }
  ARROW_ASSIGN_OR_RAISE(const PieceRows piece, PieceRows::Take(in));
  ARROW_ASSIGN_OR_RAISE(chunk.rows, staged.row_store.Put(*piece.rows));
  ARROW_ASSIGN_OR_RAISE(chunk.path_values, staged.value_store.Put(*piece.path_values));
  staged.num_rows += chunk.num_rows;
  staged.chunks.push_back(std::move(chunk));
  return Status::OK();
}

/// Runs `write` as a part of the coordinator's transaction.
Result<std::string> Attempt(const hudi::TableLocation& table, const std::string& instant,
                            const std::function<Status(hudi::Transaction&)>& write) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return Status::IOError(table.base_path, ": no such table; workers must share it");
  ARROW_ASSIGN_OR_RAISE(const auto timeline, hudi::Timeline::Load(table, *std::move(config)));
  TaskResult result{.attempt = RandomToken()};
  ARROW_ASSIGN_OR_RAISE(
      const auto transaction,
      hudi::Transaction::BeginPart(timeline, instant, AttemptsPath(table, result.attempt)));
  ARROW_RETURN_NOT_OK(write(*transaction));
  ARROW_ASSIGN_OR_RAISE(result.files, transaction->FinishPart());
  return result.Encode();
}

Status WriteFiles(const hudi::TableLocation& table, WriteTask& task, const Messages& pieces,
                  const WriteOptions& options, hudi::Transaction& transaction) {
  StagedInput staged(options.resources);
  TableChange change{.schema = task.schema,
                     .routing = {.partitions = task.partitions, .edits = std::move(task.edits)},
                     .task = task.number};
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto piece, pieces());
    if (!piece) break;
    ARROW_RETURN_NOT_OK(AddPiece(*piece, task, staged, change.routing.destination_of_row));
  }
  ARROW_ASSIGN_OR_RAISE(WriteTarget target, WriteTarget::Open(table, options));
  if (target.table == nullptr) return Status::IOError(table.base_path, ": no such table");
  target.table =
      std::make_shared<const Snapshot>(target.table->timeline, target.table->schema, task.slices);
  const RowSource source(staged, target.spec, target.table->config(), task.schema,
                         options.operation);
  change.chunks = staged.ToWrite([&](const StagedChunk& chunk) { return source.Load(chunk); });
  return WriteCommitFiles(target, task.avro_schema, change, transaction);
}

Result<std::string> ReportOf(const StagedInput& staged, const TableSpec& spec) {
  PartReport report{
      .text_bytes = staged.text_bytes, .seen = staged.seen, .warnings = staged.warnings};
  // The coordinator gives these, as only it sees all values.
  for (size_t i = 0; i < staged.seen.size() && staged.num_rows != 0; ++i) {
    if (const auto own = staged.seen[i].Warning(spec.columns[i])) std::erase(report.warnings, *own);
  }
  for (const StagedChunk& chunk : staged.chunks) {
    ARROW_ASSIGN_OR_RAISE(auto values, chunk.path_values.Load());
    report.chunks.push_back({chunk.rows.bytes(), std::move(values)});
  }
  return report.Encode();
}

}  // namespace

Result<WriteInput> OpenPart(const hudi::TableLocation& table, const std::string& file,
                            const std::string& name, const WriteOptions& options) {
  if (options.resume || options.retake_changed || options.commit_every.documents ||
      options.commit_every.time || !options.documents.rejects.empty()) {
    return UsageError("a write on several processes is one commit of all its rows; it has no ",
                      "resume, commit_every or rejects");
  }
  ARROW_ASSIGN_OR_RAISE(auto stream, LocalStorage()->OpenStream(file));
  ARROW_ASSIGN_OR_RAISE(
      WriteInput input,
      OpenWriteInput(table, {{.name = name, .stream = std::move(stream), .keeps_arrays = true}},
                     options));
  if (input.options.documents.format == InputFormat::kDebezium) {
    return Status::NotImplemented("a Debezium stream must be read in order, by one process; use ",
                                  "'varlake write'");
  }
  return input;
}

Result<Messages> StagePart(const std::string& table, const std::string& file, int64_t part,
                           const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  ARROW_ASSIGN_OR_RAISE(const auto input, OpenPart(location, file, NameOfPart(part), options));
  ARROW_ASSIGN_OR_RAISE(const WriteTarget target, WriteTarget::Open(location, input.options));
  ARROW_ASSIGN_OR_RAISE(
      const std::shared_ptr<const StagedInput> staged,
      StageInput(*input.reader, target.spec, target.stored_schema(), input.options));
  ARROW_ASSIGN_OR_RAISE(std::string report, ReportOf(*staged, target.spec));
  return [staged, report = std::move(report),
          next = size_t{0}]() mutable -> Result<std::optional<std::string>> {
    if (!report.empty()) return std::exchange(report, {});
    if (next == staged->chunks.size()) return std::nullopt;
    const StagedChunk& chunk = staged->chunks[next++];
    PieceRows piece;
    ARROW_ASSIGN_OR_RAISE(piece.rows, chunk.rows.Load());
    ARROW_ASSIGN_OR_RAISE(piece.path_values, chunk.path_values.Load());
    return piece.Finish(MessageWriter(kStaged));
  };
}

DealtPieces Deal(std::string route, Messages pieces) {
  return [dealer = std::make_shared<Dealer>(std::move(route), std::move(pieces))] {
    return dealer->Next();
  };
}

Result<std::string> RunTask(const std::string& table, std::string_view task, const Messages& pieces,
                            const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  MessageReader in(task);
  if (in.kind() == CompactionTask::kKind) {
    ARROW_ASSIGN_OR_RAISE(const auto compaction, CompactionTask::Decode(in));
    return Attempt(location, compaction.instant, [&](hudi::Transaction& transaction) {
      return CompactInto(
          transaction, location, compaction.slices,
          {.shredding = options.documents.shredding, .resources = options.resources});
    });
  }
  ARROW_ASSIGN_OR_RAISE(WriteTask write, WriteTask::Decode(in));
  return Attempt(location, write.instant, [&](hudi::Transaction& transaction) {
    return WriteFiles(location, write, pieces, options, transaction);
  });
}

}  // namespace varlake
