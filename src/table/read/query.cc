#include "varlake/table/read/query.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/table/read/partition_filter.h"
#include "varlake/table/read/rebatch.h"

namespace varlake {
namespace {

/// Empties the selections of the batches whose own statistics rule out a match.
void DropHopelessBatches(const Expression& filter, const RowGroup& rows, int64_t batch_rows,
                         std::vector<RowSelection>& selections) {
  for (int64_t start = 0; RowSelection& selection : selections) {
    const auto statistics =
        rows.StatisticsOfPart(start, std::min(batch_rows, rows.num_rows() - start));
    if (statistics != nullptr && !MayMatch(filter, *statistics)) selection = selection.Narrow({});
    start += batch_rows;
  }
}

/// Calls `visit(stored, selection)` for the batches that have rows selected, until it gives false.
template <typename Visit>
Status VisitBatches(const RowGroup& rows, std::span<const ColumnUse> uses, int64_t batch_rows,
                    std::vector<RowSelection>& selections, Visit visit) {
  while (!selections.empty() && selections.back().size() == 0) selections.pop_back();
  if (selections.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto reader, rows.ReadEncoded(uses, batch_rows));
  std::vector<bool> is_read(selections.size());
  for (size_t i = 0; i < selections.size(); ++i) is_read[i] = selections[i].size() != 0;
  reader->WillRead(is_read);
  for (RowSelection& selection : selections) {
    if (selection.size() == 0) {
      ARROW_RETURN_NOT_OK(reader->Skip());
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const StoredBatch stored, reader->Next());
    ARROW_ASSIGN_OR_RAISE(const bool go_on, visit(stored, selection));
    if (!go_on) break;
  }
  return Status::OK();
}

}  // namespace

Result<Query> Query::Bind(const ScanSource& source, const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(auto projection,
                        ParseSelect(options.select, *source.schema, source.hidden));
  ExpressionPtr filter;
  if (!options.where.empty()) {
    ARROW_ASSIGN_OR_RAISE(filter, ParseFilter(options.where, *source.schema));
  }
  return Of(std::move(projection), std::move(filter), options.unshred);
}

Query Query::Of(std::vector<ExpressionPtr> projection, ExpressionPtr filter,
                const UnshredOptions& unshred) {
  Query query;
  query.unshred_ = unshred;
  query.projection_ = std::move(projection);
  arrow::FieldVector fields;
  for (const ExpressionPtr& expression : query.projection_) {
    fields.push_back(expression->field());
    expression->CollectUses(query.projection_uses_);
  }
  query.schema_ = arrow::schema(fields);
  query.all_uses_ = query.projection_uses_;
  if (filter == nullptr) return query;

  query.filter_ = std::move(filter);
  query.filter_->CollectUses(query.filter_uses_);
  query.filter_->CollectUses(query.all_uses_);
  query.filter_first_ = std::ranges::any_of(query.projection_uses_, [&](const ColumnUse& use) {
    return std::ranges::find(query.filter_uses_, use) == query.filter_uses_.end();
  });
  return query;
}

std::vector<bool> Query::SlicesToOpen(const ScanSource& source) const {
  if (filter_ != nullptr && source.table != nullptr) {
    return SlicesThatMayMatch(*source.table, *filter_);
  }
  return std::vector<bool>(source.slices.size(), true);
}

bool Query::MayMatch(const RowGroup& rows) const {
  return filter_ == nullptr || varlake::MayMatch(*filter_, rows);
}

Status Query::Run(SliceReader& slice, size_t row_group, const BatchStream::Emit& emit) const {
  const RowGroup& rows = *slice.row_groups()[row_group];
  const int64_t batch_rows = rows.BatchRows(all_uses_);
  ARROW_ASSIGN_OR_RAISE(auto selections, slice.LiveBatches(row_group, batch_rows));
  return WithContext(RunOn(rows, batch_rows, std::move(selections), emit), rows.file_name());
}

Status Query::RunOn(const RowGroup& rows, int64_t batch_rows, std::vector<RowSelection> selections,
                    const BatchStream::Emit& emit) const {
  if (filter_ != nullptr) DropHopelessBatches(*filter_, rows, batch_rows, selections);

  const auto filter = [&](const StoredBatch& stored, RowSelection& selection) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(selection,
                          ApplyFilter(*filter_, *stored.flat, selection, unshred_, stored.encoded));
    return true;
  };
  const auto project = [&](const StoredBatch& stored, RowSelection& selection) -> Result<bool> {
    if (filter_ != nullptr && !filter_first_) ARROW_RETURN_NOT_OK(filter(stored, selection));
    if (selection.size() == 0) return true;
    ARROW_ASSIGN_OR_RAISE(auto batch, Project(stored, selection));
    return emit(std::move(batch));
  };
  if (!filter_first_) return VisitBatches(rows, all_uses_, batch_rows, selections, project);
  ARROW_RETURN_NOT_OK(VisitBatches(rows, filter_uses_, batch_rows, selections, filter));
  SelectedBatches matches = Rebatch({rows.num_rows(), batch_rows, std::move(selections)});
  return VisitBatches(rows, projection_uses_, matches.batch_rows, matches.selections, project);
}

Result<std::shared_ptr<arrow::RecordBatch>> Query::Project(const StoredBatch& stored,
                                                           const RowSelection& rows) const {
  arrow::ArrayVector columns;
  for (const ExpressionPtr& expression : projection_) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          expression->Evaluate(*stored.flat, rows, unshred_, stored.encoded));
  }
  return arrow::RecordBatch::Make(schema_, rows.size(), std::move(columns));
}

}  // namespace varlake
