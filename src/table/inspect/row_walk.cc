#include "varlake/table/inspect/row_walk.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "varlake/util/parallel.h"
#include "varlake/util/stopping.h"

namespace varlake {

Status VisitRowGroups(const ScanSource& source, int threads,
                      const std::function<Status(const RowGroupVisit&)>& visit) {
  std::mutex mutex;
  RowGroupVisit next;
  size_t opened = 0;
  std::atomic<bool> failed = false;
  const auto take = [&]() -> Result<RowGroupVisit> {
    const std::scoped_lock lock(mutex);
    while (next.slice == nullptr || next.index == next.slice->row_groups().size()) {
      if (opened == source.slices.size()) return RowGroupVisit();
      next = {.slice_number = opened};
      ARROW_ASSIGN_OR_RAISE(next.slice, source.slices[opened++]());
    }
    RowGroupVisit taken = next;
    ++next.index;
    return taken;
  };
  const auto work = [&](int worker) {
    while (!failed) {
      ARROW_ASSIGN_OR_RAISE(RowGroupVisit taken, take());
      if (taken.slice == nullptr) break;
      taken.worker = worker;
      ARROW_RETURN_NOT_OK(visit(taken));
    }
    return Status::OK();
  };
  return RunWorkers(threads, [&](int worker) {
    Status status = work(worker);
    if (!status.ok()) failed = true;
    return status;
  });
}

Result<RowReader> RowReader::Make(std::string_view select, const arrow::Schema& schema,
                                  const std::vector<std::string>& hidden) {
  RowReader reader;
  ARROW_ASSIGN_OR_RAISE(reader.expressions_, ParseSelect(select, schema, hidden));
  arrow::FieldVector fields;
  for (const ExpressionPtr& expression : reader.expressions_) {
    expression->CollectUses(reader.uses_);
    fields.push_back(expression->field());
  }
  reader.schema_ = arrow::schema(std::move(fields));
  return reader;
}

Status RowReader::Read(const RowGroup& rows, const std::vector<int32_t>* wanted,
                       const Visitor& visit) const {
  return WithContext(ReadBatches(rows, wanted, visit), rows.file_name());
}

Status RowReader::ReadBatches(const RowGroup& rows, const std::vector<int32_t>* wanted,
                              const Visitor& visit) const {
  if (wanted != nullptr && wanted->empty()) return Status::OK();
  const int64_t end = wanted != nullptr ? wanted->back() + int64_t{1} : rows.num_rows();
  ARROW_ASSIGN_OR_RAISE(const auto reader, rows.Read(uses_, rows.BatchRows(uses_)));
  for (int64_t next = 0; next < end;) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_ASSIGN_OR_RAISE(const auto stored, reader->Next());
    if (stored == nullptr) return Status::Invalid("a row group has fewer rows than it claims");
    const int64_t start = std::exchange(next, next + stored->num_rows());
    RowSelection selection = RowSelection::All(stored->num_rows(), rows.first_row() + start);
    if (wanted != nullptr) {
      std::vector<int32_t> own;
      for (auto row = std::ranges::lower_bound(*wanted, start); row != wanted->end() && *row < next;
           ++row) {
        own.push_back(static_cast<int32_t>(*row - start));
      }
      if (own.empty()) continue;
      selection = selection.Narrow(std::move(own));
    }
    arrow::ArrayVector columns(expressions_.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(columns[i], expressions_[i]->Evaluate(*stored, selection, {}));
    }
    auto values = arrow::RecordBatch::Make(schema_, selection.size(), std::move(columns));
    ARROW_ASSIGN_OR_RAISE(const bool go_on,
                          visit({stored->schema(), std::move(values), selection.first_row()}));
    if (!go_on) break;
  }
  return Status::OK();
}

}  // namespace varlake
