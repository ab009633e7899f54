#include "varlake/table/read/slice_reader.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>

#include <algorithm>
#include <span>

#include "varlake/hudi/avro_schema.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/hudi/record_positions.h"
#include "varlake/parquet/reader.h"
#include "varlake/table/ordering.h"
#include "varlake/table/read/data_file.h"
#include "varlake/table/read/decoded_rows.h"
#include "varlake/table/row_keys.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

/// A delete's ordering value need not have its column's type.
Result<std::optional<std::string>> OrderingOf(const hudi::DeletedKey& deleted,
                                              const arrow::FieldVector& fields) {
  if (deleted.ordering == nullptr || fields.empty()) return std::nullopt;
  arrow::ScalarVector values = {deleted.ordering};
  if (deleted.ordering->type->id() == arrow::Type::STRUCT) {
    values = static_cast<const arrow::StructScalar&>(*deleted.ordering).value;
  }
  if (values.size() != fields.size()) {
    return Status::Invalid("a delete has ", values.size(), " ordering values but the table has ",
                           fields.size(), " ordering fields");
  }
  arrow::ArrayVector columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto value, arrow::MakeArrayFromScalar(*values[i], 1));
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), arrow::compute::Cast(*value, fields[i]->type()));
  }
  ARROW_ASSIGN_OR_RAISE(const auto encoded, EncodeOrdering(columns, 1));
  return encoded->GetString(0);
}

}  // namespace

SliceReader::SliceReader(std::vector<RowGroupPtr> row_groups)
    : row_groups_(std::move(row_groups)), base_(row_groups_.size()) {}

Result<std::shared_ptr<SliceReader>> SliceReader::Open(std::shared_ptr<const Snapshot> table,
                                                       const hudi::FileSlice& slice,
                                                       const std::shared_ptr<ReadMeter>& meter) {
  ColumnarFile base;
  if (slice.base_file) {
    ARROW_ASSIGN_OR_RAISE(base, OpenDataFile({.storage = table->timeline.table().storage,
                                              .path = slice.base_file->path,
                                              .length = slice.base_file->size},
                                             meter));
  }
  auto reader = std::make_shared<SliceReader>(std::move(base.row_groups));
  reader->table_ = std::move(table);
  ARROW_RETURN_NOT_OK(reader->AddLogs(slice, meter));
  reader->by_position_ = PositionMerge::Open(*reader->table_, slice, reader->row_groups_);
  return reader;
}

Status SliceReader::AddLogs(const hudi::FileSlice& slice, const std::shared_ptr<ReadMeter>& meter) {
  const std::shared_ptr<Storage>& storage = table_->timeline.table().storage;
  ARROW_ASSIGN_OR_RAISE(const auto blocks, hudi::ListLogBlocks(table_->timeline, slice));
  if (std::ranges::all_of(blocks, [](const auto& block) { return !block.positions.empty(); })) {
    positions_.emplace();
  }
  for (const hudi::LogBlock& block : blocks) {
    const size_t first_part = log_parts_.size();
    const size_t first = row_groups_.size();
    if (block.kind == hudi::LogBlock::Kind::kParquetData) {
      ARROW_ASSIGN_OR_RAISE(const ParquetFile file,
                            OpenParquet({storage, block.path, block.offset, block.length}, meter));
      row_groups_.insert(row_groups_.end(), file.row_groups.begin(), file.row_groups.end());
    } else if (block.kind == hudi::LogBlock::Kind::kAvroData) {
      meter->AddBytes(block.length);
      ARROW_ASSIGN_OR_RAISE(auto rows, hudi::ReadAvroBlock(*storage, block));
      row_groups_.push_back(std::make_shared<DecodedRows>(block.path, std::move(rows)));
    } else {
      meter->AddBytes(block.length);
      ARROW_ASSIGN_OR_RAISE(log_parts_.emplace_back().deletes,
                            hudi::ReadDeleteBlock(*storage, block));
    }
    for (size_t i = first; i < row_groups_.size(); ++i) log_parts_.push_back({.row_group = i});
    if (positions_) ARROW_RETURN_NOT_OK(WithContext(AddPositions(block, first_part), block.path));
    if (!block.is_partial) continue;
    ARROW_ASSIGN_OR_RAISE(const auto record,
                          WithContext(hudi::ParseAvroSchema(block.schema), block.path));
    for (size_t i = first; i < row_groups_.size(); ++i) {
      partial_columns_[static_cast<int32_t>(i)] = {record->names.begin(), record->names.end()};
    }
  }
  return partial_columns_.empty() ? Status::OK() : CompletePartialRows();
}

Status SliceReader::AddPositions(const hudi::LogBlock& block, size_t first_part) {
  const std::span<LogPart> parts = std::span(log_parts_).subspan(first_part);
  int64_t records = 0;
  for (const LogPart& part : parts) {
    records += part.row_group ? row_groups_[*part.row_group]->num_rows() : std::ssize(part.deletes);
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> positions,
                        hudi::DecodeRecordPositions(block.positions, records));
  const RowGroup* last = base_.empty() ? nullptr : row_groups_[base_.size() - 1].get();
  const int64_t base_rows = last == nullptr ? 0 : last->first_row() + last->num_rows();
  if (!positions.empty() && positions.back() >= base_rows) {
    return Status::Invalid("a block names row ", positions.back(), " of a base file that has ",
                           base_rows);
  }
  auto next = positions.begin();
  for (LogPart& part : parts) {
    for (hudi::DeletedKey& deleted : part.deletes) deleted.key = BytesOf(*next++);
    if (!part.row_group) continue;
    const auto end = next + row_groups_[*part.row_group]->num_rows();
    (*positions_)[*part.row_group].assign(next, end);
    next = end;
  }
  return Status::OK();
}

Status SliceReader::VisitMergeKeys(size_t row_group, const RowKeysVisitor& visit) const {
  const RowGroup& rows = *row_groups_[row_group];
  if (!positions_) return VisitRowKeys(*table_, rows, visit);
  const int64_t* logged = row_group < base_.size() ? nullptr : positions_->at(row_group).data();
  return VisitRowKeys(*table_, rows, [&](const RowKeys& batch, int64_t first) -> Status {
    BinaryColumnBuilder keys;
    for (int64_t row = first; row < first + batch.keys->length(); ++row) {
      const int64_t position = logged != nullptr ? logged[row] : rows.first_row() + row;
      keys.Append(BytesOf(position));
    }
    ARROW_ASSIGN_OR_RAISE(const auto bytes, keys.Finish(arrow::utf8()));
    return visit({std::static_pointer_cast<arrow::StringArray>(bytes), batch.ordering}, first);
  });
}

Status SliceReader::CompletePartialRows() {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector ordering_fields, OrderingFields(*table_));
  const auto visit_keys = [this](size_t row_group, const RowKeysVisitor& visit) {
    return VisitMergeKeys(row_group, visit);
  };
  ARROW_ASSIGN_OR_RAISE(auto partial,
                        PartialRows::Open(*table_, row_groups_, partial_columns_, visit_keys));
  for (const LogPart& part : log_parts_) {
    for (const hudi::DeletedKey& deleted : part.deletes) {
      ARROW_ASSIGN_OR_RAISE(const auto ordering, OrderingOf(deleted, ordering_fields));
      partial.AddDelete(deleted.key, ordering);
    }
    if (!part.row_group) continue;
    ARROW_RETURN_NOT_OK(partial.AddLogRows(static_cast<int32_t>(*part.row_group)));
  }
  for (int32_t row_group = 0; row_group < std::ssize(base_); ++row_group) {
    ARROW_RETURN_NOT_OK(partial.AddBaseRows(row_group));
  }
  return partial.Complete();
}

Result<LogMerge*> SliceReader::MergedLogs() {
  return logs_.Get([&]() -> Result<LogMerge> {
    ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector ordering_fields, OrderingFields(*table_));
    LogMerge merge;
    for (const LogPart& part : log_parts_) {
      for (const hudi::DeletedKey& deleted : part.deletes) {
        ARROW_ASSIGN_OR_RAISE(auto ordering, OrderingOf(deleted, ordering_fields));
        merge.Add(deleted.key, {.ordering = std::move(ordering)});
      }
      if (!part.row_group) continue;
      const auto add = [&](const RowKeys& batch, int64_t first) {
        for (int64_t i = 0; i < batch.keys->length(); ++i) {
          merge.Add(batch.keys->GetView(i), {.ordering = batch.ordering->GetString(i),
                                             .row_group = static_cast<int32_t>(*part.row_group),
                                             .row = static_cast<int32_t>(first + i)});
        }
        return Status::OK();
      };
      ARROW_RETURN_NOT_OK(VisitMergeKeys(*part.row_group, add));
    }
    return merge;
  });
}

Result<SliceReader::BaseMerge*> SliceReader::MergedBase(size_t row_group) {
  ARROW_ASSIGN_OR_RAISE(const LogMerge* logs, MergedLogs());
  return base_[row_group].Get([&]() -> Result<BaseMerge> {
    BaseMerge merge;
    // As in Java, the logs' word on a key goes to the first row that has it, and to no other.
    std::vector<bool> met(logs->outcomes().size());
    const auto compare = [&](const RowKeys& batch, int64_t first) {
      for (int64_t i = 0; i < batch.keys->length(); ++i) {
        const std::optional<uint32_t> logged = logs->Find(batch.keys->GetView(i));
        if (logged && !met[*logged]) {
          met[*logged] = true;
          if (logs->outcomes()[*logged].Replaces(batch.ordering->GetView(i))) continue;
          merge.beaten.push_back(*logged);
        }
        merge.live_rows.push_back(static_cast<int32_t>(first + i));
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(VisitMergeKeys(row_group, compare));
    return merge;
  });
}

Result<std::vector<std::vector<int32_t>>> SliceReader::FindLiveLogRows() {
  ARROW_ASSIGN_OR_RAISE(const LogMerge* logs, MergedLogs());
  std::vector<bool> beaten(logs->outcomes().size());
  // Even a base row group that the scan skips can hold a newer version than a log does.
  const bool base_can_win = table_->config().merge_mode == hudi::MergeMode::kEventTime;
  for (size_t row_group = 0; base_can_win && row_group < base_.size(); ++row_group) {
    ARROW_ASSIGN_OR_RAISE(const BaseMerge* base, MergedBase(row_group));
    for (const uint32_t outcome : base->beaten) beaten[outcome] = true;
  }
  std::vector<std::vector<int32_t>> live_rows(row_groups_.size());
  for (size_t i = 0; i < beaten.size(); ++i) {
    const LogMerge::Outcome& outcome = logs->outcomes()[i];
    if (beaten[i] || outcome.row_group == LogMerge::kDeleted) continue;
    live_rows[outcome.row_group].push_back(outcome.row);
  }
  for (auto& rows : live_rows) std::ranges::sort(rows);
  return live_rows;
}

Result<const std::vector<int32_t>*> SliceReader::LiveRows(size_t row_group) {
  if (log_parts_.empty()) return nullptr;
  if (by_position_ != nullptr) return by_position_->LiveRows(row_group);
  if (row_group < base_.size()) {
    ARROW_ASSIGN_OR_RAISE(const BaseMerge* base, MergedBase(row_group));
    return &base->live_rows;
  }
  ARROW_ASSIGN_OR_RAISE(const auto* live_rows,
                        live_log_rows_.Get([&] { return FindLiveLogRows(); }));
  return &(*live_rows)[row_group];
}

Result<std::vector<RowSelection>> SliceReader::LiveBatches(size_t row_group, int64_t batch_rows) {
  const RowGroup& rows = *row_groups_[row_group];
  const std::vector<int32_t>* merged = nullptr;
  if (by_position_ == nullptr) {
    ARROW_ASSIGN_OR_RAISE(merged, LiveRows(row_group));
  }
  std::vector<RowSelection> batches;
  for (int64_t start = 0; start < rows.num_rows(); start += batch_rows) {
    const int64_t length = std::min(batch_rows, rows.num_rows() - start);
    std::optional<std::vector<int32_t>> live;
    if (by_position_ != nullptr) live = by_position_->LiveRowsFrom(row_group, start, length);
    if (merged != nullptr) {
      live.emplace(std::ranges::lower_bound(*merged, start),
                   std::ranges::lower_bound(*merged, start + length));
      for (int32_t& row : *live) row -= static_cast<int32_t>(start);
    }
    batches.push_back(RowSelection::All(length, rows.first_row() + start));
    if (live) batches.back() = batches.back().Narrow(*std::move(live));
  }
  return batches;
}

}  // namespace varlake
