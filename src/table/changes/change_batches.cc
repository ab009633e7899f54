#include "varlake/table/changes/change_batches.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/hudi/cdc.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/changes/changed_paths.h"
#include "varlake/util/binary_column.h"

namespace varlake {
namespace {

/// A handy batch of both images, and a copy of one while it is put in order.
constexpr int64_t kBytesPerWindowBatch = int64_t{16} << 20;
/// Keeps a window well below the 2 GiB that one Arrow array can hold.
constexpr int64_t kMostWindowBatches = 64;

}  // namespace

std::shared_ptr<arrow::Schema> ChangeSchema(const arrow::Schema& table_schema) {
  const auto image = arrow::struct_(hudi::WithoutMetaColumns(table_schema)->fields());
  return arrow::schema({arrow::field("op", arrow::utf8(), /*nullable=*/false),
                        arrow::field("instant", arrow::utf8(), /*nullable=*/false),
                        arrow::field("before", image), arrow::field("after", image),
                        arrow::field("changed", arrow::list(arrow::utf8()), /*nullable=*/false)});
}

ChangeBatches::ChangeBatches(std::shared_ptr<arrow::Schema> schema, std::string instant,
                             int64_t memory_budget, BatchStream::Emit emit)
    : schema_(std::move(schema)),
      image_(schema_->GetFieldByName("after")),
      instant_(std::move(instant)),
      window_(static_cast<double>(
          std::clamp<int64_t>(memory_budget / kBytesPerWindowBatch, 1, kMostWindowBatches))),
      emit_(std::move(emit)) {}

Status ChangeBatches::EmitRows(std::span<const RowGroupPtr> row_groups,
                               std::vector<RowChange> changes) const {
  // In this order, inserts and all before images are read once from front to back. The after
  // images of updates can lie anywhere and cost a pass a window, so their windows are wide.
  std::ranges::sort(changes, {}, [](const RowChange& c) { return std::pair(c.before, c.after); });
  RowFetcher befores(row_groups, image_->type()->fields());
  RowFetcher afters(row_groups, image_->type()->fields());
  std::vector<double> shares(row_groups.size());
  const auto share_of_batch = [&](RowRef row) {
    if (!row.exists()) return 0.0;
    double& share = shares[row.row_group];
    if (share == 0) share = 1 / static_cast<double>(afters.BatchRows(row.row_group));
    return share;
  };
  for (std::span<const RowChange> rest = changes; !rest.empty();) {
    std::vector<RowRef> before_rows;
    std::vector<RowRef> after_rows;
    for (double fill = 0; fill < 1 && before_rows.size() < rest.size();) {
      const RowChange& change = rest[before_rows.size()];
      const bool is_update = change.before.exists() && change.after.exists();
      fill += std::max(share_of_batch(change.before), share_of_batch(change.after)) /
              (is_update ? window_ : 1);
      before_rows.push_back(change.before);
      after_rows.push_back(change.after);
    }
    ARROW_ASSIGN_OR_RAISE(const Images before, befores.Fetch(before_rows));
    ARROW_ASSIGN_OR_RAISE(const Images after, afters.Fetch(after_rows));
    ARROW_RETURN_NOT_OK(EmitImages(before, after, rest.first(before_rows.size())));
    rest = rest.subspan(before_rows.size());
  }
  return Status::OK();
}

Status ChangeBatches::EmitChangeFile(Storage& storage, const std::string& path,
                                     int64_t size) const {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, hudi::ListChangeBlocks(storage, path, size));
  for (const hudi::LogBlock& block : blocks) {
    ARROW_ASSIGN_OR_RAISE(const auto records, hudi::ReadAvroBlock(storage, block));
    const auto images = [&](std::string_view name) -> Result<Images> {
      const auto stored = records->GetColumnByName(std::string(name));
      if (stored == nullptr) return Status::Invalid("its records lack ", Quoted(name));
      ARROW_ASSIGN_OR_RAISE(const auto rows,
                            Conform(stored, *image_, RowSelection::All(stored->length()), {}));
      return std::static_pointer_cast<arrow::StructArray>(rows);
    };
    ARROW_ASSIGN_OR_RAISE(const Images before, WithContext(images(hudi::kCdcBeforeField), path));
    ARROW_ASSIGN_OR_RAISE(const Images after, WithContext(images(hudi::kCdcAfterField), path));
    ARROW_RETURN_NOT_OK(EmitImages(before, after, {}));
  }
  return Status::OK();
}

Status ChangeBatches::EmitImages(const Images& before, const Images& after,
                                 std::span<const RowChange> changes) const {
  ARROW_ASSIGN_OR_RAISE(const auto changed,
                        WithContext(ChangedPaths(before, after), "commit ", instant_));
  BinaryColumnBuilder operations;
  BinaryColumnBuilder instants;
  std::vector<int32_t> kept;
  for (int32_t i = 0; i < before->length(); ++i) {
    if (before->IsNull(i) && after->IsNull(i)) continue;
    if (!changes.empty() && changes[i].is_doubtful && changed->value_length(i) == 0) continue;
    kept.push_back(i);
    const std::string_view if_it_existed = after->IsNull(i) ? "d" : "u";
    operations.Append(before->IsNull(i) ? "i" : if_it_existed);
    instants.Append(instant_);
  }
  if (kept.empty()) return Status::OK();
  arrow::ArrayVector columns;
  ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), operations.Finish(arrow::utf8()));
  ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), instants.Finish(arrow::utf8()));
  for (const auto& column : arrow::ArrayVector{before, after, changed}) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), TakeRows(column, kept));
  }
  if (emit_(arrow::RecordBatch::Make(schema_, std::ssize(kept), std::move(columns)))) {
    return Status::OK();
  }
  return Status::Cancelled("the change feed was closed");
}

}  // namespace varlake
