#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/variant_options.h"

namespace varlake {

struct Resources {
  /// 0 uses every core that the process may run on.
  int threads = 0;
  /// In bytes. A write keeps about a quarter of this in staged rows, and the rest of them in a
  /// temporary file.
  int64_t memory_limit = int64_t{512} << 20;
};

struct Progress {
  enum class Stage : uint8_t { kReading, kWriting };
  Stage stage = Stage::kReading;
  int64_t rows = 0;
  /// From 0 to 1, where the total is known.
  std::optional<double> fraction;
};

/// How JSON documents become the rows of a file.
struct DocumentOptions {
  /// Columns such as `id bigint, s struct<inner: variant>`, which a document's fields fill. Empty
  /// puts the whole document in the Variant column `data`.
  std::string schema;
  /// Each entry is `auto`, `off`, fields such as `k string` for every Variant, or one of those for
  /// one Variant, as in `s.inner=k string`. None means `auto`, or the table's default.
  std::vector<std::string> shredding;
  /// Unset means KeyOrder::kUtf8, or the table's default.
  std::optional<KeyOrder> key_order;
};

/// A table remembers the options that it was created with. Later writes can leave them out, and
/// must not contradict them, except that `shredding` and `key_order` hold for the one write.
struct WriteOptions {
  /// Paths into the document, separated by commas. Without a key, rows are appended.
  std::string key;
  /// Paths whose greatest value wins among the rows of one key. On a tie the later row wins.
  std::string order_by;
  /// Each a path or `day(PATH)`.
  std::string partition_by;
  DocumentOptions documents;
  Resources resources;
  /// Called now and then, from any thread but never from two at once.
  std::function<void(const Progress&)> on_progress;
};

/// Every document read is counted once, as if they had been applied one by one.
struct WriteSummary {
  int64_t inserted = 0;
  int64_t updated = 0;
  /// Dropped because their key already had a greater ordering value.
  int64_t stale = 0;
  /// Of JSON text, after decompression.
  int64_t input_bytes = 0;
  /// The commit. Empty if there was nothing to change.
  std::string instant;
  bool created_table = false;
  /// Whatever could not be stored exactly as it was given.
  std::vector<std::string> warnings;
};

/// \brief Upsert JSON Lines files into a Hudi table in one atomic commit, creating it if need be.
///
/// Inputs may be gzip or zstd, and "-" is standard input. Bad input leaves the table unchanged,
/// and the error names file, line and cause. Writers of one table take turns.
VARLAKE_EXPORT arrow::Result<WriteSummary> Write(const std::string& table,
                                                 const std::vector<std::string>& inputs,
                                                 const WriteOptions& options = {});

struct ScanOptions {
  /// Expressions such as `id, data:a.b::bigint as b`.
  std::string select = "*";
  std::string where;
  std::optional<int64_t> limit;
  UnshredOptions unshred;
  /// Columns such as `v` or `s.inner` that are Variants although their file does not say so.
  std::vector<std::string> variant_columns;
  Resources resources;
};

/// What a scan has fetched, beside what there was to fetch.
struct ScanStatistics {
  struct Count {
    int64_t read = 0;
    int64_t total = 0;
  };
  Count files;
  Count row_groups;
  Count bytes;
  Count columns;
  /// The leaf columns read, as dotted paths, with their compressed bytes.
  std::vector<std::pair<std::string, int64_t>> column_bytes;
  int64_t rows = 0;
};

/// A stream of batches in a stable order. Variants are unshredded structs whose field names the
/// extension `arrow.parquet.variant`. Threads read ahead until it is drained or destroyed.
class VARLAKE_EXPORT ScanReader : public arrow::RecordBatchReader {
 public:
  /// Complete once the stream has ended.
  virtual ScanStatistics statistics() const = 0;
};

/// \brief Query the latest snapshot of one Hudi table, or Parquet files and folders of them.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<ScanReader>> Scan(
    const std::vector<std::string>& sources, const ScanOptions& options = {});

}  // namespace varlake
