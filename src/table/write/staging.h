#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "varlake/ingest/documents.h"
#include "varlake/storage/batch_store.h"
#include "varlake/table.h"
#include "varlake/table/files/row_chunk.h"
#include "varlake/table/table_spec.h"
#include "varlake/table/write/early_row_groups.h"
#include "varlake/table/write/path_values.h"

namespace varlake {

class EarlyEncoder;

struct StagedChunk {
  struct Encoded {
    std::shared_ptr<EncodedRun> run;
    size_t index = 0;
    /// Before that.
    int64_t bytes = 0;
  };

  /// The columns that documents fill, unless an EarlyEncoder has made them part of a run.
  SpillableBatch rows;
  Encoded encoded;
  /// A column per PathColumn, apart so that keys can be resolved without touching the rows.
  SpillableBatch path_values;
  int64_t first_row = 0;
  int64_t num_rows = 0;
  /// By row, for change events. Empty for other documents.
  std::vector<bool> deletes;
  /// By field, the ascending rows that are to keep the value that their key had before.
  std::map<std::string, std::vector<int32_t>> unchanged;
  /// Under ReadOptions::keeps_positions.
  SpillableBatch positions;

  Result<std::shared_ptr<arrow::RecordBatch>> LoadRows() const;
  Result<InputPosition> PositionOf(int64_t row) const;
};

using ChunkLoader = std::function<Result<std::shared_ptr<arrow::RecordBatch>>(const StagedChunk&)>;

/// All input of a write, parsed and checked before the table is touched. Only then is it known
/// which version of a key wins. What exceeds the memory budget waits on disk.
struct StagedInput {
  explicit StagedInput(const Resources& resources)
      : row_store(RowBudget(resources)),
        value_store(resources.memory_limit / 8),
        run_store(resources.memory_limit / 32) {}

  static int64_t RowBudget(const Resources& resources) { return resources.memory_limit / 4; }

  /// The chunks for writing, as `load` gives them. By default those are the documents' columns.
  std::vector<RowChunk> ToWrite(const ChunkLoader& load = {}) const;

  BatchStore row_store;
  BatchStore value_store;
  /// For EncodedRuns.
  BatchStore run_store;
  SpillFile run_pages;
  std::vector<StagedChunk> chunks;
  EarlyRowGroups early;
  int64_t num_rows = 0;
  /// As in ReadSummary.
  int64_t text_bytes = 0;
  int64_t rejected = 0;
  int64_t skipped = 0;
  /// By PathColumn.
  std::vector<SeenKinds> seen;
  std::vector<std::string> warnings;
};

/// Stages what the reader has next. `stored_schema` has the types of the path columns, or is null
/// if they have none yet.
Result<std::unique_ptr<StagedInput>> StageInput(DocumentReader& reader, const TableSpec& spec,
                                                const arrow::Schema* stored_schema,
                                                const WriteOptions& options,
                                                const ReadLimit& limit = {},
                                                EarlyEncoder* early = nullptr);

}  // namespace varlake
