#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "varlake/inspect.h"
#include "varlake/table/inspect/findings.h"
#include "varlake/table/inspect/row_digest.h"
#include "varlake/table/inspect/row_places.h"
#include "varlake/table/write/key_buckets.h"
#include "varlake/table/write/row_source.h"

namespace varlake {

/// Compares a table with its input. Rows are staged as a write stages them, but which version of a
/// key should have won is worked out here, so that routing is checked too.
///
/// Only keys, ordering values and digests meet, in buckets that spill to disk.
class Replay {
 public:
  /// Reads the input. `options` must outlive the result.
  static Result<std::unique_ptr<Replay>> Stage(const Snapshot& table, const VerifyOptions& options,
                                               int64_t expected_rows);

  Replay(const VerifyOptions& options, TableSpec spec, bool keys_are_per_partition)
      : options_(options),
        spec_(std::move(spec)),
        keys_are_per_partition_(keys_are_per_partition) {}

  /// Those in which rows are compared: the table's, widened if the input needs that.
  const std::shared_ptr<arrow::Schema>& columns() const { return columns_; }
  int64_t documents() const { return staged_->num_rows; }
  /// What reading the input has changed or left out, and so is not compared.
  const std::vector<std::string>& warnings() const { return staged_->warnings; }

  /// `key` is as ScopedKey() gives it. Threads may add at once if each has its own `worker`.
  Status AddStored(int worker, KeyVersion row, const RowDigest& digest);

  /// Reports the first document that differs, and the first row that no document accounts for.
  Status Compare(const RowPlaces& places, Findings& findings);

 private:
  struct Differences;

  Status ReadInput(const Snapshot& table);
  Status AddInput(const StagedChunk& chunk, int worker);
  Status Add(int worker, KeyVersion row, const RowDigest& digest, RowSource::Intent intent);
  void CompareKey(std::span<const KeyVersion> versions, Differences& found) const;
  void CompareCopies(std::span<const KeyVersion> copies, Differences& found) const;
  Result<std::string> DescribeFirst(const Differences& found, const RowPlaces& places) const;

  const VerifyOptions& options_;
  const TableSpec spec_;
  const bool keys_are_per_partition_;
  std::vector<std::string> inputs_;
  std::unique_ptr<StagedInput> staged_;
  std::shared_ptr<arrow::Schema> columns_;
  std::optional<RowSource> source_;
  std::optional<KeyBuckets> buckets_;
};

/// Whether a key is unique only within its partition, as in the tables of other engines.
bool KeysArePerPartition(const hudi::TableConfig& config);

/// The key, after its partition and a slash if that counts. It may live in `buffer`.
std::string_view ScopedKey(bool per_partition, std::string_view partition, std::string_view key,
                           std::string& buffer);

}  // namespace varlake
