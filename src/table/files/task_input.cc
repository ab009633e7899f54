#include "varlake/table/files/task_input.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <map>

#include "varlake/util/parallel.h"
#include "varlake/util/row_selection.h"

namespace varlake {
namespace {

using BatchResult = Result<std::shared_ptr<arrow::RecordBatch>>;
using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

/// A chunk on disk that more tasks than this share is split up.
constexpr size_t kMostReadsOfChunk = 3;

/// Drops the dictionary entries that no row uses, which each piece would otherwise store again.
Result<ArrayDataPtr> WithoutUnusedEntries(const ArrayDataPtr& data) {
  if (data->dictionary != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const auto compact,
                          arrow::DictionaryArray(data).Compact(arrow::default_memory_pool()));
    return compact->data();
  }
  ArrayDataPtr copy = data->Copy();
  for (ArrayDataPtr& child : copy->child_data) {
    ARROW_ASSIGN_OR_RAISE(child, WithoutUnusedEntries(child));
  }
  return copy;
}

struct PlannedChunk {
  const RowChunk* chunk;
  const RowPlan* plan;
  std::span<const int32_t> row_groups;

  BatchResult LoadAll() const {
    ARROW_ASSIGN_OR_RAISE(const auto rows, chunk->load());
    const auto numbers = std::make_shared<arrow::Int32Array>(
        chunk->rows, arrow::Buffer::Wrap(row_groups.data(), row_groups.size()));
    return rows->AddColumn(rows->num_columns(), "", numbers);
  }

  BatchResult Load(RowPlan::Run task) const {
    std::vector<int32_t> rows;
    for (int32_t row = 0; row < std::ssize(row_groups); ++row) {
      if (row_groups[row] >= task.first && row_groups[row] < task.end) rows.push_back(row);
    }
    ARROW_ASSIGN_OR_RAISE(const auto all, LoadAll());
    return TakeRows(*all, rows);
  }

  Result<std::map<int32_t, Piece>> Split(BatchStore& store) const {
    std::map<int32_t, std::vector<int32_t>> rows_of_task;
    std::vector<int32_t>* rows = nullptr;
    int32_t previous = kNowhere;
    for (int32_t row = 0; row < std::ssize(row_groups); ++row) {
      if (row_groups[row] == kNowhere) continue;
      if (row_groups[row] != previous)
        rows = &rows_of_task[plan->task_of_row_group[row_groups[row]]];
      previous = row_groups[row];
      rows->push_back(row);
    }
    std::map<int32_t, Piece> pieces;
    if (chunk->in_memory || rows_of_task.size() <= kMostReadsOfChunk) {
      for (const auto& [task, unused] : rows_of_task) {
        pieces[task] = [*this, run = plan->tasks[task]] { return Load(run); };
      }
      return pieces;
    }
    ARROW_ASSIGN_OR_RAISE(const auto all, LoadAll());
    for (const auto& [task, task_rows] : rows_of_task) {
      ARROW_ASSIGN_OR_RAISE(const auto own, CompactCopy(*all, task_rows));
      ARROW_ASSIGN_OR_RAISE(SpillableBatch stored, store.Put(*own));
      pieces[task] = [stored = std::move(stored)] { return stored.Load(); };
    }
    return pieces;
  }
};

}  // namespace

BatchResult CompactCopy(const arrow::RecordBatch& batch, std::span<const int32_t> rows) {
  arrow::ArrayDataVector columns;
  for (const auto& column : batch.columns()) {
    ARROW_ASSIGN_OR_RAISE(const auto taken, CopyRows(*column, rows));
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), WithoutUnusedEntries(taken->data()));
  }
  return arrow::RecordBatch::Make(batch.schema(), std::ssize(rows), std::move(columns));
}

Result<std::unique_ptr<TaskInput>> TaskInput::Make(std::span<const RowChunk> chunks,
                                                   const RowPlan& plan,
                                                   std::span<const int32_t> row_group_of_row,
                                                   int threads) {
  auto input = std::make_unique<TaskInput>();
  std::vector<PlannedChunk> planned;
  planned.reserve(chunks.size());
  for (const RowChunk& chunk : chunks) {
    planned.push_back({&chunk, &plan, row_group_of_row.first(chunk.rows)});
    row_group_of_row = row_group_of_row.subspan(chunk.rows);
  }
  std::vector<std::map<int32_t, Piece>> split(chunks.size());
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(chunks), threads, [&](int64_t i, int /*worker*/) {
    return planned[i].Split(input->sorted_).Value(&split[i]);
  }));
  input->pieces_.resize(plan.tasks.size());
  input->samples_.resize(plan.tasks.size());
  for (size_t chunk = 0; chunk < split.size(); ++chunk) {
    for (auto& [task, piece] : split[chunk]) {
      input->pieces_[task].push_back(std::move(piece));
      input->samples_[task].push_back(chunks[chunk].head.get());
    }
  }
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    for (size_t i = 0; i < input->samples_[task].size(); ++i) {
      const Piece*& sample = input->samples_[task][i];
      if (sample == nullptr) sample = &input->pieces_[task][i];
    }
  }
  return input;
}

}  // namespace varlake
