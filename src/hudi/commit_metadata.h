#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/instant.h"
#include "varlake/hudi/properties.h"

namespace varlake::hudi {

/// What one commit did to one file. Java's change feed classes files by these counters.
struct WriteStat {
  std::string partition;
  std::string file_id;
  /// Relative to the table's base path.
  std::string path;
  /// The instant of the base file that this one follows. Empty for a new file group.
  std::string previous_commit;
  /// The name of the base file that this one replaces.
  std::string previous_base_file;
  int64_t file_size = 0;
  /// Every row of the file, also those carried over from the previous base file.
  int64_t num_writes = 0;
  int64_t num_inserts = 0;
  int64_t num_updates = 0;
  int64_t num_deletes = 0;

  /// Only for a log file.
  struct Log {
    int version = 1;
    /// Where this commit's blocks begin. Above 0 only before table version 8.
    int64_t offset = 0;
    /// The names of the slice's base file and logs. By default only this log is named.
    std::string base_file;
    std::vector<std::string> log_files;

    bool operator==(const Log&) const = default;
  };
  std::optional<Log> log;

  /// Sizes of change files, by path relative to the base path.
  std::map<std::string, int64_t> cdc_files;

  bool operator==(const WriteStat&) const = default;
};

/// The content of a completed commit, deltacommit or replacecommit.
struct CommitMetadata {
  /// A name of Java's WriteOperationType: UPSERT, INSERT, BULK_INSERT, DELETE, INSERT_OVERWRITE...
  std::string operation;
  std::vector<WriteStat> stats;
  /// The table's Avro schema without meta columns. Empty if the commit records none.
  std::string schema;
  /// The rest of `extraMetadata`.
  Properties extra;
  bool compacted = false;
  /// File ids by partition. Only in a replacecommit.
  std::map<std::string, std::vector<std::string>> replaced_file_ids;

  /// Whether it only moved rows between files.
  bool is_table_service() const {
    return compacted || operation == "COMPACT" || operation == "LOG_COMPACT" ||
           operation == "CLUSTER";
  }

  bool operator==(const CommitMetadata&) const = default;
};

/// Reads JSON (layout 1) or an Avro container (layout 2). No bytes give empty metadata.
Result<CommitMetadata> ParseCommitMetadata(std::string_view bytes);

/// The Avro container that layout 2 stores for `action`.
Result<std::string> SerializeCommitMetadata(const CommitMetadata& metadata, Action action);

/// The content of a requested replacecommit that is not a clustering.
Result<std::string> SerializeReplaceRequest(const Properties& extra);

}  // namespace varlake::hudi
