#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <string>

#include "support/failing_storage.h"
#include "table_fixture.h"
#include "varlake/table/upkeep/upkeep.h"

namespace varlake::test {

/// Documents with the ids from `first` below `end`, whose `n` is scattered and differs for each id.
inline Lines Documents(int first, int end, int version, size_t padding = 0) {
  Lines documents;
  for (int id = first; id < end; ++id) {
    documents.push_back(fmt::format(R"({{"id":{},"v":{},"p":"p{}","n":{},"text":"{}"}})", id,
                                    version, id % 2, int64_t{id} * 7919 % 100'003,
                                    std::string(padding, 'x')));
  }
  return documents;
}

inline WriteOptions Keyed(UpkeepOptions upkeep = {}) {
  WriteOptions options{.key = "id", .order_by = "v"};
  options.upkeep = upkeep;
  return options;
}

/// All that a rewrite must keep of each row.
inline Lines KeptOf(const TestTable& table) {
  return table.Rows({.select = "_hoodie_commit_time, _hoodie_commit_seqno, _hoodie_record_key, "
                               "_hoodie_partition_path, *"});
}

inline std::string TimelinePath(const TestTable& table, const std::string& name = "") {
  return JoinPath(table.location().MetaPath("timeline"), name);
}

inline int64_t CountPending(const TestTable& table) {
  return std::ranges::count(table.Open()->timeline.instants(), false, &hudi::Instant::is_completed);
}

/// Runs `service` on a copy of the table for each of its changes to storage, with all changes
/// failing from that one on, as if it had been killed. `check` then sees what is left.
inline void KillAtEachStep(const TestTable& original,
                           const std::function<Status(const hudi::TableLocation&)>& service,
                           const std::function<void(const TestTable&)>& check) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    const TestTable table;
    table.CopyFrom(original.path());
    const auto storage = std::make_shared<FailingStorage>(step, FailingStorage::Fault::kForGood);
    const Status status = service({storage, table.path()});
    check(table);
    if (storage->fired()) continue;
    EXPECT_OK(status);
    EXPECT_GT(step, 4);
    return;
  }
}

}  // namespace varlake::test
