#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/commit_metadata.h"
#include "varlake/hudi/instant.h"
#include "varlake/hudi/table_config.h"

namespace varlake::hudi {

/// A table's timeline at one moment. Immutable, so safe to share between threads, and cheap to
/// copy.
class Timeline {
 public:
  /// The active timeline. Lists one folder and reads no file.
  static Result<Timeline> Load(TableLocation table, TableConfig config);

  const TableLocation& table() const { return table_; }
  const TableConfig& config() const { return config_; }

  /// Each instant once, in its latest state, by ascending requested time.
  const std::vector<Instant>& instants() const { return *instants_; }

  /// The same with the archived instants that completed at or after `since`.
  Result<Timeline> WithArchive(std::string_view since = "") const;

  /// Whether one of instants() came from the archive.
  bool IsArchived(const Instant& instant) const;

  /// The committed writes, in the order in which they completed. They live as long as any copy.
  std::vector<const Instant*> CommittedWrites() const;

  /// The view without the instants requested after `time`.
  Timeline AsOf(std::string_view time) const;

  /// Views in which only the writes that completed by, or before, `time` are committed. They share
  /// instants() with this one.
  Timeline CompletedBy(std::string_view time) const;
  Timeline CompletedBefore(std::string_view time) const;

  bool is_view() const { return as_of_ || completed_before_; }

  /// The write requested at `time`, pending or completed, or null.
  const Instant* FindWrite(std::string_view time) const;

  /// Whether data written at `time` is part of the table: its write has completed, or is older
  /// than every write here and so was archived. A pending write is never committed.
  bool IsCommitted(std::string_view time) const;

  /// Nothing unless committed. Where no completion time is at hand (layout 1, archived
  /// instants), the requested time stands in.
  std::optional<std::string> CompletionTime(std::string_view time) const;

  /// The greatest requested or completion time, or "".
  std::string LatestTime() const;

  std::string PathOf(const Instant& instant) const;

  /// The metadata of a completed write, also if it has been archived meanwhile.
  Result<CommitMetadata> ReadCommit(const Instant& instant) const;

  /// The table's Avro schema: that of the last completed write that has one, else the one given at
  /// creation. Reads as few commits as it can.
  Result<std::string> ReadAvroSchema() const;

  /// The same in Arrow, without meta columns.
  Result<std::shared_ptr<arrow::Schema>> ReadSchema() const;

 private:
  using Instants = std::shared_ptr<const std::vector<Instant>>;
  class ArchivedCommits;

  Timeline(TableLocation table, TableConfig config, std::vector<Instant> instants);

  TableLocation table_;
  TableConfig config_;
  Instants active_;
  Instants instants_;
  std::shared_ptr<ArchivedCommits> archived_commits_;
  /// Times below this that are not in `instants_` were archived.
  std::string active_since_;
  std::optional<std::string> as_of_;
  std::optional<std::string> completed_before_;
};

}  // namespace varlake::hudi
