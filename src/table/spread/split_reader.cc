#include "varlake/table/spread/split_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/changes/change_reading.h"
#include "varlake/table/read/data_file.h"
#include "varlake/table/read/decoded_rows.h"
#include "varlake/table/read/position_merge.h"
#include "varlake/table/read/query.h"
#include "varlake/table/spread/wanted_columns.h"
#include "varlake/table/time_travel.h"

namespace varlake {
namespace {

using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

/// The batches of one task, which runs on a thread of its own.
class TaskReader : public arrow::RecordBatchReader {
 public:
  TaskReader(std::shared_ptr<arrow::Schema> schema, BatchStream::Task task,
             const Resources& resources)
      : schema_(std::move(schema)),
        // Far enough ahead to keep the consumer busy, and near enough to stay in the cache.
        stream_(1, std::min<int64_t>(resources.memory_limit / 4, 16 << 20),
                [next = std::move(task)]() mutable -> Result<BatchStream::Task> {
                  return std::exchange(next, nullptr);
                }) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return stream_.Next().Value(batch);
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  BatchStream stream_;
};

/// Runs a query on some row groups of a slice. Gives false if no more batches are wanted.
Result<bool> RunQuery(const Query& query, SliceReader& slice, const std::vector<size_t>& row_groups,
                      const BatchStream::Emit& emit) {
  bool go_on = true;
  for (size_t i = 0; i < row_groups.size() && go_on; ++i) {
    if (!query.MayMatch(*slice.row_groups()[row_groups[i]])) continue;
    ARROW_RETURN_NOT_OK(query.Run(slice, row_groups[i],
                                  [&](auto batch) { return go_on = emit(std::move(batch)); }));
  }
  return go_on;
}

class SplitOpener {
 public:
  SplitOpener(const Split& split, SplitRange range, const arrow::Schema& wanted,
              const SplitOptions& options)
      : split_(split), range_(range), wanted_(wanted), options_(options) {}

  Result<ReaderPtr> operator()(const FileSplit& source) const {
    ARROW_ASSIGN_OR_RAISE(ColumnarFile file, OpenFile(source.path, split_.bytes));
    arrow::FieldVector in_folders;
    arrow::FieldVector stored = file.schema->fields();
    for (const std::string& name : std::views::keys(source.folder_values)) {
      const auto is_it = [&](const std::shared_ptr<arrow::Field>& field) {
        return IsSameName(field->name(), name, options_.ignore_case);
      };
      const auto field = std::ranges::find_if(wanted_.fields(), is_it);
      if (field == wanted_.fields().end() || std::ranges::any_of(stored, is_it)) continue;
      stored.push_back(in_folders.emplace_back((*field)->WithName(name)));
    }
    ARROW_ASSIGN_OR_RAISE(auto row_groups, WithFolderColumns(std::move(file.row_groups), in_folders,
                                                             source.folder_values));
    return WithContext(
        Read(std::make_shared<SliceReader>(std::move(row_groups)), arrow::Schema(stored), ""),
        source.path);
  }

  Result<ReaderPtr> operator()(const SliceSplit& source) const {
    ARROW_ASSIGN_OR_RAISE(const auto columns, hudi::AvroToArrowSchema(source.avro_schema));
    const auto schema = hudi::WithMetaColumns(*hudi::WithoutMetaColumns(*columns));
    const hudi::FileSlice& slice = source.slice;
    if (slice.log_files.empty() && slice.base_file) {
      // With nothing to merge, the table's folder is spared a look from every task.
      ARROW_ASSIGN_OR_RAISE(ColumnarFile file,
                            OpenFile(slice.base_file->path, slice.base_file->size));
      return Read(std::make_shared<SliceReader>(std::move(file.row_groups)), *schema, source.where);
    }
    ARROW_ASSIGN_OR_RAISE(const hudi::Timeline now, OpenTimeline(source.table));
    const auto table = std::make_shared<const Snapshot>(now.CompletedBy(source.completed), schema);
    ARROW_ASSIGN_OR_RAISE(auto reader,
                          SliceReader::Open(table, slice, std::make_shared<ReadMeter>()));
    return Read(std::move(reader), *schema, source.where);
  }

  Result<ReaderPtr> operator()(const CommitSplit& source) const {
    ARROW_ASSIGN_OR_RAISE(
        ChangeRange feed,
        ChangeRange::Find(source.table, {.since = source.since, .until = source.until}));
    const auto found = std::ranges::find(feed.commits, source.commit, &hudi::Instant::time);
    if (found == feed.commits.end()) {
      return Status::IOError(source.table, ": cleaning has removed the changes of commit ",
                             source.commit);
    }
    const hudi::Instant commit = **found;
    ARROW_ASSIGN_OR_RAISE(ChangeSource opened,
                          OpenChangeSource(feed, {1, options_.resources.memory_limit}));
    const auto changes = std::make_shared<const ChangeSource>(std::move(opened));
    ARROW_ASSIGN_OR_RAISE(const auto all, CommitChangeTasks(*changes, commit));
    std::vector<BatchStream::Task> tasks;
    for (int64_t i = 0; i < std::ssize(all); ++i) {
      if (range_.Has(i, 1, std::ssize(all), split_)) tasks.push_back(all[i]);
    }
    ARROW_ASSIGN_OR_RAISE(const Query query, Bind(*changes->schema, {}, ""));
    const auto run = [changes, tasks, query, name = source.table](const BatchStream::Emit& emit) {
      Result<bool> go_on = true;
      for (size_t i = 0; i < tasks.size() && go_on.ValueOr(false); ++i) {
        ARROW_RETURN_NOT_OK(tasks[i]([&](std::shared_ptr<arrow::RecordBatch> batch) {
          SliceReader rows({std::make_shared<DecodedRows>(name, std::move(batch))});
          if (go_on.ValueOr(false)) go_on = RunQuery(query, rows, {0}, emit);
          return go_on.ValueOr(false);
        }));
      }
      return go_on.status();
    };
    return std::make_shared<TaskReader>(query.schema(), run, options_.resources);
  }

 private:
  static Result<ColumnarFile> OpenFile(const std::string& path, int64_t size) {
    ARROW_ASSIGN_OR_RAISE(auto storage, StorageFor(path));
    return OpenDataFile({.storage = std::move(storage), .path = path, .length = size},
                        std::make_shared<ReadMeter>());
  }

  Result<Query> Bind(const arrow::Schema& stored, std::span<const RowGroupPtr> row_groups,
                     const std::string& on_commit_time) const {
    ARROW_ASSIGN_OR_RAISE(WantedColumns columns,
                          WantedColumns::Bind(wanted_, stored, row_groups, options_.ignore_case));
    std::string where = options_.where;
    arrow::FieldVector declared = columns.declared->fields();
    if (!on_commit_time.empty()) {
      where = fmt::format("({}) and ({})", on_commit_time, where.empty() ? "true" : where);
      const std::string name(hudi::kCommitTimeColumn);
      if (columns.declared->GetFieldIndex(name) < 0)
        declared.push_back(stored.GetFieldByName(name));
    }
    ExpressionPtr filter;
    if (!where.empty()) {
      ARROW_ASSIGN_OR_RAISE(filter, ParseFilter(where, arrow::Schema(declared)));
    }
    return Query::Of(std::move(columns.projection), std::move(filter), options_.unshred);
  }

  Result<ReaderPtr> Read(std::shared_ptr<SliceReader> slice, const arrow::Schema& stored,
                         const std::string& on_commit_time) const {
    const std::vector<int64_t> starts = StartsOf(slice->row_groups());
    std::vector<size_t> indices;
    std::vector<RowGroupPtr> row_groups;
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      const int64_t rows = starts[i + 1] - starts[i];
      if (rows == 0 || !range_.Has(starts[i], rows, starts.back(), split_)) continue;
      indices.push_back(i);
      row_groups.push_back(slice->row_groups()[i]);
    }
    ARROW_ASSIGN_OR_RAISE(const Query query, Bind(stored, row_groups, on_commit_time));
    const auto run = [query, slice = std::move(slice), indices](const BatchStream::Emit& emit) {
      return RunQuery(query, *slice, indices, emit).status();
    };
    return std::make_shared<TaskReader>(query.schema(), run, options_.resources);
  }

  const Split& split_;
  SplitRange range_;
  const arrow::Schema& wanted_;
  const SplitOptions& options_;
};

}  // namespace

Result<ReaderPtr> ReadSplit(const Split& split, SplitRange range, const arrow::Schema& wanted,
                            const SplitOptions& options) {
  return std::visit(SplitOpener(split, range, wanted, options), split.source);
}

}  // namespace varlake
