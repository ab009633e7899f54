#include "varlake/table/files/distribute.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "varlake/shredding/infer.h"
#include "varlake/table/files/task_input.h"
#include "varlake/util/parallel.h"
#include "varlake/util/row_selection.h"
#include "varlake/util/side_jobs.h"

namespace varlake {
namespace {

constexpr size_t kSampledPieces = 16;

int64_t RowGroupBytes(const Distribution& job) {
  int64_t bytes = 0;
  for (const RowChunk& chunk : job.chunks) bytes += chunk.bytes;
  const int64_t row_bytes = 1 + bytes / std::max<int64_t>(1, std::ssize(job.destination_of_row));
  return std::min(UsualRowGroupBytes(job.resources), row_bytes * kMostRowGroupRows);
}

/// A file, from its first row group's start to its last one's end.
struct OpenFile {
  struct Started {
    std::unique_ptr<PlannedFile> plan;
    std::unique_ptr<FileSink> sink;
  };
  struct Encoded {
    std::shared_ptr<const EncodedRows> row_group;
    int64_t rows;
  };

  Lazy<Started> started;
  std::mutex mutex;
  /// Row groups that are done before their turn.
  std::map<int32_t, Encoded> waiting;
  int32_t appended = 0;
  bool is_being_appended_to = false;
};

class Distributor {
 public:
  Distributor(const Distribution& job, const RowPlan& plan, const TaskInput& input)
      : job_(job),
        plan_(plan),
        input_(input),
        is_stored_(std::ranges::any_of(
            job.chunks, [](const RowChunk& chunk) { return chunk.head != nullptr; })),
        files_(plan.files.size()),
        total_rows_(std::ssize(job.destination_of_row) -
                    std::ranges::count(job.destination_of_row, kNowhere)) {}

  Status RunTask(size_t task) {
    const RowPlan::Run run = plan_.tasks[task];
    if (run.end - run.first == 1) return WriteRowGroup(run.first, input_[task]);

    ARROW_ASSIGN_OR_RAISE(const arrow::RecordBatchVector batches, Join(input_[task]));
    std::vector<std::vector<std::vector<int32_t>>> rows_of(batches.size());
    for (size_t i = 0; i < batches.size(); ++i) {
      rows_of[i].resize(run.end - run.first);
      const auto* row_groups = batches[i]->column_data().back()->GetValues<int32_t>(1);
      for (int32_t row = 0; row < batches[i]->num_rows(); ++row) {
        rows_of[i][row_groups[row] - run.first].push_back(row);
      }
    }
    for (int32_t row_group = run.first; row_group < run.end; ++row_group) {
      std::vector<Piece> pieces;
      for (size_t i = 0; i < batches.size(); ++i) {
        const std::vector<int32_t>& rows = rows_of[i][row_group - run.first];
        if (rows.empty()) continue;
        ARROW_ASSIGN_OR_RAISE(auto taken, TakeRows(*batches[i], rows));
        pieces.emplace_back([taken] { return taken; });
      }
      ARROW_RETURN_NOT_OK(WriteRowGroup(row_group, pieces));
    }
    return Status::OK();
  }

 private:
  /// Neighbours become one batch where they have one schema. Stored and new rows do not.
  static Result<arrow::RecordBatchVector> Join(const std::vector<Piece>& pieces) {
    std::vector<arrow::RecordBatchVector> runs;
    for (const Piece& piece : pieces) {
      ARROW_ASSIGN_OR_RAISE(auto rows, piece());
      if (runs.empty() || !runs.back()[0]->schema()->Equals(*rows->schema())) runs.emplace_back();
      runs.back().push_back(std::move(rows));
    }
    arrow::RecordBatchVector joined;
    for (arrow::RecordBatchVector& run : runs) {
      ARROW_ASSIGN_OR_RAISE(joined.emplace_back(), arrow::ConcatenateRecordBatches(run));
      run.clear();
    }
    return joined;
  }

  Result<Layouts> LayoutsOf(const RowPlan::File& file,
                            const std::vector<Piece>& first_pieces) const {
    if (const HeadStart* head_start = HeadStartOf(file.row_groups.first))
      return head_start->layouts;
    std::vector<const Piece*> pieces;
    std::vector<const Piece*> all_rows;
    for (int32_t row_group = file.row_groups.first; row_group < file.row_groups.end; ++row_group) {
      const int32_t task = plan_.task_of_row_group[row_group];
      if (plan_.tasks[task].end - plan_.tasks[task].first == 1) {
        pieces.insert(pieces.end(), input_.samples(task).begin(), input_.samples(task).end());
        for (const Piece& piece : input_[task]) all_rows.push_back(&piece);
      } else {  // A file that shares a task has just this row group, which is loaded already.
        for (const Piece& piece : first_pieces) pieces.push_back(&piece);
        all_rows = pieces;
      }
    }
    // The threads of its other row groups wait for this, and stored rows take a while to load.
    const int threads = is_stored_ ? std::min(ThreadCount(job_.resources.threads),
                                              file.row_groups.end - file.row_groups.first)
                                   : 1;
    return ChooseLayouts(*job_.schema, job_.forced_layouts, pieces, all_rows, threads);
  }

  Result<OpenFile::Started> Start(const RowPlan::File& file,
                                  const std::vector<Piece>& first_pieces) const {
    ARROW_ASSIGN_OR_RAISE(Layouts layouts, LayoutsOf(file, first_pieces));
    OpenFile::Started started;
    ARROW_ASSIGN_OR_RAISE(started.sink, job_.open(file.destination));
    ARROW_ASSIGN_OR_RAISE(started.plan, PlanFile(started.sink->format(), job_.schema,
                                                 std::move(layouts), job_.reads));
    return started;
  }

  const HeadStart* HeadStartOf(int32_t row_group) const {
    const auto found = job_.head_starts.find(plan_.destination_of_row_group[row_group]);
    return found != job_.head_starts.end() ? &found->second : nullptr;
  }

  Result<std::unique_ptr<RowEncoder>> EncoderOf(int32_t row_group, const PlannedFile& file) const {
    const HeadStart* head_start = HeadStartOf(row_group);
    return head_start != nullptr && head_start->encoder ? head_start->encoder() : file.NewEncoder();
  }

  Status WriteRowGroup(int32_t row_group, const std::vector<Piece>& pieces) {
    const size_t file = plan_.file_of_row_group[row_group];
    ARROW_ASSIGN_OR_RAISE(OpenFile::Started * started, files_[file].started.Get([&] {
      return Start(plan_.files[file], pieces);
    }));
    OpenFile::Encoded encoded{};
    {
      ARROW_ASSIGN_OR_RAISE(const auto encoder, EncoderOf(row_group, *started->plan));
      for (const Piece& piece : pieces) {
        ARROW_ASSIGN_OR_RAISE(auto rows, piece());
        ARROW_ASSIGN_OR_RAISE(rows, rows->RemoveColumn(rows->num_columns() - 1));
        ARROW_ASSIGN_OR_RAISE(rows, started->sink->Complete(rows, row_group, encoded.rows));
        ARROW_RETURN_NOT_OK(encoder->Append(*rows));
        encoded.rows += rows->num_rows();
        Report(rows->num_rows());
      }
      ARROW_ASSIGN_OR_RAISE(encoded.row_group, encoder->Finish());
    }
    return AppendInTurn(file, *started, row_group, std::move(encoded));
  }

  /// Whichever thread finds the file free appends all that is ready; the others go on encoding.
  Status AppendInTurn(size_t index, OpenFile::Started& started, int32_t row_group,
                      OpenFile::Encoded encoded) {
    OpenFile& file = files_[index];
    const RowPlan::Run run = plan_.files[index].row_groups;
    std::unique_lock lock(file.mutex);
    file.waiting.emplace(row_group, std::move(encoded));
    if (std::exchange(file.is_being_appended_to, true)) return Status::OK();
    while (const auto next = file.waiting.extract(run.first + file.appended)) {
      lock.unlock();
      ARROW_RETURN_NOT_OK(
          started.sink->Append(*started.plan, *next.mapped().row_group, next.mapped().rows));
      lock.lock();
      ++file.appended;
    }
    file.is_being_appended_to = false;
    if (run.first + file.appended != run.end) return Status::OK();
    return std::exchange(started, {}).sink->Finish();
  }

  void Report(int64_t rows) {
    if (!job_.on_progress) return;
    const std::scoped_lock lock(progress_mutex_);
    rows_done_ += rows;
    job_.on_progress(
        {.stage = Progress::Stage::kWriting,
         .rows = rows_done_,
         .fraction = static_cast<double>(rows_done_) / static_cast<double>(total_rows_)});
  }

  const Distribution& job_;
  const RowPlan& plan_;
  const TaskInput& input_;
  const bool is_stored_;
  std::vector<OpenFile> files_;
  const int64_t total_rows_;
  std::mutex progress_mutex_;
  int64_t rows_done_ = 0;
};

}  // namespace

int64_t UsualRowGroupBytes(const Resources& resources) {
  // For JSON events that is about 180,000 rows, and 20 MB in the file.
  constexpr int64_t kMostBytes = int64_t{64} << 20;
  return std::clamp<int64_t>(resources.memory_limit / 8, 1, kMostBytes);
}

Result<Layouts> ChooseLayouts(const arrow::Schema& schema, const Layouts& forced,
                              const std::vector<const Piece*>& pieces,
                              const std::vector<const Piece*>& all_rows, int threads) {
  SchemaSampler sampler(schema, forced);
  const size_t sampled = sampler.needs_rows() ? std::min(pieces.size(), kSampledPieces) : 0;
  struct Pick {
    const Piece* piece;
    int64_t rows_wanted = 0;
    std::shared_ptr<arrow::RecordBatch> rows;
  };
  std::vector<Pick> picks;
  for (size_t i = 0; i < sampled; ++i) {
    const Piece* piece = pieces[(2 * i + 1) * pieces.size() / (2 * sampled)];
    if (picks.empty() || picks.back().piece != piece) picks.push_back({piece});
    picks.back().rows_wanted += LayoutSampler::kSampledRows / static_cast<int64_t>(sampled);
  }
  for (std::span rest(picks); !rest.empty();) {
    const std::span wave = rest.first(std::min<size_t>(rest.size(), threads));
    rest = rest.subspan(wave.size());
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(wave), threads, [&](int64_t i, int /*worker*/) {
      return (*wave[i].piece)().Value(&wave[i].rows);
    }));
    for (Pick& pick : wave) {
      ARROW_RETURN_NOT_OK(sampler.Add(*std::exchange(pick.rows, nullptr), pick.rows_wanted));
    }
  }
  for (size_t i = 0; i < all_rows.size() && sampler.needs_pinned_values(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, (*all_rows[i])());
    ARROW_RETURN_NOT_OK(sampler.Add(*rows, 0));
  }
  return sampler.Choose();
}

Status Distribute(Distribution distribution) {
  const int threads = ThreadCount(distribution.resources.threads);
  const RowPlan plan =
      PlanRows(distribution.chunks, distribution.destinations, RowGroupBytes(distribution), threads,
               distribution.destination_of_row);
  ARROW_ASSIGN_OR_RAISE(
      const auto input,
      TaskInput::Make(distribution.chunks, plan, distribution.destination_of_row, threads));
  Distributor distributor(distribution, plan, *input);
  return ParallelForWithHelp(std::ssize(plan.tasks), threads,
                             [&](int64_t task) { return distributor.RunTask(task); });
}

}  // namespace varlake
