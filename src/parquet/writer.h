#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

// Writing Parquet in two steps, so that the row groups of one file can be shredded, encoded and
// compressed on different threads. Only putting them into the file happens in turn.

namespace varlake {

struct FilePlan;
struct EncodedRowGroup;

struct ParquetTuning {
  /// Before compression. By default small enough to be still in the cache when it is compressed.
  int64_t page_bytes = int64_t{256} << 10;
  /// Top-level columns that get a Bloom filter, in row groups where neither their order nor a
  /// dictionary helps to find a value.
  std::vector<std::string> searched_columns;
};

/// `layouts` has an entry for every Variant of `schema`.
Result<std::shared_ptr<const FilePlan>> PlanParquetFile(std::shared_ptr<arrow::Schema> schema,
                                                        Layouts layouts, ParquetTuning tuning = {});

/// Holds a row group in compressed form only. Not thread-safe.
class RowGroupEncoder {
 public:
  explicit RowGroupEncoder(std::shared_ptr<const FilePlan> plan);
  ~RowGroupEncoder();

  /// The batch has the plan's columns, though bytes and text may be in any Arrow form.
  Status Append(const arrow::RecordBatch& batch);

  /// Ends the encoder's use.
  Result<std::shared_ptr<const EncodedRowGroup>> Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes row groups with page checksums, then the page index and the footer.
class ParquetWriter {
 public:
  /// The file starts at the sink's position 0. The sink is not closed.
  ParquetWriter(std::shared_ptr<const FilePlan> plan,
                std::shared_ptr<arrow::io::OutputStream> sink);
  ~ParquetWriter();

  Status Append(const EncodedRowGroup& row_group);
  Status Finish(const std::map<std::string, std::string>& footer = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varlake
