#include "varlake/table/write/early_row_groups.h"

#include <arrow/type.h>

#include <algorithm>
#include <span>

#include "varlake/table/files/distribute.h"
#include "varlake/table/write/encoded_run.h"

namespace varlake {
namespace {

/// In a table without partitions.
constexpr int32_t kNewFileGroup = 0;

/// Another writer may have changed the table's columns or pins since.
bool StillSuit(const EarlyRowGroups& early, const Distribution& job) {
  const std::string& name = early.column->name();
  const auto forced = job.forced_layouts.find(name);
  return VariantPlaces(*job.schema) == std::vector{name} &&
         job.schema->GetFieldByName(name)->nullable() == early.column->nullable() &&
         (forced != job.forced_layouts.end()
              ? forced->second->Equals(*early.layout, /*check_metadata=*/true)
              : !early.is_layout_forced);
}

int64_t Sum(std::span<const RowChunk> chunks, int64_t RowChunk::* measure) {
  int64_t sum = 0;
  for (const RowChunk& chunk : chunks) sum += chunk.*measure;
  return sum;
}

/// The file of each run: all about equally large, and none beyond `most_bytes` unless that is 0.
std::vector<int64_t> DealIntoFiles(std::span<const int64_t> run_bytes, int64_t most_bytes) {
  std::vector<int64_t> files(run_bytes.size());
  if (most_bytes == 0) return files;
  const auto deal = [&](int64_t room) {
    int64_t file = 0;
    int64_t used = 0;
    for (size_t run = 0; run < files.size(); ++run) {
      if (used != 0 && used + run_bytes[run] > room) ++file, used = 0;
      used += run_bytes[run];
      files[run] = file;
    }
    return file;
  };
  // The least room that takes no more files.
  const int64_t last_file = deal(most_bytes);
  int64_t room = most_bytes;
  for (int64_t step = most_bytes / 2; step != 0; step /= 2) {
    if (deal(room - step) == last_file) room -= step;
  }
  deal(room);
  return files;
}

/// `rows` has the destination of each of the run's.
std::function<Result<std::unique_ptr<RowEncoder>>()> EncoderAround(std::shared_ptr<EncodedRun> run,
                                                                   std::span<const int32_t> rows,
                                                                   const std::string& column,
                                                                   const Distribution& job) {
  std::vector<uint8_t> kept;
  if (std::ranges::count(rows, kNowhere) != 0) {
    kept.reserve(rows.size());
    for (const int32_t destination : rows) kept.push_back(destination != kNowhere ? 1 : 0);
  }
  return
      [encoded = std::move(run), mask = std::move(kept), index = job.schema->GetFieldIndex(column),
       schema = job.schema, reads = job.reads]() -> Result<std::unique_ptr<RowEncoder>> {
        ARROW_ASSIGN_OR_RAISE(auto others, schema->RemoveField(index));
        ARROW_ASSIGN_OR_RAISE(const auto plan,
                              PlanFile(FileFormat::kParquet, std::move(others), {}, reads));
        if (mask.empty()) return encoded->pages().EncodeAround(index, plan->NewEncoder());
        ARROW_ASSIGN_OR_RAISE(const auto winners, encoded->pages().Filter(mask));
        return winners->EncodeAround(index, plan->NewEncoder());
      };
}

}  // namespace

void EarlyRowGroups::ApplyTo(Distribution& distribution,
                             const std::vector<RowChunk>& without_documents) const {
  if (runs.empty() || !StillSuit(*this, distribution)) return;
  const std::span chunks = std::span(distribution.chunks).last(without_documents.size());
  const std::span all_rows =
      std::span(distribution.destination_of_row).last(Sum(chunks, &RowChunk::rows));
  std::span rest = all_rows;
  std::vector<DestinationLimits>& destinations = distribution.destinations;
  const size_t first_destination = destinations.size();
  std::vector<int64_t> run_bytes;
  for (size_t passed = 0; const Run& run : runs) {
    const std::span own = chunks.subspan(run.first_chunk, run.chunks);
    rest = rest.subspan(Sum(chunks.subspan(passed, run.first_chunk - passed), &RowChunk::rows));
    passed = run.first_chunk;
    const std::span rows = rest.first(Sum(own, &RowChunk::rows));
    const int64_t kept = std::ranges::count(rows, kNewFileGroup);
    const size_t destination = first_destination + run_bytes.size();
    std::ranges::replace(rows, kNewFileGroup, static_cast<int32_t>(destination));
    run_bytes.push_back(kept * (1 + Sum(own, &RowChunk::bytes) / std::ssize(rows)));

    HeadStart& start = distribution.head_starts[destination];
    start.layouts = {{column->name(), layout}};
    const bool feeds_other_files = kept + std::ranges::count(rows, kNowhere) != std::ssize(rows);
    if (run.encoded == nullptr || kept == 0 || feeds_other_files) continue;
    start.encoder = EncoderAround(run.encoded, rows, column->name(), distribution);
    std::ranges::copy(std::span(without_documents).subspan(run.first_chunk, run.chunks),
                      own.begin());
  }
  for (const int64_t file : DealIntoFiles(run_bytes, destinations[kNewFileGroup].file_bytes)) {
    destinations.push_back({.shared_file = file});
  }
  // The other new rows came later, and so are planned last.
  std::ranges::replace(all_rows, kNewFileGroup, static_cast<int32_t>(destinations.size()));
  destinations.push_back({.file_bytes = destinations[kNewFileGroup].file_bytes});
  distribution.open = [open = distribution.open, first_destination](size_t destination) {
    return open(destination < first_destination ? destination : kNewFileGroup);
  };
}

}  // namespace varlake
