#include "varlake/table/routing.h"

#include <arrow/array.h>
#include <arrow/scalar.h>

#include <atomic>
#include <bit>
#include <mutex>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/key_buckets.h"
#include "varlake/table/row_plan.h"
#include "varlake/table/slice_reader.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

/// Tells most of the table's keys from the input's, so that they need not be gathered.
class InputKeyFilter {
 public:
  InputKeyFilter(int64_t keys, int64_t memory_budget)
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

/// A stored version's origin stands for its slice.
int64_t OriginOfSlice(size_t slice) { return -1 - static_cast<int64_t>(slice); }
size_t SliceOf(const KeyVersion& version) { return -1 - version.origin; }

class Router {
 public:
  Router(const RowSource& source, std::shared_ptr<const Snapshot> table, const Resources& resources)
      : source_(source),
        table_(std::move(table)),
        threads_(ThreadCount(resources.threads)),
        looks_up_(source.has_key() && !table_->slices.empty()),
        filter_(looks_up_ ? source.staged().num_rows : 0, resources.memory_limit / 16),
        buckets_(source.staged().num_rows, threads_, resources.memory_limit / 8) {
    routing_.destination_of_row.resize(source.staged().num_rows);
    routing_.deletes.resize(table_->slices.size());
  }

  Result<Routing> Route() && {
    const std::vector<StagedChunk>& chunks = source_.staged().chunks;
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(chunks), threads_, [&](int64_t chunk, int worker) {
      return AddInput(chunks[chunk], worker);
    }));
    for (uint32_t id = 0; id < partitions_.size(); ++id)
      routing_.partitions.emplace_back(partitions_[id]);
    if (!source_.has_key()) {
      routing_.inserted = source_.staged().num_rows;
      return std::move(routing_);
    }
    if (looks_up_) ARROW_RETURN_NOT_OK(AddStored());
    ARROW_RETURN_NOT_OK(ParallelFor(buckets_.size(), threads_, [&](int64_t bucket, int /*worker*/) {
      return Resolve(bucket);
    }));
    return std::move(routing_);
  }

 private:
  struct Tally {
    int64_t inserted = 0;
    int64_t updated = 0;
    int64_t stale = 0;
    std::vector<std::pair<size_t, std::string>> deletes;
  };

  Status AddInput(const StagedChunk& chunk, int worker) {
    ARROW_ASSIGN_OR_RAISE(const RowSource::Identities identities, source_.Identify(chunk));
    std::vector<int32_t> partition_ids;
    {
      const std::scoped_lock lock(mutex_);
      routing_.escaped_keys += identities.escaped_keys;
      for (const std::string& partition : identities.partitions) {
        partition_ids.push_back(static_cast<int32_t>(partitions_.Intern(partition)));
      }
    }
    for (int64_t row = 0; row < chunk.num_rows; ++row) {
      routing_.destination_of_row[chunk.first_row + row] =
          partition_ids[identities.partition_of_row[row]];
    }
    if (!source_.has_key()) return Status::OK();

    const auto& [keys, ordering] = identities.keys;
    if (looks_up_) filter_.Add(*keys);
    for (int64_t row = 0; row < chunk.num_rows; ++row) {
      const std::string_view key = keys->GetView(row);
      ARROW_RETURN_NOT_OK(buckets_.Add(worker, HashBytes(key),
                                       {chunk.first_row + row, key, ordering->GetView(row)}));
    }
    return Status::OK();
  }

  /// A few slices at a time, so that their footers and merged logs do not pile up.
  Status AddStored() {
    const auto meter = std::make_shared<ReadMeter>();
    const auto wave = static_cast<size_t>(threads_) * 4;
    for (size_t first = 0; first < table_->slices.size(); first += wave) {
      std::vector<std::shared_ptr<SliceReader>> readers(
          std::min(wave, table_->slices.size() - first));
      ARROW_RETURN_NOT_OK(
          ParallelFor(std::ssize(readers), threads_, [&](int64_t i, int /*worker*/) {
            return SliceReader::Open(table_, table_->slices[first + i], meter).Value(&readers[i]);
          }));
      std::vector<std::pair<size_t, size_t>> row_groups;
      for (size_t i = 0; i < readers.size(); ++i) {
        for (size_t j = 0; j < readers[i]->row_groups().size(); ++j) {
          if (filter_.MayOverlap(*readers[i]->row_groups()[j])) row_groups.emplace_back(i, j);
        }
      }
      ARROW_RETURN_NOT_OK(
          ParallelFor(std::ssize(row_groups), threads_, [&](int64_t task, int worker) {
            const auto [i, j] = row_groups[task];
            return AddStored(*readers[i], j, OriginOfSlice(first + i), worker);
          }));
    }
    return Status::OK();
  }

  Status AddStored(SliceReader& slice, size_t row_group, int64_t origin, int worker) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.LiveRows(row_group));
    const auto add = [&](const RowKeys& batch, int64_t first) {
      for (int64_t row = 0; row < batch.keys->length(); ++row) {
        const std::string_view key = batch.keys->GetView(row);
        const uint64_t hash = HashBytes(key);
        if (!filter_.MayHave(hash)) continue;
        if (live != nullptr && !std::ranges::binary_search(*live, first + row)) continue;
        ARROW_RETURN_NOT_OK(
            buckets_.Add(worker, hash, {origin, key, batch.ordering->GetView(row)}));
      }
      return Status::OK();
    };
    return VisitRowKeys(*table_, *slice.row_groups()[row_group], add);
  }

  Status Resolve(int64_t bucket) {
    Tally tally;
    ARROW_RETURN_NOT_OK(buckets_.VisitKeys(
        bucket, [&](std::span<const KeyVersion> versions) { ResolveKey(versions, tally); }));
    const std::scoped_lock lock(mutex_);
    routing_.inserted += tally.inserted;
    routing_.updated += tally.updated;
    routing_.stale += tally.stale;
    for (auto& [slice, key] : tally.deletes)
      routing_.deletes[slice].push_back({.key = std::move(key)});
    return Status::OK();
  }

  /// Stored versions come first. There is one at most, unless another engine inserted the key
  /// again.
  void ResolveKey(std::span<const KeyVersion> versions, Tally& tally) {
    const KeyVersion* winner = nullptr;
    for (const KeyVersion& version : versions) {
      const bool wins = winner == nullptr || version.ordering >= winner->ordering;
      if (version.origin >= 0)
        ++(winner == nullptr ? tally.inserted : wins ? tally.updated : tally.stale);
      const KeyVersion* loser = wins ? std::exchange(winner, &version) : &version;
      if (loser != nullptr && loser->origin >= 0)
        routing_.destination_of_row[loser->origin] = kNowhere;
    }
    if (winner->origin < 0) return;

    int32_t& destination = routing_.destination_of_row[winner->origin];
    const std::string& partition = routing_.partitions[destination];
    bool placed = false;
    for (size_t i = 0; versions[i].origin < 0; ++i) {
      if (i > 0 && versions[i].origin == versions[i - 1].origin) continue;
      const size_t slice = SliceOf(versions[i]);
      if (!placed && table_->slices[slice].partition == partition) {
        destination = static_cast<int32_t>(routing_.partitions.size() + slice);
        placed = true;
      } else {
        tally.deletes.emplace_back(slice, winner->key);
      }
    }
  }

  const RowSource& source_;
  const std::shared_ptr<const Snapshot> table_;
  const int threads_;
  const bool looks_up_;
  InputKeyFilter filter_;
  KeyBuckets buckets_;

  std::mutex mutex_;
  StringInterner partitions_;
  Routing routing_;
};

}  // namespace

Result<Routing> RouteRows(const RowSource& source, const std::shared_ptr<const Snapshot>& table,
                          const Resources& resources) {
  return Router(source, table, resources).Route();
}

}  // namespace varlake
