#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/file_format.h"
#include "varlake/upkeep_options.h"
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

enum class InputFormat : uint8_t {
  /// JSON, Parquet or Arrow, by content. A table that was created with kDebezium or kMongo keeps
  /// it.
  kAuto,
  kJson,
  kDebezium,  ///< Change events, which upsert and delete the rows that they describe.
  kMongo,     ///< MongoDB's Extended JSON, whose wrappers become Variant types.
  kParquet,
  kArrow,  ///< An IPC stream or file.
};

/// How input becomes documents, and those the rows of a file.
struct DocumentOptions {
  /// Columns such as `id bigint, s struct<inner: variant>`, which a document's fields fill. Empty
  /// puts the whole document in the Variant column `data`.
  std::string schema;
  /// Each entry is `auto`, `off`, fields such as `k string` for every Variant, or one of those for
  /// one Variant, as in `s.inner=k string`. None means `auto`, or the table's default.
  std::vector<std::string> shredding;
  /// Unset means KeyOrder::kUtf8, or the table's default.
  std::optional<KeyOrder> key_order;
  InputFormat format = InputFormat::kAuto;
  /// The path to the documents where a wrapper holds them, such as `Records`.
  std::string records;
  /// A file to which bad documents are appended, each with its reason, while the others land.
  /// Without it the first is an error.
  std::string rejects;
  /// A document is bad if it cannot be kept exactly: if it has a number of over 38 digits, a key
  /// twice, or half a surrogate pair. Otherwise those give warnings.
  bool strict = false;
};

enum class TableType : uint8_t { kCopyOnWrite, kMergeOnRead };

/// How a merge-on-read table's logs hold rows. Avro blocks are never shredded.
enum class LogFormat : uint8_t { kParquet, kAvro };

/// What Hudi's change files hold of each change.
enum class ChangeLogging : uint8_t { kOff, kOpKeyOnly, kDataBefore, kDataBeforeAfter };

enum class WriteOperation : uint8_t {
  kUpsert,
  kInsert,     ///< Adds new keys, and skips those that the table has.
  kDelete,     ///< Documents name keys. One with an ordering value spares a row with a greater one.
  kOverwrite,  ///< Replaces all rows, in every partition.
};

/// Cuts a write into several commits, at whichever limit comes first.
struct CommitInterval {
  std::optional<int64_t> documents;
  /// From the end of one commit. It holds while a pipe is silent too.
  std::optional<std::chrono::milliseconds> time;
};

struct WriteSummary;

/// A table remembers the options that it was created with. Later writes can leave them out, and
/// must not contradict them, except that `shredding`, `key_order`, `log_format` and `file_bytes`
/// hold for the one write, and that `schema` may add columns and widen types.
struct WriteOptions {
  /// Paths into the document, separated by commas. Without a key, rows are appended.
  std::string key;
  /// Paths whose greatest value wins among the rows of one key. On a tie the later row wins.
  std::string order_by;
  /// Each a path or `day(PATH)`.
  std::string partition_by;
  WriteOperation operation = WriteOperation::kUpsert;
  /// Unset means the table's, and for a new one merge-on-read, Parquet, kOff and 128 MiB.
  std::optional<TableType> type;
  std::optional<LogFormat> log_format;
  std::optional<ChangeLogging> cdc;
  /// The size on disk that base files aim for.
  std::optional<int64_t> file_bytes;
  /// Unset means the table's, and for a new one Parquet. Logs are never Vortex.
  std::optional<FileFormat> base_format;
  /// Varlake does not maintain Hudi's metadata table, and without this refuses a table with one.
  bool remove_metadata_table = false;
  DocumentOptions documents;
  /// Paths to keep shredded however rare they are, such as `error.code`, `data:tags[].id`, or with
  /// the column's type, `retries::bigint`. They are added to those that the table remembers.
  std::vector<std::string> pin;
  CommitInterval commit_every;
  /// Takes of each input file only what no write with `resume` has taken, and records in each
  /// commit how far it got.
  bool resume = false;
  /// With `resume`, a file that was replaced or truncated is taken as new, instead of refused.
  bool retake_changed = false;
  UpkeepOptions upkeep;
  Resources resources;
  /// Called now and then, from any thread but never from two at once.
  std::function<void(const Progress&)> on_progress;
  /// Called after each commit with what it did, on the caller's thread and without the table's
  /// lock.
  std::function<void(const WriteSummary&)> on_commit;
};

/// Documents are counted as if they had been applied one by one.
struct WriteSummary {
  /// The sum of inserted, updated, deleted, stale and rejected. For Delete(), 0.
  int64_t read = 0;
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  /// Changed no row: their key already had a greater ordering value, or they were skipped.
  int64_t stale = 0;
  /// Among the stale: inserts of keys that the table has, deletes of keys that it has not, and
  /// messages of a change stream that change no row.
  int64_t skipped = 0;
  /// Saved in DocumentOptions::rejects.
  int64_t rejected = 0;
  /// The rows that an overwrite removed.
  int64_t replaced = 0;
  /// Of JSON text, after decompression.
  int64_t input_bytes = 0;
  /// The last commit. Empty if there was nothing to change.
  std::string instant;
  bool created_table = false;
  /// Whatever could not be stored exactly as it was given.
  std::vector<std::string> warnings;
};

/// \brief Apply JSON, Parquet or Arrow to a Hudi table in one atomic commit, creating it if need
/// be.
///
/// Inputs are files, globs or folders, and "-" is standard input. Their framing and compression are
/// known by content. Bad input leaves the table unchanged, and the error names file, line and
/// cause. Writers of one table take turns.
VARLAKE_EXPORT arrow::Result<WriteSummary> Write(const std::string& table,
                                                 const std::vector<std::string>& inputs,
                                                 const WriteOptions& options = {});

/// \brief Write() for rows in memory.
///
/// A new table without a schema takes their columns. If the only column is a Variant, its values
/// are the documents. `rows` is read from any thread, but never from two at once.
VARLAKE_EXPORT arrow::Result<WriteSummary> WriteBatches(
    const std::string& table, std::shared_ptr<arrow::RecordBatchReader> rows,
    const WriteOptions& options = {});

/// \brief Write() for the bytes that a file would hold. They are read as WriteBatches() reads rows.
VARLAKE_EXPORT arrow::Result<WriteSummary> WriteStream(
    const std::string& table, std::shared_ptr<arrow::io::InputStream> bytes,
    const WriteOptions& options = {});

/// \brief Delete the rows for which `where` is true, in one atomic commit.
///
/// `operation` and the options that concern input have no effect.
VARLAKE_EXPORT arrow::Result<WriteSummary> Delete(const std::string& table,
                                                  const std::string& where,
                                                  const WriteOptions& options = {});

struct ScanOptions {
  /// Expressions such as `id, data:a.b::bigint as b`.
  std::string select = "*";
  std::string where;
  std::optional<int64_t> limit;
  UnshredOptions unshred;
  /// Columns such as `v` or `s.inner` that are Variants although their file does not say so.
  std::vector<std::string> variant_columns;
  /// Reads a table as the writes requested up to this time left it, with the schema of then: an
  /// instant, or a timestamp such as `2026-03-01 12:00`. Empty for the latest snapshot.
  std::string as_of;
  /// Reads a table's base files alone, without the updates and deletes that are still in logs.
  bool read_optimized = false;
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

  /// Names the query's Variant paths that no row has, each with the nearest that some row has. Call
  /// it when done with the stream. It reads nothing if the paths are shredded columns.
  virtual std::vector<std::string> warnings() const { return {}; }
};

/// \brief Query a snapshot of one Hudi table, or Parquet or Vortex files and folders of them.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<ScanReader>> Scan(
    const std::vector<std::string>& sources, const ScanOptions& options = {});

}  // namespace varlake
