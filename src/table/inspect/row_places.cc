#include "varlake/table/inspect/row_places.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <limits>

namespace varlake {
namespace {

constexpr int64_t kFirstOrigin = std::numeric_limits<int64_t>::min();

}  // namespace

int64_t RowPlaces::Add(const RowGroupVisit& visit) {
  const std::scoped_lock lock(mutex_);
  row_groups_.emplace_back(visit.slice_number, visit.index);
  return kFirstOrigin + ((std::ssize(row_groups_) - 1) << 32);
}

std::tuple<size_t, size_t, int32_t> RowPlaces::PlaceOf(int64_t origin) const {
  const std::scoped_lock lock(mutex_);
  const auto [slice, index] = row_groups_[(origin - kFirstOrigin) >> 32];
  return {slice, index, static_cast<int32_t>(origin)};
}

Result<RowGroupPtr> RowPlaces::RowGroupOf(int64_t origin) const {
  const auto [slice, index, row] = PlaceOf(origin);
  ARROW_ASSIGN_OR_RAISE(const auto opened, source_.slices[slice]());
  return opened->row_groups().at(index);
}

Result<std::string> RowPlaces::Describe(int64_t origin) const {
  ARROW_ASSIGN_OR_RAISE(const RowGroupPtr rows, RowGroupOf(origin));
  return fmt::format("{}: row {}", rows->file_name(),
                     rows->first_row() + static_cast<int32_t>(origin));
}

Result<std::shared_ptr<arrow::RecordBatch>> RowPlaces::Load(int64_t origin) const {
  ARROW_ASSIGN_OR_RAISE(const RowGroupPtr rows, RowGroupOf(origin));
  const std::vector<int32_t> wanted = {static_cast<int32_t>(origin)};
  std::shared_ptr<arrow::RecordBatch> row;
  ARROW_RETURN_NOT_OK(reader_.Read(*rows, &wanted, [&](const RowReader::Batch& batch) {
    row = batch.values;
    return false;
  }));
  return row;
}

}  // namespace varlake
