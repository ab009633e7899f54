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

/// A table's active timeline at one moment. Immutable, so safe to share between threads.
class Timeline {
 public:
  /// Lists one folder and reads no file.
  static Result<Timeline> Load(TableLocation table, TableConfig config);

  const TableLocation& table() const { return table_; }
  const TableConfig& config() const { return config_; }

  /// Each instant once, in its latest state, by ascending requested time.
  const std::vector<Instant>& instants() const { return instants_; }

  /// The view without the instants requested after `time`.
  Timeline AsOf(std::string_view time) const;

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

  /// The metadata of a completed write.
  Result<CommitMetadata> ReadCommit(const Instant& instant) const;

  /// The table's Avro schema: that of the last completed write that has one, else the one given at
  /// creation. Reads as few commits as it can.
  Result<std::string> ReadAvroSchema() const;

  /// The same in Arrow, without meta columns.
  Result<std::shared_ptr<arrow::Schema>> ReadSchema() const;

 private:
  Timeline(TableLocation table, TableConfig config, std::vector<Instant> instants);

  TableLocation table_;
  TableConfig config_;
  std::vector<Instant> instants_;
  /// Times below this that are not in `instants_` were archived.
  std::string active_since_;
  std::optional<std::string> as_of_;
};

}  // namespace varlake::hudi
