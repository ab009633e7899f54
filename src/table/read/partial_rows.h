#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/table/read/row_fetcher.h"
#include "varlake/table/row_keys.h"
#include "varlake/table/snapshot.h"
#include "varlake/util/string_interner.h"

namespace varlake {

/// Fills in the columns that the rows of partial-update blocks leave out, as Hudi's mergers do: a
/// column comes from the version of the key that ranks highest among those that have it.
///
/// Every row keeps its place, so the slice then merges like any other.
class PartialRows {
 public:
  /// The columns that each partial row group has, by its number.
  using Columns = std::map<int32_t, std::set<std::string>>;

  /// Visits the keys by which the rows of a row group merge.
  using VisitKeys = std::function<Status(size_t row_group, const RowKeysVisitor&)>;

  /// `row_groups` are the slice's. Complete() replaces the partial ones.
  static Result<PartialRows> Open(const Snapshot& table, std::vector<RowGroupPtr>& row_groups,
                                  Columns columns, VisitKeys visit_keys);

  /// The logs' row groups and deletes must come in merge order, and the base file's after them.
  Status AddLogRows(int32_t row_group);
  void AddDelete(std::string_view key, const std::optional<std::string>& ordering);
  Status AddBaseRows(int32_t row_group);

  Status Complete();

 private:
  /// The versions of one key since it was last deleted.
  struct Versions {
    /// The winner's. Nothing if any row would beat it.
    std::optional<std::string> ordering;
    /// From the highest rank down.
    std::vector<RowRef> rows;
  };

  PartialRows(const Snapshot& table, std::vector<RowGroupPtr>& row_groups, Columns columns,
              VisitKeys visit_keys)
      : table_(&table),
        row_groups_(&row_groups),
        columns_(std::move(columns)),
        visit_keys_(std::move(visit_keys)) {}

  bool Has(int32_t row_group, const std::string& column) const;
  /// For each partial row in turn, the row that gives it `column`.
  std::vector<RowRef> SourcesOf(const std::string& column) const;

  const Snapshot* table_;
  std::vector<RowGroupPtr>* row_groups_;
  Columns columns_;
  VisitKeys visit_keys_;
  /// Only the keys of partial rows.
  StringInterner keys_;
  std::vector<Versions> versions_;
  /// Each partial row, with its key's number.
  std::vector<std::pair<RowRef, uint32_t>> rows_;
};

}  // namespace varlake
