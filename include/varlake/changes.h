#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <memory>
#include <string>

#include "varlake/export.h"
#include "varlake/table.h"

namespace varlake {

/// Times are instants or timestamps, as ScanOptions::as_of takes them, and are compared with the
/// times at which commits completed. Except under `latest_state`, a commit's own instant stands for
/// its completion.
struct ChangesOptions {
  /// Exclusive. "earliest" starts with the oldest commit that cleaning has left whole.
  std::string since = "earliest";
  /// Inclusive. Empty for the latest commit.
  std::string until;
  /// A file that remembers how far one consumer has read. Once it exists, it overrides `since`.
  std::string cursor;
  /// Hudi's incremental query: gives the table's rows as they are at `until`, of which only those
  /// that a commit in the range wrote.
  bool latest_state = false;
  Resources resources;
};

/// A stream of `{op, instant, before, after, changed}` in commit order, or under `latest_state` of
/// table rows. `op` is `i`, `u` or `d`; the images are whole rows or NULL; `changed` has the paths
/// at which an update's images differ. Threads read ahead until it is drained or destroyed.
class VARLAKE_EXPORT ChangeReader : public arrow::RecordBatchReader {
 public:
  /// Moves the cursor, if there is one, past this stream, atomically and durably. Call it once the
  /// rows are safe. Fails unless the stream was read to its end.
  virtual arrow::Status SaveCursor() = 0;
};

/// \brief Read what a range of commits changed in a Hudi table, with or without CDC logging.
///
/// Fails if cleaning has removed a part of the range, or the cursor is another table's.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<ChangeReader>> Changes(
    const std::string& table, const ChangesOptions& options = {});

/// \brief List a table's instants, archived and pending ones too, oldest first.
///
/// The columns are `instant`, `completed`, `action`, `state` and `archived`; and for completed
/// writes `operation`, `inserted`, `updated`, `deleted`, `files` and `bytes`.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::RecordBatch>> History(const std::string& table);

}  // namespace varlake
