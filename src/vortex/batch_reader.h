#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "varlake/expr/column_use.h"
#include "varlake/expr/stored_batch.h"
#include "varlake/vortex/footer.h"

namespace varlake::vortex {

/// Where a use leads in a file.
struct UsedColumn {
  static UsedColumn Find(const Footer& footer, const ColumnUse& use);

  /// For a column, or for the typed values of the use's path if that lies in a Variant.
  Target AsTarget(const ColumnUse& use) const;

  std::vector<size_t> members;
  /// Null unless the file has all of the use's column.
  const DType* type = nullptr;
  /// Whether a struct on the way lacks the next member.
  bool is_absent = false;
};

/// The parts of a file's top-level columns that some uses need.
Wanted WantedBy(const Footer& footer, std::span<const ColumnUse> uses);

/// Fetches a segment only when a batch that is not skipped has rows in it.
class BatchReader final : public StoredBatchReader {
 public:
  /// With `follow_paths`, a path in a Variant becomes a column of its own where it can.
  BatchReader(std::shared_ptr<const Footer> footer, RowRange rows, std::span<const ColumnUse> uses,
              int64_t batch_rows, bool follow_paths);
  ~BatchReader() override { footer_->recent.Keep(pins_); }

  Result<StoredBatch> Next() override;
  Status Skip() override;

  bool at_end() const { return rows_.length == 0; }

 private:
  RowRange TakeBatch();

  std::shared_ptr<const Footer> footer_;
  RowRange rows_;
  std::vector<ColumnUse> uses_;
  int64_t batch_rows_;
  bool follow_paths_;
  InputPtr open_file_;
  std::vector<Pin> pins_;
};

}  // namespace varlake::vortex
