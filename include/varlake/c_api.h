#pragma once

// Varlake for C, and for any language that can call it. Rows cross as Arrow C streams, so a caller
// needs no Arrow library, or may have any version of one.
//
// A list of strings ends with NULL. `options` is such a list of names and values in turn, or NULL:
//
//     (const char*[]){"key", "id", "order_by", "time_us", NULL}
//
// The names are those of the command's flags, with `_` for `-`. Sizes are in bytes, durations in
// seconds, switches "true" or "false", and a name is repeated where its flag would be.
// `commit_every` is a number of documents, or a time such as "500ms". The settings of docs/s3.md
// are options of every call, named as in "storage_options.region".
//
// All functions may be called from several threads at once.

#include <stdint.h>

#include "varlake/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Declared by Arrow's abi.h or by nanoarrow, or by a copy from the specification.
struct ArrowArrayStream;

// NOLINTBEGIN(modernize-use-using, performance-enum-size): C has neither.

typedef enum VarlakeStatus {
  VARLAKE_OK = 0,
  VARLAKE_USAGE = 1,        ///< A mistake in an argument, an option or an expression.
  VARLAKE_DATA = 2,         ///< Input or stored data that is not what it must be.
  VARLAKE_NOT_FOUND = 3,    ///< No such table or file.
  VARLAKE_STORAGE = 4,      ///< A file could not be read or written.
  VARLAKE_UNSUPPORTED = 5,  ///< Valid data that uses a feature which Varlake lacks.
  VARLAKE_OUT_OF_MEMORY = 6,
  VARLAKE_COMMIT_UNKNOWN = 7,  ///< Storage failed while a commit was published. It may have landed.
  VARLAKE_OTHER = 8,
} VarlakeStatus;

/// As varlake::WriteSummary.
typedef struct VarlakeWriteSummary {
  int64_t inserted;
  int64_t updated;
  int64_t deleted;
  int64_t stale;
  int64_t skipped;
  int64_t rejected;
  int64_t replaced;
  /// The commit. Empty if there was nothing to change.
  char instant[24];
} VarlakeWriteSummary;

// NOLINTEND(modernize-use-using, performance-enum-size)

/// Such as "0.1.0".
VARLAKE_EXPORT const char* varlake_version(void);

/// Why this thread's last call failed; or after a success, its warnings, a line each. Valid until
/// the thread's next call, and never NULL.
VARLAKE_EXPORT const char* varlake_message(void);

/// Applies files to a table in one atomic commit, creating it if need be. `summary` may be NULL.
VARLAKE_EXPORT VarlakeStatus varlake_write(const char* table, const char* const* inputs,
                                           const char* const* options,
                                           VarlakeWriteSummary* summary);

/// The same for the rows of a stream, which is released whatever the outcome.
VARLAKE_EXPORT VarlakeStatus varlake_write_stream(const char* table, struct ArrowArrayStream* rows,
                                                  const char* const* options,
                                                  VarlakeWriteSummary* summary);

/// Deletes the rows for which `where` is true, in one atomic commit.
VARLAKE_EXPORT VarlakeStatus varlake_delete(const char* table, const char* where,
                                            const char* const* options,
                                            VarlakeWriteSummary* summary);

/// Queries a table, or files, by the options `select` and `where`. On success the caller owns
/// `out`, which reports its own errors. A Variant is a struct of `metadata` and `value`.
VARLAKE_EXPORT VarlakeStatus varlake_scan(const char* const* sources, const char* const* options,
                                          struct ArrowArrayStream* out);

/// Streams what changed between the options `since` and `until`. There is no `cursor`: keep the
/// last row's `instant` with the rows, and give it as the next `since`.
VARLAKE_EXPORT VarlakeStatus varlake_changes(const char* table, const char* const* options,
                                             struct ArrowArrayStream* out);

/// Streams a row for each of the table's instants.
VARLAKE_EXPORT VarlakeStatus varlake_history(const char* table, const char* const* options,
                                             struct ArrowArrayStream* out);

// The table services of varlake/upkeep.h.
VARLAKE_EXPORT VarlakeStatus varlake_compact(const char* table, const char* const* options);
VARLAKE_EXPORT VarlakeStatus varlake_cluster(const char* table, const char* by,
                                             const char* const* options);
VARLAKE_EXPORT VarlakeStatus varlake_clean(const char* table, const char* const* options);

#ifdef __cplusplus
}
#endif
