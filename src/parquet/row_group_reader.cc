#include "varlake/parquet/row_group_reader.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "varlake/expr/followed_path.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/leaf_picker.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

/// A null bitmap has every bit set.
Result<BufferPtr> Either(const BufferPtr& left, const BufferPtr& right, int64_t rows) {
  if (left == nullptr || right == nullptr) return nullptr;
  return arrow::internal::BitmapOr(arrow::default_memory_pool(), left->data(), 0, right->data(), 0,
                                   rows, 0);
}

class PathFollower {
 public:
  PathFollower(PathToFollow path, parquet::RowGroupReader& row_group) : path_(std::move(path)) {
    for (const SchemaNode* leaf : path_.leaves) {
      pickers_.push_back(
          LeafPicker::Make(row_group.Column(leaf->leaf), leaf->field->type(), path_.indices));
      fields_.push_back(leaf->field);
    }
  }

  /// `nested` has the Variant's metadata, if that is needed.
  Result<std::shared_ptr<arrow::RecordBatch>> AddTo(const arrow::RecordBatch& nested) {
    FollowedPath followed{.steps = path_.steps};
    ARROW_ASSIGN_OR_RAISE(followed.group, NextGroup(nested));
    return nested.AddColumn(nested.num_columns(), followed.FieldFor(path_.use), followed.group);
  }

 private:
  Result<std::shared_ptr<arrow::Array>> NextGroup(const arrow::RecordBatch& nested) {
    const int64_t rows = nested.num_rows();
    if (pickers_.empty()) {
      return arrow::MakeArrayOfNull(arrow::struct_({arrow::field("value", arrow::binary())}), rows);
    }
    arrow::FieldVector fields = fields_;
    arrow::ArrayDataVector children;
    BufferPtr validity;
    for (const auto& picker : pickers_) {
      ARROW_ASSIGN_OR_RAISE(LeafPicker::Picked picked, picker->Next(rows));
      const BufferPtr& present = path_.ends_at_element ? picked.reached : picked.values->buffers[0];
      ARROW_ASSIGN_OR_RAISE(validity, children.empty() ? present : Either(validity, present, rows));
      children.push_back(std::move(picked.values));
    }
    if (path_.needs_metadata) {
      std::shared_ptr<arrow::Array> column = nested.GetColumnByName(path_.use.column[0]);
      for (size_t i = 1; column != nullptr && i <= path_.use.column.size(); ++i) {
        const std::string name = i < path_.use.column.size() ? path_.use.column[i] : "metadata";
        column = static_cast<const arrow::StructArray&>(*column).GetFieldByName(name);
      }
      if (column == nullptr) return Status::Invalid("two columns have the same name");
      fields.push_back(arrow::field("metadata", column->type()));
      children.push_back(column->data());
    }
    return arrow::MakeArray(
        arrow::ArrayData::Make(arrow::struct_(fields), rows, {validity}, children));
  }

  PathToFollow path_;
  arrow::FieldVector fields_;
  std::vector<std::unique_ptr<LeafPicker>> pickers_;
};

class Batches : public arrow::RecordBatchReader {
 public:
  Batches(std::unique_ptr<parquet::arrow::FileReader> file, int64_t batch_rows)
      : file_(std::move(file)), batch_rows_(batch_rows) {}

  Status Open(int index, const LeafSelection& selection) {
    row_group_ = file_->parquet_reader()->RowGroup(index);
    rows_left_ = row_group_->metadata()->num_rows();
    for (const PathToFollow& path : selection.paths) followers_.emplace_back(path, *row_group_);
    return file_->GetRecordBatchReader({index}, {selection.leaves.begin(), selection.leaves.end()})
        .Value(&nested_);
  }

  /// Without the followed paths, whose types show only as they are read.
  std::shared_ptr<arrow::Schema> schema() const override { return nested_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return GuardParquet([&] {
      ARROW_RETURN_NOT_OK(nested_->ReadNext(batch));
      const int64_t rows = *batch != nullptr ? (*batch)->num_rows() : 0;
      if (rows != std::min(rows_left_, batch_rows_)) {
        return Status::Invalid("a column does not have as many rows as the footer says");
      }
      rows_left_ -= rows;
      for (size_t i = 0; rows != 0 && i < followers_.size(); ++i) {
        ARROW_ASSIGN_OR_RAISE(*batch, followers_[i].AddTo(**batch));
      }
      return Status::OK();
    });
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::RowGroupReader> row_group_;
  std::unique_ptr<arrow::RecordBatchReader> nested_;
  std::vector<PathFollower> followers_;
  int64_t batch_rows_;
  int64_t rows_left_ = 0;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(
    std::unique_ptr<parquet::arrow::FileReader> file, int row_group, const LeafSelection& selection,
    int64_t batch_rows) {
  auto batches = std::make_shared<Batches>(std::move(file), batch_rows);
  ARROW_RETURN_NOT_OK(batches->Open(row_group, selection));
  return batches;
}

}  // namespace varlake
