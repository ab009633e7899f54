#include "varlake/table/read/rebatch.h"

#include <algorithm>

namespace varlake {
namespace {

/// What it costs to begin a batch, as rows that could be decoded in that time.
constexpr int64_t kRowsPerBatchCost = 256;
constexpr int kLeastSizeBits = 6;
/// With more of the rows selected, smaller batches could save little.
constexpr int64_t kSparseOneIn = 8;

int64_t CostAt(const std::vector<int32_t>& rows, int size_bits) {
  int64_t batches = 0;
  int32_t last = -1;
  for (const int32_t row : rows) {
    batches += int64_t{row >> size_bits != last};
    last = row >> size_bits;
  }
  return batches * ((int64_t{1} << size_bits) + kRowsPerBatchCost);
}

std::vector<int32_t> SelectedRows(const SelectedBatches& batches) {
  std::vector<int32_t> rows;
  for (int64_t start = 0; const RowSelection& selection : batches.selections) {
    for (int64_t i = 0; i < selection.size(); ++i) {
      rows.push_back(static_cast<int32_t>(start + selection[i]));
    }
    start += batches.batch_rows;
  }
  return rows;
}

}  // namespace

SelectedBatches Rebatch(SelectedBatches batches) {
  const int64_t largest = std::min(batches.batch_rows, batches.total_rows);
  int64_t selected = 0;
  int64_t least_cost = 0;
  for (const RowSelection& selection : batches.selections) {
    selected += selection.size();
    least_cost += selection.size() != 0 ? largest + kRowsPerBatchCost : 0;
  }
  if (selected == 0 || selected * kSparseOneIn > least_cost) return batches;

  const std::vector<int32_t> rows = SelectedRows(batches);
  int64_t size = 0;
  for (int bits = kLeastSizeBits; int64_t{1} << bits < largest; bits += 2) {
    if (const int64_t cost = CostAt(rows, bits); cost < least_cost) {
      least_cost = cost;
      size = int64_t{1} << bits;
    }
  }
  if (size == 0) return batches;

  SelectedBatches smaller{.total_rows = batches.total_rows, .batch_rows = size};
  const int64_t first_row = batches.selections[0].first_row();
  const RowSelection none = RowSelection::All(0);
  auto next = rows.begin();
  for (int64_t start = 0; next != rows.end(); start += size) {
    std::vector<int32_t> within;
    for (; next != rows.end() && *next < start + size; ++next) {
      within.push_back(static_cast<int32_t>(*next - start));
    }
    const auto all =
        RowSelection::All(std::min(size, batches.total_rows - start), first_row + start);
    if (within.empty()) {
      smaller.selections.push_back(none);
    } else {
      smaller.selections.push_back(all.Narrow(std::move(within)));
    }
  }
  return smaller;
}

}  // namespace varlake
