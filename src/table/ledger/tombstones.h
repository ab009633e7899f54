#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/table.h"
#include "varlake/table/ledger/ordering_layout.h"
#include "varlake/table/snapshot.h"
#include "varlake/table/write/key_buckets.h"

namespace varlake {

class InputKeys;

/// A deleted key's last ordering value, below which no event brings the row back.
struct Tombstone {
  /// Of a KeyVersion that is a tombstone. It sorts before the rows of its key.
  static constexpr int64_t kOrigin = std::numeric_limits<int64_t>::min();

  /// `version` has kOrigin.
  static Tombstone Of(const KeyVersion& version);

  /// It matters only where a key is not unique across partitions.
  std::string_view partition;
  std::string_view ordering;
  /// In milliseconds since 1970.
  int64_t deleted_at = 0;
};

/// Some of the tombstones that a write leaves.
class TombstoneList {
 public:
  void Add(std::string_view key, std::string_view partition, std::string_view ordering);

  int64_t size() const { return size_; }

  Status Visit(const std::function<Status(std::string_view key, Tombstone)>& visit) const;

 private:
  std::string bytes_;
  int64_t size_ = 0;
};

/// A table's tombstones. They lie in a few hash tables on disk, each less than half the size of
/// the one before, so that finding a key and adding one cost about the same however many there
/// are. For the holder of the table's lock.
class Tombstones {
 public:
  /// `files` is Ledger::tombstones. Those older than `retention` count as gone. Opens no file.
  static Result<Tombstones> Open(const Snapshot& table, std::string_view files,
                                 std::chrono::seconds retention);

  bool empty() const { return files_.empty(); }
  bool keeps_any() const { return retention_.count() > 0; }

  /// Whether some that count as gone are still stored.
  bool has_expired() const;

  /// Adds those of the input's keys, and perhaps a few others, as versions for Tombstone::Of().
  /// `buckets` has a worker for each thread.
  Status AddTo(KeyBuckets& buckets, InputKeys& input, int threads) const;

  /// Stores `added`, merged with the newest files, in a synced file that is named for `instant`.
  /// Gives the Ledger::tombstones for that commit.
  Result<std::string> With(std::span<const TombstoneList> added, const std::string& instant,
                           const Resources& resources) const;

  /// Likewise, but merges all files, which leaves none that has expired.
  Result<std::string> Merged(const std::string& instant, const Resources& resources) const;

  /// Reads every file whole.
  Status Check() const;

 private:
  struct File {
    std::string name;
    int64_t count = 0;
    int64_t oldest = std::numeric_limits<int64_t>::max();
    int64_t newest = 0;
    OrderingLayout layout;
  };
  using Visitor = std::function<Status(std::string_view key, uint64_t hash, const Tombstone&)>;

  static Result<File> ParseFile(std::string_view line);

  bool IsExpired(int64_t deleted_at) const;

  /// Those that have not expired, with the table's ordering types. All, if `input` is null.
  Status Visit(const File& file, InputKeys* input, const Visitor& visit) const;

  /// Replaces the files from `first_merged` on.
  Result<std::string> Replace(size_t first_merged, std::span<const TombstoneList> added,
                              const std::string& instant, const Resources& resources) const;
  Result<File> Write(KeyBuckets& versions, int64_t most, const std::string& instant,
                     const Resources& resources) const;

  hudi::TableLocation table_;
  OrderingLayout layout_;
  std::chrono::milliseconds retention_{};
  int64_t now_ = 0;
  /// Oldest first, without those in which all have expired.
  std::vector<File> files_;
  bool dropped_files_ = false;
};

/// Fails if a file of tombstones that the table names is missing or damaged.
Status CheckTombstones(const Snapshot& table);

}  // namespace varlake
