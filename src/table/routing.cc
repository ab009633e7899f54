#include "varlake/table/routing.h"

#include <arrow/array.h>

#include <mutex>

#include "varlake/table/key_buckets.h"
#include "varlake/table/row_plan.h"
#include "varlake/table/stored_keys.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

class Router {
 public:
  Router(const RowSource& source, std::shared_ptr<const Snapshot> table, const Resources& resources)
      : source_(source),
        table_(std::move(table)),
        threads_(ThreadCount(resources.threads)),
        looks_up_(source.has_key() && !table_->slices.empty()),
        stored_(table_, looks_up_ ? source.staged().num_rows : 0, resources),
        buckets_(source.staged().num_rows, threads_, resources.memory_limit / 8) {
    routing_.destination_of_row.resize(source.staged().num_rows);
    routing_.deletes.resize(table_->slices.size());
    routing_.superseded.resize(table_->slices.size());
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
    if (looks_up_) ARROW_RETURN_NOT_OK(stored_.AddTo(buckets_));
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
    std::vector<StoredRow> superseded;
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
    if (looks_up_) stored_.Want(*keys);
    for (int64_t row = 0; row < chunk.num_rows; ++row) {
      const std::string_view key = keys->GetView(row);
      ARROW_RETURN_NOT_OK(buckets_.Add(worker, HashBytes(key),
                                       {chunk.first_row + row, key, ordering->GetView(row)}));
    }
    return Status::OK();
  }

  Status Resolve(int64_t bucket) {
    Tally tally;
    ARROW_RETURN_NOT_OK(buckets_.VisitKeys(
        bucket, [&](std::span<const KeyVersion> versions) { ResolveKey(versions, tally); }));
    const std::scoped_lock lock(mutex_);
    routing_.inserted += tally.inserted;
    routing_.updated += tally.updated;
    routing_.stale += tally.stale;
    for (const StoredRow row : tally.superseded)
      routing_.superseded[row.slice].push_back(row.position);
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
      const StoredRow row = StoredRow::Of(versions[i]);
      tally.superseded.push_back(row);
      const size_t slice = row.slice;
      if (i > 0 && slice == StoredRow::Of(versions[i - 1]).slice) continue;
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
  StoredKeys stored_;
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
