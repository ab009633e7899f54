#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/inspect.h"
#include "varlake/table/inspect/findings.h"
#include "varlake/table/inspect/replay_steps.h"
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
  int64_t documents() const { return documents_; }
  /// What reading the input has changed or left out, and so is not compared.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// `key` is as ScopedKey() gives it. Threads may add at once if each has its own `worker`.
  Status AddStored(int worker, KeyVersion row, const RowDigest& digest);

  /// Reports the first document that differs, and the first row that no document accounts for.
  Status Compare(const RowPlaces& places, Findings& findings);

 private:
  struct Differences;

  struct Step : ReplayStep {
    /// The origin of its first document.
    int64_t first_row = 0;
    /// Either these two or the filter.
    std::unique_ptr<StagedInput> staged;
    std::optional<RowSource> source;
    ExpressionPtr filter;
  };

  /// What a bucket holds as a version's ordering starts with this.
  struct Fate {
    static constexpr uint32_t kNever = std::numeric_limits<uint32_t>::max();

    RowDigest digest{};
    /// The first later step whose filter the row matches.
    uint32_t removed_at = kNever;
    RowSource::Intent intent = RowSource::Intent::kPut;
  };

  static Fate FateOf(const KeyVersion& version) { return Load<Fate>(version.ordering.data()); }
  static std::string_view OrderingOf(const KeyVersion& version) {
    return version.ordering.substr(sizeof(Fate));
  }
  bool has_key() const { return !spec_.key.empty(); }
  size_t StepOf(int64_t origin) const;

  Status ReadInput(const Snapshot& table);
  Status StageStep(Step& step, const Snapshot& table);
  Status PrepareStep(Step& step, const Snapshot& table);
  Result<std::vector<Fate>> FatesOf(size_t step, const StagedChunk& chunk) const;
  Status AddInput(size_t step, const StagedChunk& chunk, int worker);
  Status Add(int worker, KeyVersion row, const Fate& fate);
  void CompareKey(std::span<const KeyVersion> versions, Differences& found) const;
  void CompareCopies(std::span<const KeyVersion> copies, Differences& found) const;
  Result<std::string> DescribeFirst(const Differences& found, const RowPlaces& places) const;

  const VerifyOptions& options_;
  const TableSpec spec_;
  const bool keys_are_per_partition_;
  std::vector<Step> steps_;
  int64_t documents_ = 0;
  std::vector<std::string> warnings_;
  std::shared_ptr<arrow::Schema> columns_;
  std::optional<KeyBuckets> buckets_;
};

/// Whether a key is unique only within its partition, as in the tables of other engines.
bool KeysArePerPartition(const hudi::TableConfig& config);

/// The key, after its partition and a slash if that counts. It may live in `buffer`.
std::string_view ScopedKey(bool per_partition, std::string_view partition, std::string_view key,
                           std::string& buffer);

}  // namespace varlake
