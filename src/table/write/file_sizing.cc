#include "varlake/table/write/file_sizing.h"

#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "varlake/hudi/file_name.h"
#include "varlake/shredding/infer.h"
#include "varlake/table/files/hudi_sinks.h"
#include "varlake/table/files/row_plan.h"

namespace varlake {
namespace {

/// A file group up to this size is rewritten for any new row; a larger one only for as many staged
/// bytes as it has. So the cost of a write follows its input, not the table.
constexpr int64_t kAlwaysCheapBytes = int64_t{4} << 20;

/// With so many small file groups in a partition, adding none matters more than keeping to logs.
constexpr int64_t kCrowd = 4;

/// More than Hudi's meta columns add to a row, and than a footer takes.
constexpr int64_t kMostBytesAddedPerRow = 64;
constexpr int64_t kMostFooterBytes = int64_t{256} << 10;

constexpr int64_t kSampleBytes = int64_t{2} << 20;
constexpr int64_t kSamplePieces = 2;
constexpr int64_t kLayoutRows = 1024;

int64_t SizeOf(const hudi::FileSlice& slice) {
  int64_t bytes = slice.base_file ? slice.base_file->size : 0;
  for (const hudi::DataFile& log : slice.log_files) bytes += log.size;
  return bytes;
}

bool MayRewriteForInserts(const Snapshot& table) {
  // Change files of the two leaner modes name keys, which a keyless table makes up only later.
  const hudi::TableConfig& config = table.config();
  if (config.key_fields.empty() &&
      (config.cdc == hudi::CdcMode::kOpKeyOnly || config.cdc == hudi::CdcMode::kDataBefore)) {
    return false;
  }
  // A pending compaction will write the next base file of its file groups itself.
  return std::ranges::none_of(table.timeline.instants(), [](const hudi::Instant& instant) {
    return !instant.is_completed() && instant.action == hudi::Action::kCompaction;
  });
}

/// The slices of one partition that could take its new rows, the cheapest first.
std::vector<size_t> Candidates(const Snapshot& table, std::vector<size_t> slices,
                               const std::vector<SliceEdit>& edits, int64_t cheap_bytes) {
  const bool copies = table.config().type == hudi::TableType::kCopyOnWrite;
  const auto cost = [&](size_t slice) {
    return copies && edits[slice].changes_rows() ? 0 : SizeOf(table.slices[slice]);
  };
  std::erase_if(slices, [&](size_t slice) {
    return !table.slices[slice].base_file || cost(slice) > cheap_bytes;
  });
  if (!copies) {
    const bool crowded = std::ssize(slices) >= kCrowd;
    std::erase_if(slices, [&](size_t slice) {
      const bool has_logs = !table.slices[slice].log_files.empty();
      const bool is_edited = edits[slice].changes_rows();
      // Java takes the before images of a rewrite from the previous base file alone.
      return crowded ? has_logs && is_edited : has_logs || is_edited;
    });
  }
  std::ranges::sort(slices, {}, [&](size_t slice) {
    return std::pair(cost(slice), SizeOf(table.slices[slice]));
  });
  return slices;
}

Result<int64_t> EncodedSize(FileFormat format, const std::shared_ptr<arrow::Schema>& schema,
                            const Layouts& forced, const arrow::RecordBatchVector& batches) {
  SchemaSampler sampler(*schema, forced);
  for (const auto& batch : batches) ARROW_RETURN_NOT_OK(sampler.Add(*batch, kLayoutRows));
  ARROW_ASSIGN_OR_RAISE(const auto plan, PlanFile(format, schema, sampler.Choose()));
  const auto encoder = plan->NewEncoder();
  const std::string instant = hudi::FormatInstantTime(hudi::SystemTime(), hudi::TimeZone::kUtc);
  const std::string file_id = hudi::NewFileId();
  RowOrigin origin{.instant = instant, .file_name = file_id};
  for (const auto& batch : batches) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, AddMetaColumns(*batch, *schema, origin));
    ARROW_RETURN_NOT_OK(encoder->Append(*rows));
    origin.first_row += rows->num_rows();
  }
  ARROW_ASSIGN_OR_RAISE(const auto row_group, encoder->Finish());
  const auto counter = std::make_shared<arrow::io::MockOutputStream>();
  const auto writer = plan->NewWriter(counter);
  ARROW_RETURN_NOT_OK(writer->Append(*row_group));
  ARROW_RETURN_NOT_OK(writer->Finish());
  return counter->GetExtentBytesWritten();
}

}  // namespace

FileSizer::FileSizer(std::span<const RowChunk> chunks, FileFormat format,
                     std::shared_ptr<arrow::Schema> schema, const Layouts& forced_layouts,
                     int64_t file_bytes, const Routing& routing)
    : chunks_(chunks),
      format_(format),
      schema_(std::move(schema)),
      forced_layouts_(forced_layouts),
      file_bytes_(file_bytes),
      new_rows_(routing.partitions.size()) {
  VisitStretches(chunks, std::span(routing.destination_of_row),
                 [&](const RowChunk& chunk, std::span<const int32_t> rows) {
                   if (rows[0] >= std::ssize(new_rows_)) return;
                   new_rows_[rows[0]].rows += std::ssize(rows);
                   new_rows_[rows[0]].staged_bytes += std::ssize(rows) * chunk.row_bytes();
                 });
}

Status FileSizer::FillSmallFiles(const Snapshot& table, Routing& routing) {
  if (table.slices.empty() || !MayRewriteForInserts(table)) return Status::OK();
  std::map<std::string_view, std::vector<size_t>> slices_of;
  for (size_t i = 0; i < table.slices.size(); ++i) {
    // What is nearly full would only be rewritten to no end.
    if (SizeOf(table.slices[i]) >= file_bytes_ - file_bytes_ / 5) continue;
    slices_of[table.slices[i].partition].push_back(i);
  }
  std::vector<int32_t> target(new_rows_.size());
  std::iota(target.begin(), target.end(), 0);
  for (size_t partition = 0; partition < new_rows_.size(); ++partition) {
    const NewRows& rows = new_rows_[partition];
    if (rows.rows == 0) continue;
    for (const size_t slice :
         Candidates(table, slices_of[routing.partitions[partition]], routing.edits,
                    std::max(kAlwaysCheapBytes, rows.staged_bytes))) {
      ARROW_ASSIGN_OR_RAISE(const bool fits, Fits(rows, file_bytes_ - SizeOf(table.slices[slice])));
      if (!fits) continue;
      target[partition] = static_cast<int32_t>(routing.DestinationOfSlice(slice));
      routing.edits[slice].inserts = rows.rows;
      break;
    }
  }
  for (int32_t& destination : routing.destination_of_row) {
    if (destination >= 0 && destination < std::ssize(target)) destination = target[destination];
  }
  return Status::OK();
}

Result<int64_t> FileSizer::StagedBytesPerFile(size_t partition) {
  const NewRows& rows = new_rows_[partition];
  ARROW_ASSIGN_OR_RAISE(const bool fits, Fits(rows, file_bytes_));
  if (fits) return 0;
  ARROW_ASSIGN_OR_RAISE(const double ratio, DiskBytesPerStagedByte());
  // Rows larger than a file would otherwise leave empty files between them.
  return 1 + std::max(static_cast<int64_t>(static_cast<double>(file_bytes_) / ratio),
                      rows.staged_bytes / rows.rows);
}

Result<bool> FileSizer::Fits(const NewRows& rows, int64_t room) {
  if (rows.rows == 0 ||
      rows.staged_bytes + rows.rows * kMostBytesAddedPerRow + kMostFooterBytes <= room) {
    return true;
  }
  ARROW_ASSIGN_OR_RAISE(const double ratio, DiskBytesPerStagedByte());
  return static_cast<double>(rows.staged_bytes) * ratio <= static_cast<double>(room);
}

Result<double> FileSizer::DiskBytesPerStagedByte() {
  if (ratio_) return *ratio_;
  // Small files compress worse, so their sample is small too.
  const int64_t wanted = std::min(kSampleBytes / 4, file_bytes_) * 4;
  const int64_t pieces = std::clamp(wanted / (1 + chunks_[0].bytes), int64_t{1}, int64_t{64});
  const int64_t count = std::min(std::max(pieces, kSamplePieces), std::ssize(chunks_));
  arrow::RecordBatchVector batches;
  int64_t staged_bytes = 0;
  for (int64_t i = 0; i < count; ++i) {
    size_t place = (2 * i + 1) * chunks_.size() / (2 * count);
    while (chunks_[place].is_costly) --place;
    const RowChunk& chunk = chunks_[place];
    ARROW_ASSIGN_OR_RAISE(const auto rows, chunk.load());
    batches.push_back(rows->Slice(0, 1 + wanted / count / chunk.row_bytes()));
    staged_bytes += batches.back()->num_rows() * chunk.row_bytes();
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t size,
                        EncodedSize(format_, schema_, forced_layouts_, batches));
  return ratio_.emplace(static_cast<double>(size) / static_cast<double>(staged_bytes));
}

}  // namespace varlake
