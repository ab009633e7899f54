#include "varlake/table/write/routing.h"

#include <arrow/array.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <optional>

#include "varlake/table/caches/stored_keys.h"
#include "varlake/table/files/row_plan.h"
#include "varlake/table/write/key_buckets.h"
#include "varlake/table/write/repeated_hashes.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

using Intent = RowSource::Intent;

/// Distinct ones. Where they lie close together, a bitmap is several times as quick as comparing.
void SortPositions(std::vector<int64_t>& positions) {
  if (positions.empty()) return;
  const auto words = static_cast<size_t>(std::ranges::max(positions) / 64 + 1);
  if (words > 4 * positions.size()) {
    std::ranges::sort(positions);
    return;
  }
  std::vector<uint64_t> bits(words);
  for (const int64_t position : positions) bits[position / 64] |= uint64_t{1} << position % 64;
  positions.clear();
  for (int64_t first = 0; uint64_t word : bits) {
    for (; word != 0; word &= word - 1) positions.push_back(first + std::countr_zero(word));
    first += 64;
  }
}

class Router {
 public:
  Router(const RowSource& source, std::shared_ptr<const Snapshot> table,
         const Tombstones& tombstones, const Resources& resources)
      : source_(source),
        table_(std::move(table)),
        tombstones_(tombstones),
        threads_(ThreadCount(resources.threads)),
        looks_up_(source.has_key() && !(table_->slices.empty() && tombstones.empty()) &&
                  source.operation() != WriteOperation::kOverwrite),
        stored_(table_, looks_up_ ? source.staged().num_rows : 0, resources),
        buckets_(source.staged().num_rows, threads_, resources.memory_limit / 8),
        intents_(source.may_delete() ? source.staged().num_rows : 0) {
    routing_.destination_of_row.resize(source.staged().num_rows);
    routing_.edits.resize(table_->slices.size());
    const int64_t rows = source.staged().num_rows;
    if (source.has_key() && !looks_up_ && intents_.empty() &&
        rows * kBytesToSiftHash <= resources.memory_limit / 4) {
      hash_memory_.Extend(rows * sizeof(uint64_t));
      key_hashes_ = hash_memory_.As<uint64_t>();
    }
  }

  Result<Routing> Route() && {
    const std::vector<StagedChunk>& chunks = source_.staged().chunks;
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(chunks), threads_, [&](int64_t chunk, int worker) {
      return AddInput(chunks[chunk], worker);
    }));
    for (uint32_t id = 0; id < partitions_.size(); ++id) {
      routing_.partitions.emplace_back(partitions_[id]);
    }
    if (!source_.has_key()) {
      AppendAll();
      return std::move(routing_);
    }
    if (!key_hashes_.empty()) ARROW_RETURN_NOT_OK(AddRepeatedKeys());
    if (looks_up_) {
      ARROW_RETURN_NOT_OK(stored_.AddTo(buckets_));
      ARROW_RETURN_NOT_OK(tombstones_.AddTo(buckets_, stored_.wanted(), threads_));
    }
    ARROW_RETURN_NOT_OK(ParallelFor(buckets_.size(), threads_, [&](int64_t bucket, int /*worker*/) {
      return Resolve(bucket);
    }));
    for (SliceEdit& edit : routing_.edits) SortPositions(edit.superseded);
    return std::move(routing_);
  }

 private:
  /// What one bucket adds to the routing.
  struct Tally {
    WriteSummary counts;
    std::vector<StoredRow> superseded;
    std::vector<size_t> updated_slices;
    std::vector<std::pair<size_t, std::string>> deletes;
    TombstoneList tombstones;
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
    if (!intents_.empty()) std::ranges::copy(identities.intents, &intents_[chunk.first_row]);
    if (!source_.has_key()) return Status::OK();

    const auto& [keys, ordering] = identities.keys;
    if (looks_up_) stored_.Want(*keys);
    for (int64_t row = 0; row < chunk.num_rows; ++row) {
      const std::string_view key = keys->GetView(row);
      if (!key_hashes_.empty()) {
        key_hashes_[chunk.first_row + row] = HashBytes(key);
        continue;
      }
      ARROW_RETURN_NOT_OK(buckets_.Add(worker, HashBytes(key),
                                       {chunk.first_row + row, key, ordering->GetView(row)}));
    }
    return Status::OK();
  }

  /// With nothing stored, a key that the input has once is simply inserted.
  Status AddRepeatedKeys() {
    const std::vector<int64_t> rows = RowsWithRepeatedHashes(key_hashes_);
    routing_.counts.inserted = std::ssize(key_hashes_) - std::ssize(rows);
    const std::vector<StagedChunk>& chunks = source_.staged().chunks;
    return ParallelFor(std::ssize(chunks), threads_, [&](int64_t index, int worker) -> Status {
      const StagedChunk& chunk = chunks[index];
      const std::span own(std::ranges::lower_bound(rows, chunk.first_row),
                          std::ranges::lower_bound(rows, chunk.first_row + chunk.num_rows));
      if (own.empty()) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const RowSource::Identities identities, source_.Identify(chunk));
      const auto& [keys, ordering] = identities.keys;
      for (const int64_t row : own) {
        const int64_t within = row - chunk.first_row;
        ARROW_RETURN_NOT_OK(buckets_.Add(worker, key_hashes_[row],
                                         {row, keys->GetView(within), ordering->GetView(within)}));
      }
      return Status::OK();
    });
  }

  /// Without keys, a row that is marked as deleted has nothing to delete.
  void AppendAll() {
    for (size_t row = 0; row < intents_.size(); ++row) {
      if (intents_[row] == Intent::kPut) continue;
      routing_.destination_of_row[row] = kNowhere;
      ++routing_.counts.skipped;
    }
    routing_.counts.inserted = source_.staged().num_rows - routing_.counts.skipped;
  }

  Status Resolve(int64_t bucket) {
    Tally tally;
    const bool per_partition = source_.spec().is_foreign && !source_.spec().partition.empty();
    ARROW_RETURN_NOT_OK(buckets_.VisitKeys(bucket, [&](std::span<const KeyVersion> versions) {
      if (per_partition && versions.size() > 1) return ResolveInEachPartition(versions, tally);
      ResolveKey(versions, tally);
    }));
    const std::scoped_lock lock(mutex_);
    for (const auto count :
         {&WriteSummary::inserted, &WriteSummary::updated, &WriteSummary::deleted,
          &WriteSummary::stale, &WriteSummary::skipped}) {
      routing_.counts.*count += tally.counts.*count;
    }
    std::vector<SliceEdit>& edits = routing_.edits;
    for (const StoredRow row : tally.superseded)
      edits[row.slice].superseded.push_back(row.position);
    for (const size_t slice : tally.updated_slices) ++edits[slice].updates;
    for (auto& [slice, key] : tally.deletes)
      edits[slice].deletes.push_back({.key = std::move(key)});
    if (tally.tombstones.size() != 0) routing_.tombstones.push_back(std::move(tally.tombstones));
    return Status::OK();
  }

  /// For a version of the input, only until its key is resolved.
  std::string_view PartitionOf(const KeyVersion& version) const {
    if (version.origin == Tombstone::kOrigin) return Tombstone::Of(version).partition;
    return version.origin < 0 ? table_->slices[StoredRow::Of(version).slice].partition
                              : routing_.partitions[routing_.destination_of_row[version.origin]];
  }

  Intent IntentOf(const KeyVersion& version) const {
    return intents_.empty() ? Intent::kPut : intents_[version.origin];
  }

  void ResolveInEachPartition(std::span<const KeyVersion> versions, Tally& tally) {
    std::map<std::string_view, std::vector<KeyVersion>> by_partition;
    for (const KeyVersion& version : versions)
      by_partition[PartitionOf(version)].push_back(version);
    for (const auto& [partition, own] : by_partition) ResolveKey(own, tally);
  }

  /// Tombstones come first, then stored versions. There is one of those at most, unless another
  /// engine inserted the key again.
  void ResolveKey(std::span<const KeyVersion> versions, Tally& tally) {
    using Ordering = std::optional<std::string_view>;
    Ordering buried;
    for (; !versions.empty() && versions[0].origin == Tombstone::kOrigin;
         versions = versions.subspan(1)) {
      buried = std::max(buried, Ordering(Tombstone::Of(versions[0]).ordering));
    }
    Ordering to_beat;
    size_t stored = 0;
    for (; stored < versions.size() && versions[stored].origin < 0; ++stored) {
      to_beat = std::max(to_beat, Ordering(versions[stored].ordering));
    }
    if (stored == 0) to_beat = buried;
    const KeyVersion* winner = nullptr;
    const bool keeps_stored = stored != 0 && source_.operation() == WriteOperation::kInsert;
    bool exists = stored != 0;
    for (const KeyVersion& version : versions.subspan(stored)) {
      const Intent intent = IntentOf(version);
      const bool wins =
          !keeps_stored && (intent == Intent::kDeleteAny || version.ordering >= to_beat);
      ++(keeps_stored ? tally.counts.skipped : CountFor(intent, wins, exists, tally.counts));
      if (wins) exists = intent == Intent::kPut;
      if (wins && intent != Intent::kDeleteAny) to_beat = version.ordering;
      const KeyVersion* loser = wins ? std::exchange(winner, &version) : &version;
      if (loser != nullptr) routing_.destination_of_row[loser->origin] = kNowhere;
    }
    if (winner == nullptr) return;
    // A delete that is only repeated makes no commit.
    if (!exists && (stored != 0 || to_beat > buried) && tombstones_.keeps_any()) {
      tally.tombstones.Add(winner->key, PartitionOf(*winner), *to_beat);
    }
    Place(*winner, versions.first(stored), tally);
  }

  static int64_t& CountFor(Intent intent, bool wins, bool exists, WriteSummary& counts) {
    if (intent != Intent::kPut && !exists) return counts.skipped;
    if (!wins) return counts.stale;
    if (intent != Intent::kPut) return counts.deleted;
    return exists ? counts.updated : counts.inserted;
  }

  /// A new row takes a stored one's place if that is in its partition. All others are deleted.
  void Place(const KeyVersion& winner, std::span<const KeyVersion> stored, Tally& tally) {
    // A new key stays bound for its partition. Looking would be a cache miss for every row.
    if (stored.empty() && IntentOf(winner) == Intent::kPut) return;
    int32_t& destination = routing_.destination_of_row[winner.origin];
    const std::string_view partition = PartitionOf(winner);
    bool placed = IntentOf(winner) != Intent::kPut;
    if (placed) destination = kNowhere;
    for (size_t i = 0; i < stored.size(); ++i) {
      const StoredRow row = StoredRow::Of(stored[i]);
      tally.superseded.push_back(row);
      if (i > 0 && row.slice == StoredRow::Of(stored[i - 1]).slice) continue;
      if (!placed && table_->slices[row.slice].partition == partition) {
        destination = static_cast<int32_t>(routing_.DestinationOfSlice(row.slice));
        tally.updated_slices.push_back(row.slice);
        placed = true;
      } else if (table_->config().type == hudi::TableType::kMergeOnRead) {
        tally.deletes.emplace_back(row.slice, winner.key);
      }
    }
  }

  const RowSource& source_;
  const std::shared_ptr<const Snapshot> table_;
  const Tombstones& tombstones_;
  const int threads_;
  const bool looks_up_;
  StoredKeys stored_;
  KeyBuckets buckets_;
  /// By row. Empty if all are kPut.
  std::vector<Intent> intents_;
  /// By row, if only keys that repeat need to meet in the buckets.
  std::span<uint64_t> key_hashes_;
  ByteBuffer hash_memory_;

  std::mutex mutex_;
  StringInterner partitions_;
  Routing routing_;
};

}  // namespace

Result<Routing> RouteRows(const RowSource& source, const std::shared_ptr<const Snapshot>& table,
                          const Tombstones& tombstones, const Resources& resources) {
  return Router(source, table, tombstones, resources).Route();
}

}  // namespace varlake
