#include "varlake/expr/row_group.h"

#include <arrow/record_batch.h>

#include <utility>

namespace varlake {
namespace {

class FlatBatches final : public StoredBatchReader {
 public:
  explicit FlatBatches(std::shared_ptr<arrow::RecordBatchReader> batches)
      : batches_(std::move(batches)) {}

  Result<StoredBatch> Next() override {
    ARROW_ASSIGN_OR_RAISE(auto flat, batches_->Next());
    return StoredBatch{.flat = std::move(flat)};
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

Result<std::unique_ptr<StoredBatchReader>> RowGroup::ReadEncoded(std::span<const ColumnUse> uses,
                                                                 int64_t batch_rows) const {
  ARROW_ASSIGN_OR_RAISE(auto batches, Read(uses, batch_rows));
  return std::make_unique<FlatBatches>(std::move(batches));
}

}  // namespace varlake
