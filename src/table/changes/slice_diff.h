#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/table/read/row_fetcher.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/util/string_interner.h"

namespace varlake {

/// An insert lacks `before` and a delete `after`.
struct RowChange {
  RowRef before;
  RowRef after;
  /// A number in SliceDiff::keys.
  uint32_t key = 0;
  /// The commit may have only carried the row over; just its values can tell.
  bool is_doubtful = false;
};

/// What one commit did to one file group. Found from keys and meta columns, without any values.
struct SliceDiff {
  struct Request {
    /// Null where the group did not exist.
    SliceReader* before = nullptr;
    SliceReader* after = nullptr;
    /// The commit.
    std::string instant;
    /// Whether to read keys even if there are only inserts or only deletes.
    bool needs_keys = false;
  };

  /// Appends to `row_groups` those that the changes refer to.
  static Result<SliceDiff> Find(const Snapshot& table, const Request& request,
                                std::vector<RowGroupPtr>& row_groups);

  std::vector<RowChange> changes;
  StringInterner keys;
};

}  // namespace varlake
