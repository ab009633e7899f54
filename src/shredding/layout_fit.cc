#include "varlake/shredding/layout_fit.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "varlake/shredding/infer.h"
#include "varlake/shredding/shred.h"

namespace varlake {
namespace {

constexpr int64_t kMostSampledRows = 1024;
/// Of large documents, so many would be most of the work.
constexpr int64_t kRowsPerSampledRow = 16;
/// Fields that are barely frequent enough come and go from one sample to the next.
constexpr int64_t kRowsPerMissedValue = 20;

const arrow::StructArray& VariantsOf(const arrow::RecordBatch& batch) {
  return static_cast<const arrow::StructArray&>(*batch.columns().front());
}

/// The elements of an array count as one, or a rare array could outweigh a common field.
int64_t CountTypedValues(const SplitGroup& group, int64_t most) {
  most = std::min(most, std::ssize(group.typed_slots));
  if (group.children.empty()) return most;
  int64_t count = 0;
  for (const SplitGroup* child : group.children) count += CountTypedValues(*child, most);
  return count;
}

Result<int64_t> CountTypedValues(const Layout& layout, const arrow::RecordBatchVector& batches,
                                 int64_t rows_of_each) {
  Shredder shredder(layout);
  int64_t count = 0;
  for (const auto& batch : batches) {
    std::vector<int32_t> rows(std::min(rows_of_each, batch->num_rows()));
    std::iota(rows.begin(), rows.end(), 0);
    ARROW_ASSIGN_OR_RAISE(const SplitGroup* root, shredder.Split(VariantsOf(*batch), rows));
    count += CountTypedValues(*root, root->length);
  }
  return count;
}

}  // namespace

Result<bool> LayoutFits(const Layout& layout, const arrow::RecordBatchVector& batches) {
  if (batches.empty()) return true;
  int64_t rows = 0;
  for (const auto& batch : batches) rows += batch->num_rows();
  const int64_t rows_of_each =
      1 + std::min(kMostSampledRows, rows / kRowsPerSampledRow) / std::ssize(batches);
  // The rival learns from rows all over, and is judged on others. On its own it would always win.
  LayoutSampler sampler;
  for (const auto& batch : batches) {
    ARROW_RETURN_NOT_OK(sampler.Add(VariantsOf(*batch), rows_of_each));
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t rival,
                        CountTypedValues(sampler.Choose(), batches, rows_of_each));
  ARROW_ASSIGN_OR_RAISE(const int64_t own, CountTypedValues(layout, batches, rows_of_each));
  return rival - own <= rows_of_each * std::ssize(batches) / kRowsPerMissedValue;
}

}  // namespace varlake
