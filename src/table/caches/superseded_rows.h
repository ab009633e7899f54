#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "varlake/table/snapshot.h"

namespace varlake {

/// The rows of a slice that its logs replace or delete, as their writers noted them.
///
/// A log of ours holds only rows that beat a current one of its slice. So where every log has such
/// a note, all other rows are current, no key need be read, and each key occurs in the base file.
class SupersededRows {
 public:
  /// Nothing unless every log has a note that was made for exactly the files before it.
  static std::optional<SupersededRows> Load(const hudi::TableLocation& table,
                                            const hudi::FileSlice& slice);

  /// Notes what the logs of the completed write `instant` supersede. `before` is the table that it
  /// wrote to, and `positions` (see StoredRow) go by its slices and ascend. If this fails, or never
  /// happens, readers merge by key.
  static Status Save(const Snapshot& before, const std::string& instant,
                     std::span<const std::vector<int64_t>> positions);

  /// Removes the notes on logs that are not in the table's latest snapshot. The caller holds the
  /// table's lock.
  static void Prune(const Snapshot& latest);

  bool Contains(int64_t position) const;

  /// Of `count` rows from the position `first`, the current ones, counting from 0. Nothing if all
  /// of them are.
  std::optional<std::vector<int32_t>> LiveRows(int64_t first, int64_t count) const;

 private:
  /// Ascending.
  std::vector<int64_t> positions_;
};

}  // namespace varlake
