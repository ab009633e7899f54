#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/shredding/layout.h"
#include "varlake/shredding/shred_batch.h"
#include "varlake/vortex/write/column.h"
#include "varlake/vortex/write/segment.h"
#include "varlake/vortex/write/statistics.h"

namespace varlake::vortex {

struct FilePlan {
  /// As batches arrive, with Variants unshredded.
  std::shared_ptr<arrow::Schema> schema;
  Layouts layouts;
  /// A struct of the columns, shredded.
  Shape root;
};

/// The rows of one column that were compressed together. It has the column's shape as far as that
/// is made of structs, whose members are stored apart.
struct Stripe {
  int64_t rows = 0;
  /// Of a struct these are its validity, if it is nullable.
  std::vector<WrittenSegment> chunks;
  std::optional<WrittenSegment> zone_table;
  Statistics statistics;
  std::vector<Stripe> members;
};

struct EncodedRowGroup final : EncodedRows {
  /// The stripes point into it.
  std::shared_ptr<const FilePlan> plan;
  std::vector<Stripe> stripes;
};

/// Holds up to 64 MiB of rows as they came, and the rest in compressed form.
class RowGroupEncoder final : public RowEncoder {
 public:
  explicit RowGroupEncoder(std::shared_ptr<const FilePlan> plan);

  Status Append(const arrow::RecordBatch& batch) override;
  Result<std::shared_ptr<const EncodedRows>> Finish() override;

 private:
  int64_t waiting_rows() const { return static_cast<int64_t>(waiting_.present().size()); }
  Status Add(const arrow::RecordBatch& batch);
  Status Flush();

  std::shared_ptr<const FilePlan> plan_;
  BatchShredder shredder_;
  Column waiting_;
  std::vector<Stripe> stripes_;
};

}  // namespace varlake::vortex
