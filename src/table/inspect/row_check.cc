#include "varlake/table/inspect/row_check.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <atomic>

#include "varlake/expr/json_rows.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/inspect/replay.h"
#include "varlake/util/hash.h"
#include "varlake/variant/validate.h"

namespace varlake {
namespace {

using Check = Findings::Check;

/// Validates the Variants in cells, at any depth.
class VariantValidator {
 public:
  Status Validate(const Cells& cells, int64_t row) {
    if (cells.children().empty() && cells.type() != CellType::kVariant) return Status::OK();
    if (cells.IsNull(row)) return Status::OK();
    if (cells.type() == CellType::kVariant) {
      ++count_;
      ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
      return ValidateVariant(variant.metadata, variant.value);
    }
    const Cells::Range range =
        cells.type() == CellType::kStruct ? Cells::Range{row, row + 1} : cells.Entries(row);
    for (const Cells& child : cells.children()) {
      for (int64_t i = range.begin; i < range.end; ++i) ARROW_RETURN_NOT_OK(Validate(child, i));
    }
    return Status::OK();
  }

  int64_t count() const { return count_; }

 private:
  int64_t count_ = 0;
};

class RowChecker {
 public:
  RowChecker(const std::shared_ptr<const Snapshot>& table, const CommitRecord& record,
             const VerifyOptions& options, RowReader reader, Replay* replay, int64_t expected_rows,
             Findings& findings)
      : table_(*table),
        record_(record),
        options_(options),
        threads_(ThreadCount(options.write.resources.threads)),
        source_(ScanSource::Of(table, std::make_shared<ReadMeter>())),
        reader_(std::move(reader)),
        places_(source_, reader_),
        keys_(expected_rows, threads_, options.write.resources.memory_limit / 8),
        replay_(replay),
        findings_(findings) {}

  Status Run(VerifyReport& report) {
    // A slice that does not open is a finding, and must not end the walk.
    ScanSource checked = source_;
    for (size_t i = 0; i < checked.slices.size(); ++i)
      checked.slices[i] = [this, i] { return Open(i); };
    ARROW_RETURN_NOT_OK(VisitRowGroups(checked, threads_, [&](const RowGroupVisit& visit) {
      findings_.Passes(Check::kRow, CheckRowGroup(visit));
      return findings_.status();
    }));
    report.rows = rows_;
    report.variants = variants_;
    ARROW_RETURN_NOT_OK(CheckKeysAreUnique());
    if (replay_ == nullptr) return Status::OK();
    if (!findings_.has_failed(Check::kRow)) return replay_->Compare(places_, findings_);
    findings_.Warn("the input was not compared, as some rows cannot be read");
    return Status::OK();
  }

 private:
  std::shared_ptr<SliceReader> Open(size_t index) const {
    const auto slice = source_.slices[index]();
    if (!findings_.Passes(Check::kRow, slice.status())) {
      return std::make_shared<SliceReader>(std::vector<RowGroupPtr>());
    }
    const hudi::FileSlice& files = table_.slices[index];
    if (!files.base_file) return *slice;
    int64_t rows = 0;
    for (const RowGroupPtr& row_group : (*slice)->row_groups()) {
      if (row_group->file_name() == files.base_file->path) rows += row_group->num_rows();
    }
    const auto named = record_.files.find(JoinPath(files.partition, files.base_file->name));
    if (named != record_.files.end() && named->second.rows != rows) {
      findings_.Fail(Check::kFile, fmt::format("{} has {} rows, and its commit wrote {}",
                                               files.base_file->path, rows, named->second.rows));
    }
    return *slice;
  }

  Status CheckRowGroup(const RowGroupVisit& visit) {
    VariantValidator validator;
    std::vector<RowDigest> digests;
    const auto check = [&](const RowReader::Batch& batch) -> Result<bool> {
      ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> columns, CellsOf(*batch.values));
      for (const Cells& column : columns) {
        for (int64_t row = 0; row < column.length(); ++row) {
          const Status status = validator.Validate(column, row);
          if (!status.ok())
            return WithContext(status, "row ", batch.first_row + row, ": ", column.name());
        }
      }
      if (replay_ != nullptr)
        ARROW_RETURN_NOT_OK(DigestRows(*batch.values, *replay_->columns(), digests));
      Report(batch.values->num_rows());
      return true;
    };
    ARROW_RETURN_NOT_OK(reader_.Read(visit.rows(), nullptr, check));
    variants_ += validator.count();
    return AddKeys(visit, digests);
  }

  Status AddKeys(const RowGroupVisit& visit, const std::vector<RowDigest>& digests) {
    ARROW_ASSIGN_OR_RAISE(const auto* live_rows, visit.slice->LiveRows(visit.index));
    rows_ += live_rows != nullptr ? std::ssize(*live_rows) : visit.rows().num_rows();
    const hudi::TableConfig& config = table_.config();
    const bool has_keys = config.populates_meta_fields || !config.key_fields.empty();
    const bool per_partition = KeysArePerPartition(config);
    const int64_t first_origin = places_.Add(visit);
    size_t next_live = 0;
    std::string buffer;
    const auto add = [&](const RowKeys& batch, int64_t first) {
      for (int64_t i = 0; i < batch.keys->length(); ++i) {
        if (live_rows != nullptr) {
          if (next_live == live_rows->size() || (*live_rows)[next_live] != first + i) continue;
          ++next_live;
        }
        KeyVersion row{.origin = first_origin + first + i,
                       .key = ScopedKey(per_partition, table_.slices[visit.slice_number].partition,
                                        batch.keys->GetView(i), buffer)};
        if (has_keys) ARROW_RETURN_NOT_OK(keys_.Add(visit.worker, HashBytes(row.key), row));
        if (replay_ == nullptr) continue;
        row.ordering = batch.ordering->GetView(i);
        ARROW_RETURN_NOT_OK(replay_->AddStored(visit.worker, row, digests[first + i]));
      }
      return Status::OK();
    };
    return VisitRowKeys(table_, visit.rows(), add, OrderedAs::kWriter);
  }

  Status CheckKeysAreUnique() {
    int64_t repeated = 0;
    std::string least_key;
    std::array<int64_t, 2> origins{};
    const auto note = [&](std::span<const KeyVersion> rows) {
      if (rows.size() == 1) return;
      const std::scoped_lock lock(mutex_);
      if (repeated++ != 0 && rows[0].key > least_key) return;
      least_key = rows[0].key;
      origins = {rows[0].origin, rows[1].origin};
    };
    ARROW_RETURN_NOT_OK(ParallelFor(keys_.size(), threads_, [&](int64_t bucket, int /*worker*/) {
      return keys_.VisitKeys(bucket, note);
    }));
    if (repeated == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const std::string one, places_.Describe(origins[0]));
    ARROW_ASSIGN_OR_RAISE(const std::string other, places_.Describe(origins[1]));
    std::string message = fmt::format("keys with more than one row: {}, such as {} at {} and at {}",
                                      repeated, Quoted(least_key), one, other);
    if (table_.config().WasCreatedByVarlake()) {
      findings_.Fail(Check::kKey, std::move(message));
    } else {
      findings_.Warn(message + "; Hudi's plain INSERT allows that");
    }
    return Status::OK();
  }

  void Report(int64_t rows) {
    if (!options_.write.on_progress) return;
    const std::scoped_lock lock(mutex_);
    options_.write.on_progress({.rows = rows_read_ += rows});
  }

  const Snapshot& table_;
  const CommitRecord& record_;
  const VerifyOptions& options_;
  const int threads_;
  const ScanSource source_;
  const RowReader reader_;
  RowPlaces places_;
  KeyBuckets keys_;
  Replay* const replay_;
  Findings& findings_;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> variants_ = 0;
  std::mutex mutex_;
  int64_t rows_read_ = 0;
};

/// Only for sizing buckets, where too many do no harm.
int64_t ExpectedRows(const std::shared_ptr<const Snapshot>& table) {
  constexpr int64_t kLeastRowBytes = 16;
  return ScanSource::Of(table, nullptr).bytes / kLeastRowBytes;
}

}  // namespace

Status CheckRows(const std::shared_ptr<const Snapshot>& table, const CommitRecord& record,
                 const VerifyOptions& options, Findings& findings, VerifyReport& report) {
  const int64_t expected_rows = ExpectedRows(table);
  auto compared = std::make_shared<Snapshot>(*table);
  std::unique_ptr<Replay> replay;
  if (!options.against.empty()) {
    ARROW_ASSIGN_OR_RAISE(replay, Replay::Stage(*table, options, expected_rows));
    compared->schema = hudi::WithMetaColumns(*replay->columns());
    report.documents = replay->documents();
    for (const std::string& warning : replay->warnings()) findings.Warn(warning);
  }
  ARROW_ASSIGN_OR_RAISE(RowReader reader, RowReader::Make("*", *compared->schema));
  return RowChecker(compared, record, options, std::move(reader), replay.get(), expected_rows,
                    findings)
      .Run(report);
}

}  // namespace varlake
