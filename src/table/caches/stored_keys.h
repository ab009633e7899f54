#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/table.h"
#include "varlake/table/snapshot.h"
#include "varlake/table/write/key_buckets.h"

namespace varlake {

class InputKeys;

/// A row of a snapshot.
struct StoredRow {
  size_t slice = 0;
  /// Counts through the slice's row groups (see SliceReader), whether their rows are current or
  /// not. The base file comes first, so for its rows this is the position in that file.
  int64_t position = 0;

  /// As a KeyVersion's origin, which is then negative. A slice's rows are adjacent in that order.
  int64_t origin() const { return -1 - (static_cast<int64_t>(slice) << kPositionBits | position); }
  static StoredRow Of(const KeyVersion& version) {
    const int64_t packed = -1 - version.origin;
    return {.slice = static_cast<size_t>(packed >> kPositionBits),
            .position = packed & ((int64_t{1} << kPositionBits) - 1)};
  }

  static constexpr int kPositionBits = 39;
};

/// Removes the key indexes and notes of files that are no longer in the table's latest snapshot, as
/// far as it can. The caller holds the table's lock.
void PruneCaches(const Snapshot& latest);

/// Finds the table's current versions of an input's keys.
class StoredKeys {
 public:
  StoredKeys(std::shared_ptr<const Snapshot> table, int64_t input_rows, const Resources& resources);
  ~StoredKeys();

  /// Takes some of the input's keys. Thread-safe.
  void Want(const arrow::StringArray& keys);
  InputKeys& wanted() { return *input_; }

  /// Adds each current row that has a wanted key, and perhaps a few others, with the origin of its
  /// StoredRow. `buckets` has a worker for each thread. The caller holds the table's lock.
  Status AddTo(KeyBuckets& buckets);

 private:
  const std::shared_ptr<const Snapshot> table_;
  const Resources resources_;
  const std::unique_ptr<InputKeys> input_;
};

}  // namespace varlake
