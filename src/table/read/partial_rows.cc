#include "varlake/table/read/partial_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/table/read/decoded_rows.h"

namespace varlake {
namespace {

/// Calls `visit(row, key, ordering)` for each row of one of the row groups.
template <typename Visit>
Status VisitRows(const PartialRows::VisitKeys& visit_keys, int32_t row_group, Visit visit) {
  return visit_keys(row_group, [&](const RowKeys& batch, int64_t first) {
    for (int64_t i = 0; i < batch.keys->length(); ++i) {
      visit(RowRef{row_group, static_cast<int32_t>(first + i)}, batch.keys->GetView(i),
            batch.ordering->GetView(i));
    }
    return Status::OK();
  });
}

}  // namespace

Result<PartialRows> PartialRows::Open(const Snapshot& table, std::vector<RowGroupPtr>& row_groups,
                                      Columns columns, VisitKeys visit_keys) {
  PartialRows partial(table, row_groups, std::move(columns), std::move(visit_keys));
  const auto add = [&](RowRef row, std::string_view key, std::string_view /*ordering*/) {
    partial.rows_.emplace_back(row, partial.keys_.Intern(key));
  };
  for (const auto& [row_group, names] : partial.columns_) {
    ARROW_RETURN_NOT_OK(VisitRows(partial.visit_keys_, row_group, add));
  }
  partial.versions_.resize(partial.keys_.size());
  return partial;
}

bool PartialRows::Has(int32_t row_group, const std::string& column) const {
  const auto partial = columns_.find(row_group);
  return partial == columns_.end() || partial->second.contains(column);
}

Status PartialRows::AddLogRows(int32_t row_group) {
  // An update that leaves the ordering value as it is ties with what it updates.
  const bool is_ordered = std::ranges::all_of(
      table_->config().ordering_fields,
      [&](const std::string& path) { return Has(row_group, path.substr(0, path.find('.'))); });
  const auto add = [&](RowRef row, std::string_view key, std::string_view ordering) {
    const std::optional<uint32_t> id = keys_.Find(key);
    if (!id) return;
    Versions& versions = versions_[*id];
    if (!is_ordered || !versions.ordering || ordering >= *versions.ordering) {
      versions.rows.insert(versions.rows.begin(), row);
      if (is_ordered) versions.ordering = ordering;
    } else if (!versions.rows.empty()) {
      versions.rows.push_back(row);
    }
  };
  return VisitRows(visit_keys_, row_group, add);
}

void PartialRows::AddDelete(std::string_view key, const std::optional<std::string>& ordering) {
  const std::optional<uint32_t> id = keys_.Find(key);
  if (!id) return;
  Versions& versions = versions_[*id];
  if (!ordering || !versions.ordering || *ordering >= *versions.ordering) {
    versions = {.ordering = ordering};
  }
}

Status PartialRows::AddBaseRows(int32_t row_group) {
  // Where the base row wins, no partial row is current and their columns do not matter.
  const auto add = [&](RowRef row, std::string_view key, std::string_view /*ordering*/) {
    if (const std::optional<uint32_t> id = keys_.Find(key)) versions_[*id].rows.push_back(row);
  };
  return VisitRows(visit_keys_, row_group, add);
}

std::vector<RowRef> PartialRows::SourcesOf(const std::string& column) const {
  std::vector<RowRef> sources;
  sources.reserve(rows_.size());
  for (const auto& [row, key] : rows_) {
    const std::vector<RowRef>& ranked = versions_[key].rows;
    const auto source = std::find_if(std::ranges::find(ranked, row), ranked.end(),
                                     [&](RowRef other) { return Has(other.row_group, column); });
    sources.push_back(source != ranked.end() ? *source : row);
  }
  return sources;
}

Status PartialRows::Complete() {
  arrow::ArrayVector columns;
  for (const auto& field : table_->schema->fields()) {
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          RowFetcher(*row_groups_, {field}).Fetch(SourcesOf(field->name())));
    columns.push_back(rows->field(0));
  }
  const auto whole = arrow::RecordBatch::Make(table_->schema, std::ssize(rows_), columns);
  int64_t first = 0;
  for (const auto& [row_group, names] : columns_) {
    RowGroupPtr& rows = (*row_groups_)[row_group];
    rows = std::make_shared<DecodedRows>(rows->file_name(), whole->Slice(first, rows->num_rows()));
    first += rows->num_rows();
  }
  return Status::OK();
}

}  // namespace varlake
