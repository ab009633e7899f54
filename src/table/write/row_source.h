#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/table_config.h"
#include "varlake/table/row_keys.h"
#include "varlake/table/write/record_key.h"
#include "varlake/table/write/staging.h"

namespace varlake {

/// The columns of a table once it has taken staged input, without Hudi's meta columns: those of
/// `stored` in their order, or if that is null the path columns that are not declared, typed by the
/// input; then those that documents fill. Fails, with file and line, at a value that does not fit.
Result<std::shared_ptr<arrow::Schema>> TableSchemaFor(const TableSpec& spec,
                                                      const StagedInput& staged,
                                                      const arrow::Schema* stored,
                                                      const std::vector<std::string>& inputs);

/// Staged chunks as a table sees them. Thread-safe. Its arguments must outlive it.
class RowSource {
 public:
  RowSource(const StagedInput& staged, const TableSpec& spec, const hudi::TableConfig& config,
            std::shared_ptr<arrow::Schema> schema, WriteOperation operation);

  enum class Intent : uint8_t {
    kPut,
    kDelete,     ///< Unless the key has a greater ordering value.
    kDeleteAny,  ///< It has no ordering value.
  };

  struct Identities {
    /// Null in a table without a key.
    RowKeys keys;
    int64_t escaped_keys = 0;
    /// Empty unless may_delete().
    std::vector<Intent> intents;
    /// The chunk's distinct partitions, and which of them each row is in.
    std::vector<std::string> partitions;
    std::vector<uint32_t> partition_of_row;
  };

  const StagedInput& staged() const { return staged_; }
  const TableSpec& spec() const { return spec_; }
  WriteOperation operation() const { return operation_; }
  bool has_key() const { return !spec_.key.empty(); }
  bool may_delete() const;

  Result<Identities> Identify(const StagedChunk& chunk) const;

  /// The schema's columns, after the record key if there is one.
  Result<std::shared_ptr<arrow::RecordBatch>> Load(const StagedChunk& chunk) const;

  /// The same for whole documents, with a column of the null type in their place.
  Result<std::shared_ptr<arrow::RecordBatch>> LoadWithoutDocuments(const StagedChunk& chunk) const;

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> Complete(const StagedChunk& chunk,
                                                       const arrow::RecordBatch& filled) const;
  Result<std::shared_ptr<arrow::RecordBatch>> PathColumns(const StagedChunk& chunk) const;
  Status FormatKeys(const arrow::RecordBatch& path_columns, Identities& identities) const;
  Status FindPartitions(const arrow::RecordBatch& path_columns, Identities& identities) const;
  std::vector<Intent> FindIntents(const StagedChunk& chunk,
                                  const arrow::RecordBatch& path_columns) const;

  const StagedInput& staged_;
  const TableSpec& spec_;
  const hudi::TableConfig& config_;
  std::shared_ptr<arrow::Schema> schema_;
  WriteOperation operation_;
  RecordKeyFormat key_format_;
};

}  // namespace varlake
