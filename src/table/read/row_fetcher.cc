#include "varlake/table/read/row_fetcher.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "varlake/shredding/conform.h"

namespace varlake {

RowFetcher::RowFetcher(std::span<const RowGroupPtr> row_groups, const arrow::FieldVector& fields)
    : row_groups_(row_groups) {
  for (const auto& field : fields) uses_.push_back({.column = {field->name()}});
  type_ = std::make_shared<arrow::StructType>(fields);
}

bool RowFetcher::Holds(RowRef row) const {
  return batch_ != nullptr && row.row_group == batch_start_.row_group &&
         row.row >= batch_start_.row && row.row - batch_start_.row < batch_->num_rows();
}

Status RowFetcher::Seek(RowRef row) {
  if (row.row_group != batch_start_.row_group || row.row < batch_start_.row) {
    ARROW_ASSIGN_OR_RAISE(reader_,
                          row_groups_[row.row_group]->Read(uses_, BatchRows(row.row_group)));
    batch_ = nullptr;
    batch_start_ = {.row_group = row.row_group};
  }
  while (!Holds(row)) {
    if (batch_ != nullptr) batch_start_.row += static_cast<int32_t>(batch_->num_rows());
    ARROW_ASSIGN_OR_RAISE(batch_, reader_->Next());
    if (batch_ == nullptr) return Status::Invalid("a row group ends before its row ", row.row);
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Array>> RowFetcher::ConformRows(std::vector<int32_t> rows) const {
  const int64_t first_row = row_groups_[batch_start_.row_group]->first_row() + batch_start_.row;
  const auto selection = RowSelection::All(batch_->num_rows(), first_row).Narrow(std::move(rows));
  arrow::ArrayVector columns;
  for (const auto& field : type_->fields()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          Conform(batch_->GetColumnByName(field->name()), *field, selection, {}));
  }
  return std::make_shared<arrow::StructArray>(type_, selection.size(), columns);
}

Result<std::shared_ptr<arrow::StructArray>> RowFetcher::Fetch(std::span<const RowRef> rows) {
  std::vector<int32_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t i) { return rows[i]; });

  // Where each request lands among the pieces. Those for no row sort first.
  std::vector<int32_t> places(rows.size());
  auto next = std::ranges::find_if(order, [&](int32_t i) { return rows[i].exists(); });
  auto fetched = static_cast<int32_t>(next - order.begin());
  for (int32_t i = 0; i < fetched; ++i) places[order[i]] = i;
  arrow::ArrayVector pieces;
  if (fetched != 0 || rows.empty()) {
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), arrow::MakeArrayOfNull(type_, fetched));
  }
  while (next != order.end()) {
    const std::string& file_name = row_groups_[rows[*next].row_group]->file_name();
    ARROW_RETURN_NOT_OK(WithContext(Seek(rows[*next]), file_name));
    std::vector<int32_t> in_batch;
    for (; next != order.end() && Holds(rows[*next]); ++next) {
      const int32_t row = rows[*next].row - batch_start_.row;
      if (in_batch.empty() || in_batch.back() != row) {
        in_batch.push_back(row);
        ++fetched;
      }
      places[*next] = fetched - 1;
    }
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(),
                          WithContext(ConformRows(std::move(in_batch)), file_name));
  }
  std::shared_ptr<arrow::Array> all = pieces[0];
  if (pieces.size() > 1) {
    ARROW_ASSIGN_OR_RAISE(all, arrow::Concatenate(pieces));
  }
  pieces.clear();
  ARROW_ASSIGN_OR_RAISE(all, TakeRows(all, places));
  return std::static_pointer_cast<arrow::StructArray>(all);
}

}  // namespace varlake
