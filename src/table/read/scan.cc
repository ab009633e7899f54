#include <atomic>
#include <limits>
#include <set>

#include "varlake/table.h"
#include "varlake/table/inspect/missing_paths.h"
#include "varlake/table/read/batch_stream.h"
#include "varlake/table/read/dictionary_scan.h"
#include "varlake/table/read/query.h"
#include "varlake/table/read/scan_source.h"

namespace varlake {
namespace {

class ParallelScan : public ScanReader {
 public:
  ParallelScan(ScanSource source, Query query, std::shared_ptr<ReadMeter> meter,
               const ScanOptions& options)
      : source_(std::move(source)),
        query_(std::move(query)),
        to_open_(query_.SlicesToOpen(source_)),
        meter_(std::move(meter)),
        limit_(options.limit.value_or(std::numeric_limits<int64_t>::max())),
        stream_(limit_ == 0 ? 0 : ThreadCount(options.resources.threads),
                options.resources.memory_limit / 4, [this] { return NextTask(); }) {}

  std::shared_ptr<arrow::Schema> schema() const override { return query_.schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    if (rows_ == limit_) return Close();
    ARROW_ASSIGN_OR_RAISE(*batch, stream_.Next());
    if (*batch == nullptr) return Status::OK();
    if ((*batch)->num_rows() > limit_ - rows_) *batch = (*batch)->Slice(0, limit_ - rows_);
    rows_ += (*batch)->num_rows();
    return Status::OK();
  }

  Status Close() override {
    stream_.Cancel();
    return Status::OK();
  }

  ScanStatistics statistics() const override {
    ScanStatistics statistics{
        .row_groups = {.total = row_groups_},
        // A small file's columns are fetched again after they came with its footer.
        .bytes = {.read = std::min(meter_->bytes(), source_.bytes), .total = source_.bytes},
        .rows = rows_};
    for (const auto& [path, bytes] : meter_->columns()) {
      ++statistics.columns.total;
      if (bytes != 0) statistics.column_bytes.emplace_back(path, bytes);
    }
    statistics.columns.read = std::ssize(statistics.column_bytes);
    const std::scoped_lock lock(mutex_);
    statistics.files = {.read = std::ssize(files_read_), .total = source_.files};
    statistics.row_groups.read = row_groups_read_;
    return statistics;
  }

  std::vector<std::string> warnings() const override {
    return WarnOfMissingPaths(source_, *meter_, query_.uses());
  }

 private:
  Result<BatchStream::Task> NextTask() {
    while (true) {
      if (slice_ == nullptr || next_row_group_ == slice_->row_groups().size()) {
        while (next_slice_ != to_open_.size() && !to_open_[next_slice_]) ++next_slice_;
        if (next_slice_ == to_open_.size()) break;
        ARROW_ASSIGN_OR_RAISE(slice_, source_.slices[next_slice_++]());
        next_row_group_ = 0;
        row_groups_ += std::ssize(slice_->row_groups());
        continue;
      }
      const size_t index = next_row_group_++;
      if (!query_.MayMatch(*slice_->row_groups()[index])) continue;
      return [this, slice = slice_, index](const BatchStream::Emit& emit) {
        return ReadRowGroup(*slice, index, emit);
      };
    }
    return BatchStream::Task();
  }

  Status ReadRowGroup(SliceReader& slice, size_t index, const BatchStream::Emit& emit) {
    const RowGroup& rows = *slice.row_groups()[index];
    {
      const std::scoped_lock lock(mutex_);
      ++row_groups_read_;
      files_read_.insert(rows.file_name());
    }
    return query_.Run(slice, index, emit);
  }

  const ScanSource source_;
  const Query query_;
  /// By slice.
  const std::vector<bool> to_open_;
  const std::shared_ptr<ReadMeter> meter_;
  const int64_t limit_;
  int64_t rows_ = 0;

  std::shared_ptr<SliceReader> slice_;
  size_t next_slice_ = 0;
  size_t next_row_group_ = 0;
  std::atomic<int64_t> row_groups_ = 0;

  mutable std::mutex mutex_;
  int64_t row_groups_read_ = 0;
  std::set<std::string> files_read_;

  /// Last, so that its threads start after and stop before all that they use.
  BatchStream stream_;
};

enum class Text : uint8_t { kPlain, kAsStored };

Result<std::shared_ptr<ScanReader>> Start(ScanSource source, const ScanOptions& options,
                                          std::shared_ptr<ReadMeter> meter, Text text) {
  ARROW_ASSIGN_OR_RAISE(Query query, Query::Bind(source, options));
  if (text == Text::kAsStored) query.KeepDictionaries();
  return std::make_shared<ParallelScan>(std::move(source), std::move(query), std::move(meter),
                                        options);
}

Result<std::shared_ptr<ScanReader>> Open(const std::vector<std::string>& sources,
                                         const ScanOptions& options, Text text) {
  if (options.limit.value_or(0) < 0) return UsageError("the limit must not be negative");
  auto meter = std::make_shared<ReadMeter>();
  ARROW_ASSIGN_OR_RAISE(ScanSource source, ScanSource::Open(sources, options, meter));
  return Start(std::move(source), options, std::move(meter), text);
}

}  // namespace

Result<std::shared_ptr<ScanReader>> Scan(const std::vector<std::string>& sources,
                                         const ScanOptions& options) {
  return Open(sources, options, Text::kPlain);
}

Result<std::shared_ptr<ScanReader>> ScanKeepingDictionaries(const std::vector<std::string>& sources,
                                                            const ScanOptions& options) {
  return Open(sources, options, Text::kAsStored);
}

Result<std::shared_ptr<ScanReader>> StartScan(ScanSource source, const ScanOptions& options,
                                              std::shared_ptr<ReadMeter> meter) {
  return Start(std::move(source), options, std::move(meter), Text::kPlain);
}

}  // namespace varlake
