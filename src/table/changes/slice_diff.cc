#include "varlake/table/changes/slice_diff.h"

#include <arrow/array.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/row_keys.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

/// Some rows of one row group, ascending.
struct RowSet {
  int32_t row_group = 0;
  std::vector<int32_t> rows;
  /// Their meta columns do not speak for all of their values.
  bool is_partial = false;
};

/// The same in two slices of a file group: a file's name, and a row group's place in it.
using RowGroupId = std::pair<std::string, int>;

/// The current rows of each of a slice's row groups, which are appended to `row_groups`.
Result<std::map<RowGroupId, RowSet>> LiveRowsOf(SliceReader* slice,
                                                std::vector<RowGroupPtr>& row_groups) {
  std::map<RowGroupId, RowSet> sets;
  std::map<std::string, int> counts;
  for (size_t i = 0; slice != nullptr && i < slice->row_groups().size(); ++i) {
    const RowGroupPtr& rows = slice->row_groups()[i];
    RowSet& set = sets[{rows->file_name(), counts[rows->file_name()]++}];
    set = {.row_group = static_cast<int32_t>(row_groups.size()), .is_partial = slice->IsPartial(i)};
    row_groups.push_back(rows);
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice->LiveRows(i));
    if (live != nullptr) {
      set.rows = *live;
    } else {
      set.rows.resize(rows->num_rows());
      std::iota(set.rows.begin(), set.rows.end(), 0);
    }
  }
  return sets;
}

/// The rows of one slice that are not current in the other, in the slice's order.
std::vector<RowSet> Subtract(const std::map<RowGroupId, RowSet>& slice,
                             const std::map<RowGroupId, RowSet>& other) {
  std::vector<RowSet> sets;
  for (const auto& [id, set] : slice) {
    RowSet rest{.row_group = set.row_group, .is_partial = set.is_partial};
    if (const auto shared = other.find(id); shared == other.end() || set.is_partial) {
      rest.rows = set.rows;
    } else {
      std::ranges::set_difference(set.rows, shared->second.rows, std::back_inserter(rest.rows));
    }
    if (!rest.rows.empty()) sets.push_back(std::move(rest));
  }
  std::ranges::sort(sets, {}, &RowSet::row_group);
  return sets;
}

/// Pairs the rows that a commit made obsolete with those that it made current.
class RowMatcher {
 public:
  RowMatcher(const Snapshot& table, std::span<const RowGroupPtr> row_groups,
             std::string_view instant, SliceDiff& diff)
      : table_(table), row_groups_(row_groups), instant_(instant), diff_(diff) {}

  Status AddGone(const RowSet& set) {
    return Visit(set, [&](const Row& row) { gone_.push_back(row); });
  }

  /// Comes between the rows that are gone and the rows that came.
  void Index() {
    first_gone_.assign(diff_.keys.size(), kNone);
    for (auto i = static_cast<int32_t>(gone_.size()); i-- > 0;) {
      gone_[i].next = std::exchange(first_gone_[gone_[i].key], i);
    }
  }

  Status AddCame(const RowSet& set) {
    return Visit(set, [&](const Row& row) {
      const auto is_same = [&](const Row& gone) { return gone.version == row.version; };
      if (!row.is_new && row.version != 0 && TakeGone(row.key, is_same).exists()) return;
      diff_.changes.push_back({.after = row.ref, .key = row.key, .is_doubtful = !row.is_new});
    });
  }

  /// Keys can repeat, so rows are paired by key only after all carried rows have met their own.
  void Finish() {
    for (RowChange& change : diff_.changes) {
      change.before = TakeGone(change.key, [](const Row& /*gone*/) { return true; });
      change.is_doubtful &= change.before.exists();
    }
    for (const Row& row : gone_) {
      if (row.ref.exists()) diff_.changes.push_back({.before = row.ref, .key = row.key});
    }
  }

 private:
  static constexpr int32_t kNone = -1;

  struct Row {
    RowRef ref;
    /// A hash of its commit time and sequence number, which rewrites keep. 0 if unknown.
    uint64_t version = 0;
    uint32_t key = 0;
    /// The next row of that key among those that are gone.
    int32_t next = kNone;
    /// Whether it names the commit as its writer.
    bool is_new = false;
  };

  template <typename Accept>
  RowRef TakeGone(uint32_t key, Accept accept) {
    if (key >= first_gone_.size()) return {};
    for (int32_t* link = &first_gone_[key]; *link != kNone; link = &gone_[*link].next) {
      Row& row = gone_[*link];
      if (!accept(row)) continue;
      *link = row.next;
      return std::exchange(row.ref, {});
    }
    return {};
  }

  template <typename Add>
  Status Visit(const RowSet& set, Add add) {
    RowFetcher stamps(row_groups_,
                      {arrow::field(std::string(hudi::kCommitTimeColumn), arrow::utf8()),
                       arrow::field(std::string(hudi::kSequenceNumberColumn), arrow::utf8())});
    auto next = set.rows.begin();
    std::vector<RowRef> refs;
    const auto visit = [&](const RowKeys& batch, int64_t first) -> Status {
      refs.clear();
      for (; next != set.rows.end() && *next < first + batch.keys->length(); ++next) {
        refs.push_back({set.row_group, *next});
      }
      ARROW_ASSIGN_OR_RAISE(const auto stamp, stamps.Fetch(refs));
      const auto times = std::static_pointer_cast<arrow::StringArray>(stamp->field(0));
      const auto numbers = std::static_pointer_cast<arrow::StringArray>(stamp->field(1));
      for (int64_t i = 0; i < std::ssize(refs); ++i) {
        Row row{.ref = refs[i], .key = diff_.keys.Intern(batch.keys->GetView(refs[i].row - first))};
        row.is_new = times->IsValid(i) && times->GetView(i) == instant_;
        if (times->IsValid(i) && numbers->IsValid(i) && !set.is_partial) {
          row.version = HashBytes(times->GetView(i)) ^ (HashBytes(numbers->GetView(i)) << 1);
        }
        add(row);
      }
      return Status::OK();
    };
    return VisitRowKeys(table_, *row_groups_[set.row_group], visit);
  }

  const Snapshot& table_;
  std::span<const RowGroupPtr> row_groups_;
  std::string_view instant_;
  SliceDiff& diff_;
  std::vector<Row> gone_;
  /// By key.
  std::vector<int32_t> first_gone_;
};

}  // namespace

Result<SliceDiff> SliceDiff::Find(const Snapshot& table, const Request& request,
                                  std::vector<RowGroupPtr>& row_groups) {
  ARROW_ASSIGN_OR_RAISE(const auto before, LiveRowsOf(request.before, row_groups));
  ARROW_ASSIGN_OR_RAISE(const auto after, LiveRowsOf(request.after, row_groups));
  const std::vector<RowSet> gone = Subtract(before, after);
  const std::vector<RowSet> came = Subtract(after, before);
  SliceDiff diff;
  if (!request.needs_keys && (gone.empty() || came.empty())) {
    for (const RowSet& set : gone) {
      for (const int32_t row : set.rows) diff.changes.push_back({.before = {set.row_group, row}});
    }
    for (const RowSet& set : came) {
      for (const int32_t row : set.rows) diff.changes.push_back({.after = {set.row_group, row}});
    }
    return diff;
  }
  RowMatcher matcher(table, row_groups, request.instant, diff);
  for (const RowSet& set : gone) ARROW_RETURN_NOT_OK(matcher.AddGone(set));
  matcher.Index();
  for (const RowSet& set : came) ARROW_RETURN_NOT_OK(matcher.AddCame(set));
  matcher.Finish();
  return diff;
}

}  // namespace varlake
