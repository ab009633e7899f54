#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "varlake/table/changes/slice_diff.h"
#include "varlake/table/read/batch_stream.h"

namespace varlake {

/// `{op, instant, before, after, changed}` for a table's schema.
std::shared_ptr<arrow::Schema> ChangeSchema(const arrow::Schema& table_schema);

/// Gives the changes of one commit their images, and sends them on. Once no more batches are
/// wanted, its functions give Cancelled.
class ChangeBatches {
 public:
  /// `schema` is a ChangeSchema(). About `memory_budget` bytes of images are in hand at a time.
  ChangeBatches(std::shared_ptr<arrow::Schema> schema, std::string instant, int64_t memory_budget,
                BatchStream::Emit emit);

  Status EmitRows(std::span<const RowGroupPtr> row_groups, std::vector<RowChange> changes) const;

  /// From a change file that has both images.
  Status EmitChangeFile(Storage& storage, const std::string& path, int64_t size) const;

 private:
  using Images = std::shared_ptr<arrow::StructArray>;

  /// `changes` are those of the images, or empty if none is doubtful.
  Status EmitImages(const Images& before, const Images& after,
                    std::span<const RowChange> changes) const;

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::Field> image_;
  std::string instant_;
  /// How many batches of a handy size are gathered in one pass over the files.
  double window_;
  BatchStream::Emit emit_;
};

}  // namespace varlake
