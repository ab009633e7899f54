#pragma once

// Scans and writes that an engine such as Spark spreads over processes which share the table's
// storage. The conventions are those of c_api.h. Splits and other messages are opaque, and
// only for the version of the library that made them.

#include <stdint.h>

#include "varlake/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ArrowSchema;

// NOLINTBEGIN(modernize-use-using): C has none.

typedef struct VarlakeBytes {
  const char* data;
  int64_t size;
} VarlakeBytes;

typedef struct VarlakeBytesList {
  const VarlakeBytes* items;
  int64_t count;
} VarlakeBytesList;

typedef struct VarlakeMessages {
  void* self;
  /// Gives 1 and a message that lasts until the next call, 0 at the end, or -1 for an error.
  int (*next)(void* self, VarlakeBytes* out);
} VarlakeMessages;

/// The coordinator's way to other processes, which may try anything any number of times. It is
/// used only on the coordinator's thread.
typedef struct VarlakeWorkers {
  /// How many tasks can run at once.
  int32_t slots;
  /// The report of varlake_stage() for each part of the input, in order. Not for a compaction.
  VarlakeMessages reports;
  void* self;
  /// Calls varlake_deal() for each route, with the pieces of the very rows that the part of that
  /// number reported, and varlake_run_task() for each task. Gives 0 and one result for each task,
  /// which must last until its next call or the coordinator's end. It may be called again.
  int (*run)(void* self, VarlakeBytesList routes, VarlakeBytesList tasks, VarlakeBytesList* out);
} VarlakeWorkers;

// NOLINTEND(modernize-use-using)

/// Plans a scan of one snapshot of a table, or of files, by the options `as_of`, `read_optimized`
/// and `variant`. `columns` has Hudi's meta columns too. `splits` has rows of `split` (binary),
/// `bytes` (int64) and `file` (string), which is empty for a table.
VARLAKE_EXPORT VarlakeStatus varlake_plan_scan(const char* const* sources,
                                               const char* const* options,
                                               struct ArrowSchema* columns,
                                               struct ArrowArrayStream* splits);

/// The same for varlake_changes(). The splits are in the order of the commits.
VARLAKE_EXPORT VarlakeStatus varlake_plan_changes(const char* table, const char* const* options,
                                                  struct ArrowSchema* columns,
                                                  struct ArrowArrayStream* splits);

/// Reads the share of a split from `begin` to before `end`, of its `bytes`. Shares that cover the
/// split without overlap give each row once. The options are `where`, `policy`, `ignore_case` and
/// `memory_limit`.
///
/// `wanted`, which is released, has the columns and struct members to read, in the types to give
/// them. In place of a Variant that lies only in structs it may have a struct of paths: members
/// with the metadata `varlake.path`, and `varlake.try` for NULL where a value does not convert.
/// `where` sees the wanted columns, with Variants in place of those structs.
VARLAKE_EXPORT VarlakeStatus varlake_read_split(VarlakeBytes split, int64_t begin, int64_t end,
                                                struct ArrowSchema* wanted,
                                                const char* const* options,
                                                struct ArrowArrayStream* out);

/// The same for a Parquet or Vortex file of `bytes` bytes that the caller has found.
VARLAKE_EXPORT VarlakeStatus varlake_read_file(const char* path, int64_t bytes, int64_t begin,
                                               int64_t end, struct ArrowSchema* wanted,
                                               const char* const* options,
                                               struct ArrowArrayStream* out);

/// varlake_write() for input that the workers have. `no_rows` is a local file in the format and
/// with the columns of that input. There is no `resume`, `commit_every`, `rejects` or Debezium.
VARLAKE_EXPORT VarlakeStatus varlake_coordinate_write(const char* table, const char* const* options,
                                                      const char* no_rows,
                                                      const VarlakeWorkers* workers,
                                                      VarlakeWriteSummary* summary);

/// varlake_compact(), with the files written by workers.
VARLAKE_EXPORT VarlakeStatus varlake_coordinate_compaction(const char* table,
                                                           const char* const* options,
                                                           const VarlakeWorkers* workers);

// For workers. `options` are the coordinator's, apart from `threads` and `memory_limit`. `out` has
// rows of `task` (int32) and `message` (binary).

/// Checks the local file that holds a part of the input. Gives its report, and then its pieces.
VARLAKE_EXPORT VarlakeStatus varlake_stage(const char* table, const char* const* options,
                                           const char* file, int32_t part,
                                           struct ArrowArrayStream* out);

/// Gives the pieces that each `task` needs. Reading `out` reads `pieces`, on the same thread.
VARLAKE_EXPORT VarlakeStatus varlake_deal(VarlakeBytes route, VarlakeMessages pieces,
                                          struct ArrowArrayStream* out);

/// Writes a task's files, from all that was dealt to it, where no reader looks. Gives its result.
VARLAKE_EXPORT VarlakeStatus varlake_run_task(const char* table, const char* const* options,
                                              VarlakeBytes task, VarlakeMessages pieces,
                                              struct ArrowArrayStream* out);

#ifdef __cplusplus
}
#endif
