#pragma once

// Scans that an engine such as Spark spreads over processes which share the table's storage. The
// conventions are those of c_api.h. Splits are opaque, and only for the version that made them.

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

// NOLINTEND(modernize-use-using)

/// Plans a scan of one snapshot of a table, or of files, by the options `as_of`, `read_optimized`
/// and `variant`. `columns` has Hudi's meta columns too. `splits` has rows of `split` (binary) and
/// `bytes` (int64).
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

#ifdef __cplusplus
}
#endif
