#include "varlake/table/stored_keys.h"

#include <arrow/array.h>
#include <arrow/scalar.h>

#include <atomic>
#include <bit>
#include <mutex>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/row_keys.h"
#include "varlake/table/slice_reader.h"
#include "varlake/util/hash.h"

namespace varlake {

/// Tells most of the table's keys from the input's, so that they need not be gathered.
class InputKeys {
 public:
  InputKeys(int64_t keys, int64_t memory_budget)
      : words_(std::bit_floor<uint64_t>(std::clamp<int64_t>(keys / 2, 1, 1 + memory_budget / 8))) {}

  /// Thread-safe.
  void Add(const arrow::StringArray& keys) {
    std::string_view least = keys.GetView(0);
    std::string_view greatest = least;
    for (int64_t row = 0; row < keys.length(); ++row) {
      const std::string_view key = keys.GetView(row);
      const uint64_t hash = HashBytes(key);
      words_[WordOf(hash)].fetch_or(BitsOf(hash), std::memory_order_relaxed);
      least = std::min(least, key);
      greatest = std::max(greatest, key);
    }
    const std::scoped_lock lock(mutex_);
    if (!least_ || least < *least_) least_ = least;
    if (greatest > greatest_) greatest_ = greatest;
  }

  bool MayHave(uint64_t hash) const {
    return (words_[WordOf(hash)].load(std::memory_order_relaxed) & BitsOf(hash)) == BitsOf(hash);
  }

  bool MayOverlap(const RowGroup& rows) const {
    const ValueRange range = rows.RangeOf({.column = {std::string(hudi::kRecordKeyColumn)}});
    if (range.min == nullptr || range.min->type->id() != arrow::Type::STRING) return true;
    return static_cast<const arrow::StringScalar&>(*range.min).view() <= greatest_ &&
           static_cast<const arrow::StringScalar&>(*range.max).view() >= least_;
  }

 private:
  size_t WordOf(uint64_t hash) const { return (hash >> 12) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    return uint64_t{1} << (hash & 63) | uint64_t{1} << ((hash >> 6) & 63);
  }

  std::vector<std::atomic<uint64_t>> words_;
  std::mutex mutex_;
  std::optional<std::string> least_;
  std::string greatest_;
};

StoredKeys::StoredKeys(std::shared_ptr<const Snapshot> table, int64_t input_rows,
                       const Resources& resources)
    : table_(std::move(table)),
      resources_(resources),
      input_(std::make_unique<InputKeys>(input_rows, resources.memory_limit / 16)) {}

StoredKeys::~StoredKeys() = default;

void StoredKeys::Want(const arrow::StringArray& keys) { input_->Add(keys); }

Status StoredKeys::AddTo(KeyBuckets& buckets) {
  const auto meter = std::make_shared<ReadMeter>();
  const auto search = [&](int64_t index, int worker) -> Status {
    ARROW_ASSIGN_OR_RAISE(const auto slice,
                          SliceReader::Open(table_, table_->slices[index], meter));
    int64_t start = 0;
    for (size_t i = 0; i < slice->row_groups().size();
         start += slice->row_groups()[i++]->num_rows()) {
      if (!input_->MayOverlap(*slice->row_groups()[i])) continue;
      ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice->LiveRows(i));
      const auto add = [&](const RowKeys& batch, int64_t first) {
        for (int64_t row = 0; row < batch.keys->length(); ++row) {
          const std::string_view key = batch.keys->GetView(row);
          const uint64_t hash = HashBytes(key);
          if (!input_->MayHave(hash)) continue;
          if (live != nullptr && !std::ranges::binary_search(*live, first + row)) continue;
          const StoredRow stored{static_cast<size_t>(index), start + first + row};
          ARROW_RETURN_NOT_OK(
              buckets.Add(worker, hash, {stored.origin(), key, batch.ordering->GetView(row)}));
        }
        return Status::OK();
      };
      ARROW_RETURN_NOT_OK(VisitRowKeys(*table_, *slice->row_groups()[i], add));
    }
    return Status::OK();
  };
  return ParallelFor(std::ssize(table_->slices), ThreadCount(resources_.threads), search);
}

}  // namespace varlake
