#include "varlake/table/inspect/replay.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/inspect/commit_record.h"
#include "varlake/table/inspect/row_difference.h"
#include "varlake/table/write/unchanged_values.h"
#include "varlake/table/write/write_input.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

using Intent = RowSource::Intent;

/// Without keys, a changed document is matched with the likest of so many rows that are left over.
constexpr size_t kMostExtraRows = 8;

// What a bucket holds as a version's ordering: its intent, its digest, then the ordering value.
Intent IntentOf(const KeyVersion& version) { return Load<Intent>(version.ordering.data()); }
std::string_view DigestOf(const KeyVersion& version) {
  return version.ordering.substr(sizeof(Intent), sizeof(RowDigest));
}
std::string_view OrderingOf(const KeyVersion& version) {
  return version.ordering.substr(sizeof(Intent) + sizeof(RowDigest));
}

/// Stored versions sort before those of the input.
size_t CountStored(std::span<const KeyVersion> versions) {
  return std::ranges::count_if(versions,
                               [](const KeyVersion& version) { return version.origin < 0; });
}

}  // namespace

struct Replay::Differences {
  struct Document {
    int64_t row = std::numeric_limits<int64_t>::max();
    std::string key;
    bool deletes = false;
    /// The table's row with that key, if there is one.
    std::optional<int64_t> stored;
  };

  void AddDocument(const KeyVersion& given, std::span<const KeyVersion> stored) {
    const std::scoped_lock lock(mutex);
    ++documents;
    if (given.origin > first.row) return;
    first = {given.origin, std::string(given.key), IntentOf(given) != Intent::kPut};
    if (!stored.empty()) first.stored = stored[0].origin;
  }

  void AddExtraRow(const KeyVersion& stored) {
    const std::scoped_lock lock(mutex);
    ++extra_rows;
    first_extra_rows.try_emplace(places.PlaceOf(stored.origin), stored.origin, stored.key);
    if (first_extra_rows.size() > kMostExtraRows)
      first_extra_rows.erase(std::prev(first_extra_rows.end()));
  }

  const RowPlaces& places;
  std::mutex mutex;
  int64_t documents = 0;
  Document first;
  int64_t extra_rows = 0;
  /// Origins and keys.
  std::map<std::tuple<size_t, size_t, int32_t>, std::pair<int64_t, std::string>> first_extra_rows;
};

bool KeysArePerPartition(const hudi::TableConfig& config) {
  return !WasCreatedByVarlake(config) && !config.partition_fields.empty();
}

std::string_view ScopedKey(bool per_partition, std::string_view partition, std::string_view key,
                           std::string& buffer) {
  return per_partition ? buffer.assign(partition).append("/").append(key) : key;
}

Result<std::unique_ptr<Replay>> Replay::Stage(const Snapshot& table, const VerifyOptions& options,
                                              int64_t expected_rows) {
  ARROW_ASSIGN_OR_RAISE(TableSpec spec, TableSpec::Load(table));
  auto replay =
      std::make_unique<Replay>(options, std::move(spec), KeysArePerPartition(table.config()));
  ARROW_RETURN_NOT_OK(replay->ReadInput(table));
  const Resources& resources = options.write.resources;
  const int threads = ThreadCount(resources.threads);
  replay->buckets_.emplace(expected_rows + replay->documents(), threads,
                           resources.memory_limit / 8);
  const std::vector<StagedChunk>& chunks = replay->staged_->chunks;
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(chunks), threads, [&](int64_t chunk, int worker) {
    return replay->AddInput(chunks[chunk], worker);
  }));
  return replay;
}

Status Replay::ReadInput(const Snapshot& table) {
  WriteOptions write = options_.write;
  write.operation = WriteOperation::kUpsert;
  ReadOptions read = ReadOptionsFor(write, spec_.options);
  read.keeps_positions = true;
  ARROW_ASSIGN_OR_RAISE(inputs_, ExpandInputs(options_.against, read.rejects));
  ARROW_ASSIGN_OR_RAISE(const auto reader, DocumentReader::Open(FileInputs(inputs_), read));
  ARROW_ASSIGN_OR_RAISE(staged_, StageInput(*reader, spec_, table.schema.get(), write));
  ARROW_ASSIGN_OR_RAISE(columns_, TableSchemaFor(spec_, *staged_, table.schema.get(), inputs_));
  source_.emplace(*staged_, spec_, table.config(), columns_, write.operation);

  // What a change event leaves out must come from earlier events, or the table would be compared
  // with itself. But part of a stream may well start after them.
  const auto donors = std::make_shared<Snapshot>(table);
  donors->schema = hudi::WithMetaColumns(*columns_);
  if (!options_.partial) donors->slices.clear();
  return FillUnchangedValues(*staged_, *source_, donors, write);
}

Status Replay::AddInput(const StagedChunk& chunk, int worker) {
  ARROW_ASSIGN_OR_RAISE(const RowSource::Identities identities, source_->Identify(chunk));
  ARROW_ASSIGN_OR_RAISE(const auto rows, source_->Load(chunk));
  std::vector<RowDigest> digests;
  ARROW_RETURN_NOT_OK(DigestRows(*rows, *columns_, digests));
  std::string buffer;
  for (int64_t row = 0; row < chunk.num_rows; ++row) {
    const Intent intent = identities.intents.empty() ? Intent::kPut : identities.intents[row];
    KeyVersion version{.origin = chunk.first_row + row};
    if (source_->has_key()) {
      version.key = ScopedKey(keys_are_per_partition_,
                              identities.partitions[identities.partition_of_row[row]],
                              identities.keys.keys->GetView(row), buffer);
      version.ordering = identities.keys.ordering->GetView(row);
    } else if (intent != Intent::kPut) {
      continue;
    }
    ARROW_RETURN_NOT_OK(Add(worker, version, digests[row], intent));
  }
  return Status::OK();
}

Status Replay::AddStored(int worker, KeyVersion row, const RowDigest& digest) {
  return Add(worker, row, digest, Intent::kPut);
}

Status Replay::Add(int worker, KeyVersion row, const RowDigest& digest, Intent intent) {
  thread_local std::string payload;
  row.ordering = payload.assign(BytesOf(intent)).append(BytesOf(digest)).append(row.ordering);
  if (!source_->has_key()) row.key = BytesOf(digest);
  return buckets_->Add(worker, HashBytes(row.key), row);
}

void Replay::CompareKey(std::span<const KeyVersion> versions, Differences& found) const {
  const auto stored = versions.first(CountStored(versions));
  const KeyVersion* winner = nullptr;
  // A delete without an ordering value always wins, and later versions still have to beat this.
  std::string_view greatest;
  for (const KeyVersion& version : versions.subspan(stored.size())) {
    if (IntentOf(version) != Intent::kDeleteAny) {
      if (OrderingOf(version) < greatest) continue;
      greatest = OrderingOf(version);
    }
    winner = &version;
  }
  if (winner == nullptr) {
    if (!options_.partial) found.AddExtraRow(stored[0]);
    return;
  }
  const bool deletes = IntentOf(*winner) != Intent::kPut;
  const auto agrees = [&](const KeyVersion& row) {
    return (!deletes && DigestOf(row) == DigestOf(*winner)) ||
           (options_.partial && OrderingOf(row) > greatest);
  };
  if (stored.empty() ? !deletes : std::ranges::none_of(stored, agrees))
    found.AddDocument(*winner, stored);
}

void Replay::CompareCopies(std::span<const KeyVersion> copies, Differences& found) const {
  const size_t stored = CountStored(copies);
  const size_t given = copies.size() - stored;
  for (size_t i = stored; i < given; ++i) found.AddDocument(copies[stored + i], {});
  for (size_t i = given; i < stored && !options_.partial; ++i) found.AddExtraRow(copies[i]);
}

Result<std::string> Replay::DescribeFirst(const Differences& found, const RowPlaces& places) const {
  const Differences::Document& first = found.first;
  const StagedChunk& chunk =
      *std::prev(std::ranges::upper_bound(staged_->chunks, first.row, {}, &StagedChunk::first_row));
  const int64_t row = first.row - chunk.first_row;
  ARROW_ASSIGN_OR_RAISE(const InputPosition position, chunk.PositionOf(row));
  std::string text = DescribePosition(inputs_, position);
  if (source_->has_key()) text += ": key " + Quoted(first.key);
  if (first.deletes) return text + ": it is deleted here, but the table has it";

  std::vector<int64_t> candidates;
  if (first.stored) candidates.push_back(*first.stored);
  for (const auto& [place, extra] : found.first_extra_rows) {
    if (!source_->has_key()) candidates.push_back(extra.first);
  }
  if (candidates.empty()) return text + ": the table has no such row";
  ARROW_ASSIGN_OR_RAISE(const auto given, source_->Load(chunk));
  std::optional<RowDifference> least;
  for (const int64_t origin : candidates) {
    ARROW_ASSIGN_OR_RAISE(const auto stored, places.Load(origin));
    ARROW_ASSIGN_OR_RAISE(auto difference,
                          DescribeDifference(*given->Slice(row, 1), *stored, columns_));
    if (!least || difference.paths < least->paths) least = std::move(difference);
  }
  return text + (first.stored ? ": " : ": the table has no such row; beside the likest, ") +
         least->text;
}

Status Replay::Compare(const RowPlaces& places, Findings& findings) {
  Differences found{.places = places};
  const int threads = ThreadCount(options_.write.resources.threads);
  ARROW_RETURN_NOT_OK(ParallelFor(buckets_->size(), threads, [&](int64_t bucket, int /*worker*/) {
    return buckets_->VisitKeys(bucket, [&](std::span<const KeyVersion> versions) {
      return source_->has_key() ? CompareKey(versions, found) : CompareCopies(versions, found);
    });
  }));
  if (found.documents != 0) {
    ARROW_ASSIGN_OR_RAISE(std::string first, DescribeFirst(found, places));
    if (found.documents > 1)
      first += fmt::format(" (the first of {} documents that differ)", found.documents);
    findings.Fail(Findings::Check::kInput, std::move(first));
  }
  if (found.extra_rows == 0) return Status::OK();
  const auto& [origin, key] = found.first_extra_rows.begin()->second;
  ARROW_ASSIGN_OR_RAISE(const std::string place, places.Describe(origin));
  findings.Fail(
      Findings::Check::kExtraRows,
      fmt::format("rows of the table that no document accounts for: {}, the first at {}{}; "
                  "name all inputs, or give --partial",
                  found.extra_rows, place,
                  source_->has_key() ? ", with the key " + Quoted(key) : ""));
  return Status::OK();
}

}  // namespace varlake
