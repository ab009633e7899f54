#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/table.h"

// Seeing what is stored, and proving that it is whole.

namespace varlake {

struct PathsOptions {
  /// Lists the keys of objects that are used as maps one by one, as far as memory allows. By
  /// default they are one path, `*`.
  bool all_keys = false;
  /// As ScanOptions::variant_columns.
  std::vector<std::string> variant_columns;
  /// For JSON: how a write would read and shred it.
  DocumentOptions documents;
  Resources resources;
};

/// \brief List the paths in the Variants of a table, of files that Scan() reads, or of JSON.
///
/// One row a path, each followed by those beneath it:
///
/// - `path`, such as `data:tags[].name`; `name`, its last step; `depth`, 0 for a Variant itself.
/// - `types`: a list of `{type, count}`, the commonest first. `count`: of all its values.
/// - `fill`: the share of rows that have it, or beneath `[]` or `*`, of those elements or entries.
///   NULL for `[]` and `*` themselves. `keys`: how many keys `*` stands for.
/// - `bytes`: of its values as Variants. `stored_bytes`: of its columns in files, or NULL.
/// - `shredded`, in at least one file; `shredded_as`, the column's type; `pinned`.
/// - `reason`: why it is not shredded, or not everywhere, or without a type. Else NULL.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::RecordBatch>> Paths(
    const std::vector<std::string>& sources, const PathsOptions& options = {});

/// \brief Change which paths a table keeps shredded however rare they are, and list them.
///
/// A pin is spelled as in WriteOptions::pin. It holds for the files written from now on, and
/// Compact() rewrites those that lack it. With nothing to change, the table is only read.
VARLAKE_EXPORT arrow::Result<std::vector<std::string>> Pin(
    const std::string& table, const std::vector<std::string>& pin,
    const std::vector<std::string>& unpin = {});

struct VerifyOptions {
  /// Inputs as Write() takes them, in the order in which they were written. Applied as upserts,
  /// they must give exactly the table's rows. `delete:INPUT`, `insert:INPUT` and `overwrite:INPUT`
  /// stand for those operations, and `where:CONDITION` for a Delete().
  std::vector<std::string> against;
  /// The inputs are only some of those written: the table may have other keys, and rows with a
  /// greater ordering value.
  bool partial = false;
  /// Only what says how input is read counts; the table knows the rest. Its `resources` and
  /// `on_progress` hold for the whole check.
  WriteOptions write;
};

struct VerifyReport {
  struct Problem {
    /// `timeline`, `file`, `row`, `key` or `input`.
    std::string check;
    std::string message;
  };

  /// Empty if the table passed. Of each check only the first few are listed.
  std::vector<Problem> problems;
  /// What is odd but harms no answer, such as a write that has not finished.
  std::vector<std::string> warnings;
  // How much was checked.
  int64_t instants = 0;
  int64_t files = 0;
  int64_t rows = 0;
  int64_t variants = 0;
  int64_t documents = 0;
};

/// \brief Check a table's timeline, files, keys and every Variant, and compare it with its input.
///
/// Changes nothing and takes no lock. Damage is in the report; an error means that the check could
/// not be made, as when there is no such table or the input cannot be read.
VARLAKE_EXPORT arrow::Result<VerifyReport> Verify(const std::string& table,
                                                  const VerifyOptions& options = {});

}  // namespace varlake
