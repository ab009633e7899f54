#include "varlake/table/inspect/replay.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/inspect/row_difference.h"
#include "varlake/table/write/unchanged_values.h"
#include "varlake/table/write/write_input.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

using Intent = RowSource::Intent;

/// Without keys, a changed document is matched with the likest of so many rows that are left over.
constexpr size_t kMostExtraRows = 8;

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
    Fate fate;
    /// The table's row with that key, if there is one.
    std::optional<int64_t> stored;
  };

  void AddDocument(const KeyVersion& given, std::span<const KeyVersion> stored) {
    const std::scoped_lock lock(mutex);
    ++documents;
    if (given.origin > first.row) return;
    first = {given.origin, std::string(given.key), FateOf(given)};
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
  return !config.WasCreatedByVarlake() && !config.partition_fields.empty();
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
  for (size_t step = 0; step < replay->steps_.size(); ++step) {
    if (replay->steps_[step].staged == nullptr) continue;
    const std::vector<StagedChunk>& chunks = replay->steps_[step].staged->chunks;
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(chunks), threads, [&](int64_t chunk, int worker) {
      return replay->AddInput(step, chunks[chunk], worker);
    }));
  }
  return replay;
}

size_t Replay::StepOf(int64_t origin) const {
  return std::ranges::upper_bound(steps_, origin, {}, &Step::first_row) - steps_.begin() - 1;
}

Status Replay::ReadInput(const Snapshot& table) {
  ARROW_ASSIGN_OR_RAISE(const auto steps, ParseReplaySteps(options_.against));
  for (const ReplayStep& step : steps) steps_.push_back({step});
  columns_ = hudi::WithoutMetaColumns(*table.schema);
  for (Step& step : steps_) {
    step.first_row = documents_;
    if (step.where.empty()) ARROW_RETURN_NOT_OK(StageStep(step, table));
  }
  // Only now are the columns as wide as they will get.
  for (Step& step : steps_) ARROW_RETURN_NOT_OK(PrepareStep(step, table));
  return Status::OK();
}

Status Replay::StageStep(Step& step, const Snapshot& table) {
  if (step.operation == WriteOperation::kDelete && !has_key()) {
    return UsageError("the table has no key to delete by; use where:CONDITION");
  }
  WriteOptions write = options_.write;
  write.operation = step.operation;
  write.resources.memory_limit /= std::ssize(steps_);
  ReadOptions read = ReadOptionsFor(write, spec_.options);
  read.keeps_positions = true;
  ARROW_ASSIGN_OR_RAISE(step.inputs, ExpandInputs(step.inputs, read.rejects));
  ARROW_ASSIGN_OR_RAISE(const auto reader, DocumentReader::Open(FileInputs(step.inputs), read));
  ARROW_ASSIGN_OR_RAISE(step.staged, StageInput(*reader, spec_, table.schema.get(), write));
  documents_ += step.staged->num_rows;
  return TableSchemaFor(spec_, *step.staged, columns_.get(), step.inputs).Value(&columns_);
}

Status Replay::PrepareStep(Step& step, const Snapshot& table) {
  if (step.staged == nullptr) return ParseFilter(step.where, *columns_).Value(&step.filter);
  step.source.emplace(*step.staged, spec_, table.config(), columns_, step.operation);
  // What a change event leaves out must come from earlier events, or the table would be compared
  // with itself. But part of a stream may well start after them, and so may a later step.
  const auto donors = std::make_shared<Snapshot>(table);
  donors->schema = hudi::WithMetaColumns(*columns_);
  if (!options_.partial && step.first_row == 0) donors->slices.clear();
  WriteOptions write = options_.write;
  write.operation = step.operation;
  ARROW_RETURN_NOT_OK(FillUnchangedValues(*step.staged, *step.source, donors, write));
  warnings_.insert(warnings_.end(), step.staged->warnings.begin(), step.staged->warnings.end());
  return Status::OK();
}

Result<std::vector<Replay::Fate>> Replay::FatesOf(size_t step, const StagedChunk& chunk) const {
  std::vector<Fate> fates(chunk.num_rows);
  if (steps_[step].operation == WriteOperation::kDelete) return fates;
  ARROW_ASSIGN_OR_RAISE(const auto rows, steps_[step].source->Load(chunk));
  std::vector<RowDigest> digests;
  ARROW_RETURN_NOT_OK(DigestRows(*rows, *columns_, digests));
  for (size_t row = 0; row < fates.size(); ++row) fates[row].digest = digests[row];
  for (size_t later = steps_.size() - 1; later > step; --later) {
    if (steps_[later].filter == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(
        const RowSelection matches,
        ApplyFilter(*steps_[later].filter, *rows, RowSelection::All(chunk.num_rows), {}));
    for (int64_t i = 0; i < matches.size(); ++i) fates[matches[i]].removed_at = later;
  }
  return fates;
}

Status Replay::AddInput(size_t step, const StagedChunk& chunk, int worker) {
  ARROW_ASSIGN_OR_RAISE(const auto identities, steps_[step].source->Identify(chunk));
  ARROW_ASSIGN_OR_RAISE(std::vector<Fate> fates, FatesOf(step, chunk));
  std::string buffer;
  for (int64_t row = 0; row < chunk.num_rows; ++row) {
    Fate& fate = fates[row];
    if (!identities.intents.empty()) fate.intent = identities.intents[row];
    KeyVersion version{.origin = steps_[step].first_row + chunk.first_row + row};
    if (has_key()) {
      version.key = ScopedKey(keys_are_per_partition_,
                              identities.partitions[identities.partition_of_row[row]],
                              identities.keys.keys->GetView(row), buffer);
      version.ordering = identities.keys.ordering->GetView(row);
    } else if (fate.intent != Intent::kPut || fate.removed_at != Fate::kNever) {
      continue;
    }
    ARROW_RETURN_NOT_OK(Add(worker, version, fate));
  }
  return Status::OK();
}

Status Replay::AddStored(int worker, KeyVersion row, const RowDigest& digest) {
  return Add(worker, row, {digest});
}

Status Replay::Add(int worker, KeyVersion row, const Fate& fate) {
  thread_local std::string payload;
  row.ordering = payload.assign(BytesOf(fate)).append(row.ordering);
  if (!has_key()) row.key = BytesOf(fate.digest);
  return buckets_->Add(worker, HashBytes(row.key), row);
}

void Replay::CompareKey(std::span<const KeyVersion> versions, Differences& found) const {
  const auto stored = versions.first(CountStored(versions));
  const KeyVersion* winner = nullptr;
  const auto exists_at = [&](size_t step) {
    return winner != nullptr && FateOf(*winner).intent == Intent::kPut &&
           FateOf(*winner).removed_at >= step;
  };
  // A delete without an ordering value always wins, and later versions still have to beat this.
  std::string_view greatest;
  for (const KeyVersion& version : versions.subspan(stored.size())) {
    const size_t step = StepOf(version.origin);
    if (steps_[step].operation == WriteOperation::kInsert && exists_at(step) &&
        winner->origin < steps_[step].first_row) {
      continue;
    }
    if (FateOf(version).intent != Intent::kDeleteAny) {
      if (OrderingOf(version) < greatest) continue;
      greatest = OrderingOf(version);
    }
    winner = &version;
  }
  if (winner == nullptr) {
    if (!options_.partial) found.AddExtraRow(stored[0]);
    return;
  }
  const bool exists = exists_at(steps_.size());
  const auto agrees = [&](const KeyVersion& row) {
    return (exists && FateOf(row).digest == FateOf(*winner).digest) ||
           (options_.partial && OrderingOf(row) > greatest);
  };
  if (stored.empty() ? exists : std::ranges::none_of(stored, agrees))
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
  const Step& step = steps_[StepOf(first.row)];
  const StagedChunk& chunk = *std::prev(std::ranges::upper_bound(
      step.staged->chunks, first.row - step.first_row, {}, &StagedChunk::first_row));
  const int64_t row = first.row - step.first_row - chunk.first_row;
  ARROW_ASSIGN_OR_RAISE(const InputPosition position, chunk.PositionOf(row));
  std::string text = DescribePosition(step.inputs, position);
  if (has_key()) text += ": key " + Quoted(first.key);
  if (first.fate.intent != Intent::kPut) return text + ": it is deleted here, but the table has it";
  if (first.fate.removed_at != Fate::kNever) {
    return text + ": it is deleted where " + steps_[first.fate.removed_at].where +
           ", but the table has it";
  }

  std::vector<int64_t> candidates;
  if (first.stored) candidates.push_back(*first.stored);
  for (const auto& [place, extra] : found.first_extra_rows) {
    if (!has_key()) candidates.push_back(extra.first);
  }
  if (candidates.empty()) return text + ": the table has no such row";
  ARROW_ASSIGN_OR_RAISE(const auto given, step.source->Load(chunk));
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
      return has_key() ? CompareKey(versions, found) : CompareCopies(versions, found);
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
                  found.extra_rows, place, has_key() ? ", with the key " + Quoted(key) : ""));
  return Status::OK();
}

}  // namespace varlake
