#pragma once

#include <functional>
#include <memory>
#include <string>

#include "varlake/hudi/transaction.h"
#include "varlake/storage/failures.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/snapshot.h"

// What all that changes a table has in common: take the lock, open the table, check it, clear away
// what a dead writer left, and run a transaction.

namespace varlake {

/// Waits until no other Varlake process is changing the table, and takes the lock that Java's
/// writers share. Make the changes through the same `table.storage`, which guards them.
Result<std::unique_ptr<FileLock>> LockTable(const hudi::TableLocation& table);

/// Runs `turn`, which takes the lock and opens the table, until no other writer overtakes it. Gives
/// up only on a rival that never rests.
template <typename Turn>
auto RetryIfOvertaken(Turn turn) {
  constexpr int kMostTurns = 10;
  for (int count = 1;; ++count) {
    auto outcome = turn();
    if (count == kMostTurns || !IsOvertaken(outcome.status())) return outcome;
  }
}

/// Refuses, with the remedy, a table that a commit of ours would harm.
Status CheckWritable(const Snapshot& table, bool removes_metadata_table = false);

/// With the lock held, a pending write of ours can only be that of a process that has died.
Status RollBackAbandonedWrites(const hudi::Timeline& timeline);

/// Where the attempts of a spread write's tasks keep their files, or the one that is named.
std::string AttemptsPath(const hudi::TableLocation& table, std::string_view name = "");

/// The action of a write that replaces no file group.
inline hudi::Action WriteAction(const Snapshot& table) {
  return table.config().type == hudi::TableType::kCopyOnWrite ? hudi::Action::kCommit
                                                              : hudi::Action::kDeltaCommit;
}

/// Commits the files that `write` makes, or removes them if it fails. Gives the instant. The
/// commit holds `ledger` as `write` leaves it, or if that is null, the table's.
Result<std::string> RunTransaction(const hudi::Timeline& timeline, hudi::TransactionOptions options,
                                   hudi::CommitMetadata metadata,
                                   const std::function<Status(hudi::Transaction&)>& write,
                                   const Ledger* ledger = nullptr);

}  // namespace varlake
