#include "varlake/table/write/commit_files.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/files/distribute.h"
#include "varlake/table/files/hudi_sinks.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/write/change_file.h"
#include "varlake/table/write/file_sizing.h"

namespace varlake {
namespace {

/// Above the number of any row group, so that the sequence numbers of one commit stay unique.
constexpr int64_t kFirstAvroTask = 1'000'000'000;
/// Likewise above those, for each task of a spread write.
constexpr int64_t kTasksPerWorkerTask = 10 * kFirstAvroTask;

/// Keeps the rows of a base file's row group that an edit supersedes, or else the others.
void KeepRows(const SliceEdit& edit, bool superseded, const RowGroup& row_group,
              std::vector<int32_t>& rows) {
  auto next = std::ranges::lower_bound(edit.superseded, row_group.first_row());
  std::erase_if(rows, [&](int32_t row) {
    const int64_t position = row_group.first_row() + row;
    while (next != edit.superseded.end() && *next < position) ++next;
    return (next != edit.superseded.end() && *next == position) != superseded;
  });
}

class CommitFiles {
 public:
  CommitFiles(const WriteTarget& target, const std::string& avro_schema, TableChange& change,
              hudi::Transaction& transaction)
      : target_(target),
        table_(*target.table),
        resources_(target.options.resources),
        avro_schema_(avro_schema),
        chunks_(change.chunks),
        early_(change.early),
        without_documents_(change.without_documents),
        routing_(change.routing),
        commit_{.transaction = &transaction,
                .schema = hudi::WithMetaColumns(*change.schema),
                .logs_changes = table_.config().cdc != hudi::CdcMode::kOff,
                .base_format = table_.config().base_format,
                .first_task = change.task * kTasksPerWorkerTask},
        limits_(routing_.DestinationOfSlice(table_.slices.size())) {}

  Status Write() && {
    ARROW_ASSIGN_OR_RAISE(commit_.avro_schema, hudi::WithMetaFields(avro_schema_));
    ARROW_RETURN_NOT_OK(SizeFiles());
    std::vector<size_t> logged;
    std::vector<size_t> rewritten;
    for (size_t slice = 0; slice < routing_.edits.size(); ++slice) {
      if (!routing_.edits[slice].changes_rows()) continue;
      (GetsLog(table_, routing_.edits[slice]) ? logged : rewritten).push_back(slice);
      limits_[routing_.DestinationOfSlice(slice)].even_if_empty = true;
    }
    ARROW_RETURN_NOT_OK(AnnounceLogs(commit_, table_.slices, logged));
    if (target_.options.log_format == LogFormat::kAvro) ARROW_RETURN_NOT_OK(WriteAvroLogs(logged));
    if (commit_.logs_changes) ARROW_RETURN_NOT_OK(SpoolChanges(rewritten));
    ARROW_RETURN_NOT_OK(AddStoredRows(rewritten));
    Distribution distribution{.chunks = std::move(chunks_),
                              .destination_of_row = std::move(routing_.destination_of_row),
                              .destinations = limits_,
                              .open = [this](size_t destination) { return Open(destination); },
                              .schema = commit_.schema,
                              .forced_layouts = target_.forced_layouts,
                              .reads = {.key_columns = table_.config().key_fields},
                              .resources = resources_,
                              .on_progress = target_.options.on_progress};
    early_.ApplyTo(distribution, without_documents_);
    return Distribute(std::move(distribution));
  }

 private:
  Status SizeFiles() {
    FileSizer sizer(chunks_, static_cast<FileFormat>(commit_.base_format), commit_.schema,
                    target_.forced_layouts, target_.options.file_bytes.value_or(kDefaultFileBytes),
                    routing_);
    if (target_.options.operation != WriteOperation::kOverwrite) {
      ARROW_RETURN_NOT_OK(sizer.FillSmallFiles(table_, routing_));
    }
    for (size_t partition = 0; partition < routing_.partitions.size(); ++partition) {
      ARROW_ASSIGN_OR_RAISE(limits_[partition].file_bytes, sizer.StagedBytesPerFile(partition));
    }
    return Status::OK();
  }

  /// By destination.
  std::vector<bool> Marked(const std::vector<size_t>& slices) const {
    std::vector<bool> marked(limits_.size());
    for (const size_t slice : slices) marked[routing_.DestinationOfSlice(slice)] = true;
    return marked;
  }

  /// Distribute() then has nothing left to do for these slices.
  Status WriteAvroLogs(const std::vector<size_t>& slices) {
    const std::vector<bool> is_log = Marked(slices);
    const int threads = ThreadCount(resources_.threads);
    const auto complete = [&](const AvroSpool::Part& part) {
      const hudi::FileSlice& slice = table_.slices[part.destination - routing_.partitions.size()];
      return AddMetaColumns(*part.rows, *commit_.schema,
                            {.instant = commit_.transaction->instant_time(),
                             .task = commit_.first_task + kFirstAvroTask + part.chunk,
                             .first_row = part.first_row,
                             .partition = slice.partition,
                             .file_name = slice.file_id});
    };
    ARROW_ASSIGN_OR_RAISE(const auto record, hudi::ParseAvroSchema(commit_.avro_schema));
    AvroSpool spool;
    ARROW_RETURN_NOT_OK(
        spool.Fill(chunks_, routing_.destination_of_row, is_log, *record, threads, complete));
    for (int32_t& destination : routing_.destination_of_row) {
      if (destination != kNowhere && is_log[destination]) destination = kNowhere;
    }
    return ParallelFor(std::ssize(slices), threads, [&](int64_t i, int /*worker*/) {
      const size_t destination = routing_.DestinationOfSlice(slices[i]);
      limits_[destination].even_if_empty = false;
      return WriteAvroLog(commit_, table_.slices[slices[i]], spool, destination,
                          routing_.edits[slices[i]].deletes);
    });
  }

  Status SpoolChanges(const std::vector<size_t>& slices) {
    ARROW_ASSIGN_OR_RAISE(image_type_, hudi::ParseAvroSchema(avro_schema_));
    // Only one mode stores after images; the others need just the keys.
    const hudi::AvroType no_columns{.kind = hudi::AvroType::Kind::kRecord};
    const bool stores_after = table_.config().cdc == hudi::CdcMode::kDataBeforeAfter;
    return changes_.Fill(chunks_, routing_.destination_of_row, Marked(slices),
                         stores_after ? *image_type_ : no_columns, ThreadCount(resources_.threads));
  }

  /// Puts the rows that rewritten slices keep in front of the input.
  Status AddStoredRows(const std::vector<size_t>& slices) {
    if (slices.empty()) return Status::OK();
    std::vector<const hudi::FileSlice*> files;
    files.reserve(slices.size());
    for (const size_t slice : slices) files.push_back(&table_.slices[slice]);
    const auto sieve = [&](size_t i, const RowGroup& row_group, std::vector<int32_t>& rows) {
      KeepRows(routing_.edits[slices[i]], /*superseded=*/false, row_group, rows);
      return Status::OK();
    };
    ARROW_ASSIGN_OR_RAISE(const std::vector<StoredRows> stored,
                          ReadStoredRows(target_.table, files, commit_.schema, resources_, sieve));
    std::vector<RowChunk> chunks;
    std::vector<int32_t> destinations;
    for (size_t i = 0; i < slices.size(); ++i) {
      const size_t destination = routing_.DestinationOfSlice(slices[i]);
      chunks.insert(chunks.end(), stored[i].chunks.begin(), stored[i].chunks.end());
      destinations.insert(destinations.end(), stored[i].rows, static_cast<int32_t>(destination));
      limits_[destination].row_group_bytes = stored[i].row_group_bytes;
    }
    chunks_.insert(chunks_.begin(), chunks.begin(), chunks.end());
    routing_.destination_of_row.insert(routing_.destination_of_row.begin(), destinations.begin(),
                                       destinations.end());
    return Status::OK();
  }

  Result<std::unique_ptr<FileSink>> Open(size_t destination) {
    if (destination < routing_.partitions.size()) {
      return OpenBaseFile(commit_, routing_.partitions[destination]);
    }
    const size_t slice = destination - routing_.partitions.size();
    const SliceEdit& edit = routing_.edits[slice];
    if (GetsLog(table_, edit)) return OpenLogFile(commit_, table_.slices[slice], edit.deletes);

    hudi::WriteStat stat = StatOfSuccessor(table_.slices[slice]);
    stat.num_inserts = edit.inserts;
    stat.num_updates = edit.updates;
    stat.num_deletes = std::ssize(edit.superseded) - edit.updates;
    return OpenRewrittenBaseFile(commit_, std::move(stat), [this, slice](hudi::WriteStat& done) {
      return commit_.logs_changes ? LogChanges(slice, done) : Status::OK();
    });
  }

  Status LogChanges(size_t slice, hudi::WriteStat& stat) {
    const SliceEdit& edit = routing_.edits[slice];
    const hudi::CdcMode mode = table_.config().cdc;
    std::vector<StoredRows> old_rows(1);
    if (!edit.superseded.empty()) {
      const auto sieve = [&](size_t /*i*/, const RowGroup& row_group, std::vector<int32_t>& rows) {
        KeepRows(edit, /*superseded=*/true, row_group, rows);
        return Status::OK();
      };
      const Resources share{
          .threads = 1, .memory_limit = resources_.memory_limit / ThreadCount(resources_.threads)};
      const auto columns = mode == hudi::CdcMode::kOpKeyOnly
                               ? hudi::WithMetaColumns(arrow::Schema(arrow::FieldVector{}))
                               : commit_.schema;
      ARROW_ASSIGN_OR_RAISE(
          old_rows, ReadStoredRows(target_.table, {&table_.slices[slice]}, columns, share, sieve));
    }
    return WriteChangeFile({.transaction = commit_.transaction,
                            .mode = mode,
                            .avro_schema = avro_schema_,
                            .image_type = image_type_.get(),
                            .new_rows = &changes_},
                           old_rows[0].chunks, routing_.DestinationOfSlice(slice), stat);
  }

  const WriteTarget& target_;
  const Snapshot& table_;
  const Resources& resources_;
  const std::string& avro_schema_;
  std::vector<RowChunk>& chunks_;
  const EarlyRowGroups& early_;
  const std::vector<RowChunk>& without_documents_;
  Routing& routing_;
  CommitTarget commit_;
  /// By destination.
  std::vector<DestinationLimits> limits_;
  std::shared_ptr<const hudi::AvroType> image_type_;
  AvroSpool changes_;
};

}  // namespace

bool GetsLog(const Snapshot& table, const SliceEdit& edit) {
  return table.config().type == hudi::TableType::kMergeOnRead && edit.inserts == 0 &&
         !edit.spares_a_double;
}

Status WriteCommitFiles(const WriteTarget& target, const std::string& avro_schema,
                        TableChange& change, hudi::Transaction& transaction) {
  return CommitFiles(target, avro_schema, change, transaction).Write();
}

}  // namespace varlake
