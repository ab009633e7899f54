#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/table.h"
#include "varlake/table/caches/key_index.h"
#include "varlake/table/snapshot.h"

namespace varlake {

/// The key indexes of a table's data files. None of them need exist. For the holder of the table's
/// lock, whose snapshot is the latest and must outlive this.
class KeyIndexCache {
 public:
  /// Removes the indexes of files that are not in the snapshot.
  static Result<KeyIndexCache> Open(const Snapshot& table);

  /// Nothing if the file has no index, or a damaged one. Thread-safe.
  std::optional<KeyIndex> IndexOf(const hudi::FileSlice& slice, const hudi::DataFile& file) const;

  /// Makes the file's index from all its rows, in place of any that it has.
  Result<KeyIndex> Build(const hudi::FileSlice& slice, const hudi::DataFile& file,
                         std::span<const RowGroupPtr> row_groups, const Resources& resources) const;

 private:
  explicit KeyIndexCache(const Snapshot& table);

  KeyIndex::File FileFor(const hudi::FileSlice& slice, const hudi::DataFile& file) const;

  const Snapshot* table_;
  std::string folder_;
  /// Of all that decides which keys and ordering values are read from a file.
  Fingerprint reading_;
  std::set<std::string> present_;
};

}  // namespace varlake
