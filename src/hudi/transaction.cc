#include "varlake/hudi/transaction.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <tuple>

#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/conflicts.h"
#include "varlake/hudi/file_checksum.h"
#include "varlake/hudi/markers.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/rolled_back.h"
#include "varlake/storage/failures.h"
#include "varlake/util/parallel.h"

namespace varlake::hudi {
namespace {

/// In the `extraMetadata` of the requested file, so the mark appears and goes with the instant.
constexpr const char* kWriterKey = "varlake.writer";

/// A file system serves syncs that wait together with one write to its journal. These threads only
/// wait, so they do not count against the caller's.
constexpr int kSyncsAtOnce = 32;

template <typename T, typename Sync>
Status SyncTogether(const std::vector<T>& items, Sync sync) {
  return ParallelFor(std::ssize(items), kSyncsAtOnce,
                     [&](int64_t i, int /*worker*/) { return sync(items[i]); });
}

Status CloseTogether(const std::vector<std::shared_ptr<arrow::io::OutputStream>>& files) {
  return SyncTogether(files, [](const auto& file) { return file->Close(); });
}

Status CheckWritable(const Timeline& timeline) {
  if (timeline.config().timeline_layout == 2) return Status::OK();
  return Status::NotImplemented(timeline.table().base_path, ": a table of version ",
                                timeline.config().version,
                                " can only be read; upgrade it with Java Hudi to write to it");
}

Result<Timeline> Reload(const Timeline& timeline) {
  return Timeline::Load(timeline.table(), timeline.config());
}

Result<std::string> RequestedContent(const TransactionOptions& options) {
  const Properties mark = {{kWriterKey, "1"}};
  if (options.plan) return options.plan(mark);
  if (options.action == Action::kReplaceCommit) return SerializeReplaceRequest(mark);
  return SerializeCommitMetadata({.operation = options.operation, .extra = mark}, options.action);
}

/// Of the files that have a stat.
void AddChecksums(const std::map<std::string, std::shared_ptr<std::string>>& created,
                  CommitMetadata& metadata) {
  const auto add = [&](const std::string& path) {
    if (created.contains(path)) metadata.extra[ChecksumKey(path)] = *created.at(path);
  };
  for (const WriteStat& stat : metadata.stats) {
    add(stat.path);
    for (const auto& [path, size] : stat.cdc_files) add(path);
  }
}

/// A crash just after a commit leaves its markers behind.
Status ClearCommittedMarkers(const Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto times, Markers::ListInstants(timeline.table()));
  for (const std::string& time : times) {
    const Instant* write = timeline.FindWrite(time);
    if (write == nullptr || !write->is_completed()) continue;
    ARROW_RETURN_NOT_OK(Markers(timeline.table(), time).Clear());
  }
  return Status::OK();
}

}  // namespace

Transaction::Transaction(Timeline timeline, TransactionOptions options, Instant instant,
                         std::unique_ptr<Heartbeat> heartbeat)
    : timeline_(std::move(timeline)),
      options_(std::move(options)),
      instant_(std::move(instant)),
      heartbeat_(std::move(heartbeat)) {}

Result<std::unique_ptr<Transaction>> Transaction::Begin(const Timeline& timeline,
                                                        TransactionOptions options) {
  ARROW_RETURN_NOT_OK(CheckWritable(timeline));
  if (options.action > Action::kReplaceCommit && !options.plan) {
    return Status::Invalid("a ", ToString(options.action), " cannot begin without a plan");
  }
  ARROW_RETURN_NOT_OK(ClearCommittedMarkers(timeline));
  ARROW_RETURN_NOT_OK(Heartbeat::RemoveLeftovers(timeline));
  Instant instant{.action = options.action, .state = State::kInflight};
  ARROW_ASSIGN_OR_RAISE(auto taken, RolledBackTimes(timeline.table()));
  taken.insert(timeline.LatestTime());
  ARROW_ASSIGN_OR_RAISE(instant.time, InstantTimeAfter(*taken.rbegin(), options.clock(),
                                                       timeline.config().time_zone));
  ARROW_ASSIGN_OR_RAISE(const std::string requested, RequestedContent(options));
  // An inflight replacecommit, too, holds plain commit metadata.
  ARROW_ASSIGN_OR_RAISE(const std::string inflight,
                        SerializeCommitMetadata({.operation = options.operation}, Action::kCommit));
  Storage& storage = *timeline.table().storage;
  // A copy of a table without commits may lack the empty folder.
  ARROW_RETURN_NOT_OK(
      storage.CreateFolders(timeline.table().MetaPath(timeline.config().timeline_folder)));
  ARROW_ASSIGN_OR_RAISE(auto heartbeat, Heartbeat::Start(timeline.table(), instant.time));
  const Status claim = storage.Publish(timeline.PathOf(instant.In(State::kRequested)), requested);
  ARROW_RETURN_NOT_OK(claim.IsAlreadyExists() ? AsOvertaken(claim) : claim);
  ARROW_RETURN_NOT_OK(storage.Publish(timeline.PathOf(instant), options.plan ? "" : inflight));
  return std::unique_ptr<Transaction>(
      new Transaction(timeline, std::move(options), std::move(instant), std::move(heartbeat)));
}

Result<std::unique_ptr<Transaction>> Transaction::BeginPart(const Timeline& timeline,
                                                            const std::string& instant_time,
                                                            std::string folder) {
  const Instant* write = timeline.FindWrite(instant_time);
  if (write == nullptr || write->is_completed()) {
    return Status::Invalid(timeline.table().base_path, ": the write ", instant_time,
                           " is not pending there");
  }
  std::unique_ptr<Transaction> part(new Transaction(timeline, {}, *write, nullptr));
  part->part_folder_ = std::move(folder);
  return part;
}

Result<CommitMetadata> Transaction::FinishPart() {
  const std::lock_guard lock(mutex_);
  ARROW_RETURN_NOT_OK(CloseTogether(std::exchange(unclosed_files_, {})));
  CommitMetadata part{.operation = options_.operation, .stats = stats_};
  AddChecksums(created_files_, part);
  return part;
}

Status Transaction::Adopt(const std::map<std::string, CommitMetadata>& parts) {
  std::multimap<std::string, std::string> names;
  std::vector<std::pair<std::string, std::string>> moves;
  for (const auto& [folder, part] : parts) {
    const std::lock_guard lock(mutex_);
    for (const WriteStat& stat : part.stats) {
      std::vector<std::string> paths = {stat.path};
      for (const auto& [path, size] : stat.cdc_files) paths.push_back(path);
      for (const std::string& path : paths) {
        const auto checksum = part.extra.find(ChecksumKey(path));
        if (checksum == part.extra.end() ||
            !created_files_.emplace(path, std::make_shared<std::string>(checksum->second)).second) {
          return Status::Invalid(Quoted(path), " was made by no part of the write, or by two");
        }
        names.emplace(stat.partition, path.substr(path.rfind('/') + 1));
        moves.emplace_back(JoinPath(folder, path), timeline_.table().Path(path));
      }
      stats_.push_back(stat);
    }
  }
  ARROW_RETURN_NOT_OK(Announce(names));
  return SyncTogether(moves, [&](const auto& move) {
    return timeline_.table().storage->Replace(move.first, move.second);
  });
}

Status Transaction::PreparePartition(const std::string& partition) const {
  if (!part_folder_.empty()) {
    return timeline_.table().storage->CreateFolders(JoinPath(part_folder_, partition));
  }
  ARROW_RETURN_NOT_OK(CreatePartition(timeline_.table(), partition, instant_.time));
  return Markers(timeline_.table(), instant_.time).PreparePartition(partition);
}

Status Transaction::Announce(const std::multimap<std::string, std::string>& names) {
  if (!part_folder_.empty()) return Status::OK();
  std::vector<std::string> partitions;
  std::vector<std::string> paths;
  for (const auto& [partition, name] : names) {
    if (partitions.empty() || partitions.back() != partition) partitions.push_back(partition);
    paths.push_back(JoinPath(partition, name));
  }
  const std::lock_guard lock(mutex_);
  ARROW_RETURN_NOT_OK(
      SyncTogether(partitions, [&](const auto& partition) { return PreparePartition(partition); }));
  prepared_partitions_.insert(partitions.begin(), partitions.end());
  const Markers markers(timeline_.table(), instant_.time);
  ARROW_RETURN_NOT_OK(SyncTogether(paths, [&](const auto& path) { return markers.Add(path); }));
  announced_files_.insert(paths.begin(), paths.end());
  return Status::OK();
}

Result<std::shared_ptr<arrow::io::OutputStream>> Transaction::CreateFile(
    const std::string& partition, const std::string& name) {
  const TableLocation& table = timeline_.table();
  const std::string path = JoinPath(partition, name);
  bool has_marker = false;
  {
    const std::lock_guard lock(mutex_);
    if (!prepared_partitions_.contains(partition)) {
      ARROW_RETURN_NOT_OK(PreparePartition(partition));
      prepared_partitions_.insert(partition);
    }
    has_marker = announced_files_.contains(path);
  }
  const bool is_part = !part_folder_.empty();
  if (!has_marker && !is_part) ARROW_RETURN_NOT_OK(Markers(table, instant_.time).Add(path));
  const auto checksum = std::make_shared<std::string>();
  {
    const std::lock_guard lock(mutex_);
    created_files_.emplace(path, checksum);
  }
  ARROW_ASSIGN_OR_RAISE(
      auto file, table.storage->Create(is_part ? JoinPath(part_folder_, path) : table.Path(path)));
  return WithChecksum(std::move(file), checksum);
}

Status Transaction::CloseLater(std::shared_ptr<arrow::io::OutputStream> file) {
  ARROW_RETURN_NOT_OK(file->Flush());
  // An object waits in memory until it is closed.
  constexpr int64_t kLargestWaitingObject = 1 << 20;
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->Tell());
  if (timeline_.table().storage->is_remote() && size > kLargestWaitingObject) return file->Close();
  std::unique_lock lock(mutex_);
  unclosed_files_.push_back(std::move(file));
  if (unclosed_files_.size() < kSyncsAtOnce) return Status::OK();
  const auto files = std::exchange(unclosed_files_, {});
  lock.unlock();
  return CloseTogether(files);
}

void Transaction::AddStat(WriteStat stat) {
  const std::lock_guard lock(mutex_);
  stats_.push_back(std::move(stat));
}

Result<Instant> Transaction::Commit(CommitMetadata metadata) {
  const std::lock_guard lock(mutex_);
  ARROW_RETURN_NOT_OK(CloseTogether(std::exchange(unclosed_files_, {})));
  metadata.operation = options_.operation;
  metadata.stats.insert(metadata.stats.end(), stats_.begin(), stats_.end());
  std::ranges::sort(metadata.stats, {}, &WriteStat::path);
  AddChecksums(created_files_, metadata);
  ARROW_ASSIGN_OR_RAISE(const std::string content,
                        SerializeCommitMetadata(metadata, instant_.action));

  // Another engine may have taken this write for a failed one, and removed its files.
  ARROW_ASSIGN_OR_RAISE(const Timeline current, Reload(timeline_));
  const Instant* state = current.FindWrite(instant_.time);
  if (state == nullptr || *state != instant_) {
    return AsOvertaken(Status::Invalid(timeline_.table().base_path, ": the write ", instant_.time,
                                       " is no longer inflight; it was completed or rolled back"));
  }
  ARROW_RETURN_NOT_OK(CheckNoConflict(timeline_, current, instant_.time, metadata));
  ARROW_RETURN_NOT_OK(RemoveFilesWithoutStat(metadata.stats));

  Instant completed{.time = instant_.time,
                    .action = CompletedAction(instant_.action),
                    .state = State::kCompleted};
  ARROW_ASSIGN_OR_RAISE(
      completed.completion_time,
      InstantTimeAfter(current.LatestTime(), options_.clock(), current.config().time_zone));
  ARROW_RETURN_NOT_OK(Publish(completed, content));
  // The commit stands whatever happens here, and the next Begin() tries again.
  std::ignore = Markers(timeline_.table(), instant_.time).Clear();
  heartbeat_.reset();
  return completed;
}

// Readers find files by listing, so the commit would make these visible too.
Status Transaction::RemoveFilesWithoutStat(const std::vector<WriteStat>& stats) {
  auto unused = created_files_;
  for (const WriteStat& stat : stats) {
    if (unused.erase(stat.path) == 0) {
      return Status::Invalid("the write stat for ", Quoted(stat.path),
                             " is repeated or names no file of this write");
    }
    for (const auto& [path, size] : stat.cdc_files) unused.erase(path);
  }
  for (const auto& [path, checksum] : unused) {
    ARROW_RETURN_NOT_OK(timeline_.table().storage->Remove(timeline_.table().Path(path)));
    created_files_.erase(path);
  }
  return Status::OK();
}

Status Transaction::Publish(const Instant& completed, std::string_view content) {
  Storage& storage = *timeline_.table().storage;
  const std::string path = timeline_.PathOf(completed);
  Status status = storage.PublishIfLocked(path, content);
  if (IsOvertaken(status)) return status;
  if (!status.ok() && !IsOutcomeUnknown(status)) {
    const auto file = storage.Stat(path);
    if (file.ok() && !*file) return status;
  }
  may_be_committed_ = true;
  if (status.ok()) return status;
  // Readers may have seen the file, and yet it may not survive a power loss.
  return AsOutcomeUnknown(
      WithContext(status, "it is unknown whether the write ", instant_.time,
                  " was committed; look at the table's history before repeating it"));
}

Status Transaction::Abort() {
  const std::lock_guard lock(mutex_);
  if (may_be_committed_) {
    return Status::Invalid("cannot abort the write ", instant_.time, ": it may be committed");
  }
  ARROW_RETURN_NOT_OK(RollBack(timeline_, instant_));
  heartbeat_.reset();
  return Status::OK();
}

bool IsCommitOutcomeUnknown(const Status& status) { return IsOutcomeUnknown(status); }

Result<bool> WasBegunByVarlake(const Timeline& timeline, const Instant& pending) {
  Storage& storage = *timeline.table().storage;
  const std::string path = timeline.PathOf(pending.In(State::kRequested));
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.Stat(path));
  // Others remove the requested file last. So this is from RollBack(), or a writer without its
  // lock.
  if (!file) return pending.is_write() && storage.is_remote();
  ARROW_ASSIGN_OR_RAISE(const auto content, storage.ReadAll(path));
  // Ours is published whole, so one that is empty or cut short is another engine's.
  const Result<Datum> record = ReadAvroContainer(std::string_view(*content));
  return record.ok() && !(*record)["extraMetadata"][kWriterKey].is_null();
}

Status RollBack(const Timeline& timeline, const Instant& pending) {
  ARROW_RETURN_NOT_OK(CheckWritable(timeline));
  ARROW_ASSIGN_OR_RAISE(const Timeline current, Reload(timeline));
  if (!pending.is_write() || current.IsCommitted(pending.time)) {
    return Status::Invalid("cannot roll back ", pending.time, ": it is not a pending write");
  }
  // The instant goes last: were it gone, files left behind would in time pass for archived.
  const Markers markers(timeline.table(), pending.time);
  Storage& storage = *timeline.table().storage;
  if (storage.is_remote() && pending.action != Action::kCommit &&
      pending.action != Action::kDeltaCommit) {
    // Java would run the plan again, under a time that is then on record as rolled back.
    ARROW_RETURN_NOT_OK(storage.Remove(timeline.PathOf(pending.In(State::kRequested))));
  }
  ARROW_RETURN_NOT_OK(RememberRollback(timeline.table(), pending.time));
  ARROW_RETURN_NOT_OK(markers.RemoveMarkedFiles());
  ARROW_RETURN_NOT_OK(markers.Clear());
  for (const State state : {State::kInflight, State::kRequested}) {
    ARROW_RETURN_NOT_OK(storage.Remove(timeline.PathOf(pending.In(state))));
  }
  return Heartbeat::Remove(timeline.table(), pending.time);
}

}  // namespace varlake::hudi
