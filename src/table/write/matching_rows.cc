#include "varlake/table/write/matching_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>

#include "varlake/expr/expression.h"
#include "varlake/table/read/partition_filter.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

/// Ascending row numbers. `live` is null for all rows.
Result<std::vector<int32_t>> Matches(const Expression& filter, const RowGroup& rows,
                                     const std::vector<int32_t>* live) {
  std::vector<ColumnUse> uses;
  filter.CollectUses(uses);
  const int64_t batch_rows = rows.BatchRows(uses);
  ARROW_ASSIGN_OR_RAISE(const auto reader, rows.Read(uses, batch_rows));
  std::vector<int32_t> matches;
  for (int64_t start = 0; start < rows.num_rows(); start += batch_rows) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
    RowSelection selection = RowSelection::All(batch->num_rows(), rows.first_row() + start);
    if (live != nullptr) {
      std::vector<int32_t> in_batch(std::ranges::lower_bound(*live, start),
                                    std::ranges::lower_bound(*live, start + batch->num_rows()));
      for (int32_t& row : in_batch) row -= static_cast<int32_t>(start);
      selection = selection.Narrow(std::move(in_batch));
    }
    if (selection.size() == 0) continue;
    ARROW_ASSIGN_OR_RAISE(
        selection, WithContext(ApplyFilter(filter, *batch, selection, {}), rows.file_name()));
    for (int64_t i = 0; i < selection.size(); ++i) {
      matches.push_back(static_cast<int32_t>(start + selection[i]));
    }
  }
  return matches;
}

using KeyVisitor = std::function<void(std::string_view key, std::string_view ordering)>;

Status VisitKeysOf(const Snapshot& table, const RowGroup& rows, std::span<const int32_t> matches,
                   const KeyVisitor& visit) {
  return VisitRowKeys(
      table, rows,
      [&](const RowKeys& batch, int64_t first) {
        for (; !matches.empty() && matches[0] < first + batch.keys->length();
             matches = matches.subspan(1)) {
          visit(batch.keys->GetView(matches[0] - first),
                batch.ordering->GetView(matches[0] - first));
        }
        return Status::OK();
      },
      OrderedAs::kWriter);
}

/// A log deletes by key, which also takes any twin that another engine has inserted.
Result<std::vector<int64_t>> PositionsOfKeys(const Snapshot& table, SliceReader& slice,
                                             std::span<const hudi::DeletedKey> deletes) {
  StringInterner keys;
  for (const hudi::DeletedKey& deleted : deletes) keys.Intern(deleted.key);
  const std::vector<int64_t> starts = StartsOf(slice.row_groups());
  std::vector<int64_t> positions;
  for (size_t i = 0; i < slice.row_groups().size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.LiveRows(i));
    const auto add = [&](const RowKeys& batch, int64_t first) {
      for (int64_t row = first; row < first + batch.keys->length(); ++row) {
        if (!keys.Find(batch.keys->GetView(row - first))) continue;
        if (live == nullptr || std::ranges::binary_search(*live, row)) {
          positions.push_back(starts[i] + row);
        }
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(VisitRowKeys(table, *slice.row_groups()[i], add));
  }
  return positions;
}

/// `bury` gets each deleted row, unless it is empty.
Result<SliceEdit> EditToDelete(const Snapshot& table, SliceReader& slice, const Expression& filter,
                               const KeyVisitor& bury, int threads) {
  const std::vector<RowGroupPtr>& row_groups = slice.row_groups();
  std::vector<std::vector<int32_t>> matches(row_groups.size());
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(row_groups), threads, [&](int64_t i, int /*worker*/) {
    if (!MayMatch(filter, *row_groups[i])) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.LiveRows(i));
    return Matches(filter, *row_groups[i], live).Value(&matches[i]);
  }));
  SliceEdit edit;
  const bool has_logs = table.config().type == hudi::TableType::kMergeOnRead;
  const auto note = [&](std::string_view key, std::string_view ordering) {
    if (has_logs) edit.deletes.push_back({.key = std::string(key)});
    if (bury) bury(key, ordering);
  };
  int64_t position = 0;
  for (size_t i = 0; i < row_groups.size(); position += row_groups[i++]->num_rows()) {
    for (const int32_t row : matches[i]) edit.superseded.push_back(position + row);
    if (matches[i].empty() || (!has_logs && !bury)) continue;
    ARROW_RETURN_NOT_OK(VisitKeysOf(table, *row_groups[i], matches[i], note));
  }
  if (edit.deletes.empty()) return edit;
  ARROW_ASSIGN_OR_RAISE(const auto by_key, PositionsOfKeys(table, slice, edit.deletes));
  edit.spares_a_double = by_key != edit.superseded;
  return edit;
}

/// Calls `visit(index, reader, threads to use)` for each slice that is `wanted`, several at a time.
Status VisitSlices(const std::shared_ptr<const Snapshot>& table, const std::vector<bool>& wanted,
                   const Resources& resources,
                   const std::function<Status(size_t, SliceReader&, int)>& visit) {
  const int threads = ThreadCount(resources.threads);
  const auto at_once =
      static_cast<int>(std::clamp<int64_t>(std::ranges::count(wanted, true), 1, threads));
  const auto meter = std::make_shared<ReadMeter>();
  return ParallelFor(std::ssize(table->slices), at_once, [&](int64_t i, int /*worker*/) {
    if (!wanted[i]) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto reader, SliceReader::Open(table, table->slices[i], meter));
    return visit(i, *reader, threads / at_once);
  });
}

}  // namespace

Result<Routing> RouteDeletes(const std::shared_ptr<const Snapshot>& table, std::string_view where,
                             bool leaves_tombstones, const Resources& resources) {
  ARROW_ASSIGN_OR_RAISE(const ExpressionPtr filter, ParseFilter(where, *table->schema));
  std::vector<SliceEdit> edits(table->slices.size());
  std::vector<TombstoneList> tombstones(edits.size());
  const std::vector<bool> wanted = SlicesThatMayMatch(*table, *filter);
  ARROW_RETURN_NOT_OK(
      VisitSlices(table, wanted, resources, [&](size_t i, SliceReader& slice, int threads) {
        const KeyVisitor bury = [&](std::string_view key, std::string_view ordering) {
          tombstones[i].Add(key, table->slices[i].partition, ordering);
        };
        ARROW_ASSIGN_OR_RAISE(edits[i], EditToDelete(*table, slice, *filter,
                                                     leaves_tombstones ? bury : nullptr, threads));
        if (!edits[i].spares_a_double || table->slices[i].log_files.empty()) return Status::OK();
        return Status::Invalid("the file group ", table->slices[i].file_id,
                               " has a key twice, and ",
                               "only one of its rows matches; compact the table first");
      }));
  std::erase_if(tombstones, [](const TombstoneList& list) { return list.size() == 0; });
  return Routing{.edits = std::move(edits), .tombstones = std::move(tombstones)};
}

Result<int64_t> CountRows(const std::shared_ptr<const Snapshot>& table,
                          const Resources& resources) {
  std::atomic<int64_t> rows = 0;
  const std::vector<bool> all(table->slices.size(), true);
  ARROW_RETURN_NOT_OK(VisitSlices(
      table, all, resources, [&](size_t /*index*/, SliceReader& slice, int /*threads*/) {
        for (size_t i = 0; i < slice.row_groups().size(); ++i) {
          ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.LiveRows(i));
          rows += live != nullptr ? std::ssize(*live) : slice.row_groups()[i]->num_rows();
        }
        return Status::OK();
      }));
  return rows.load();
}

}  // namespace varlake
