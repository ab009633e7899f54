#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/avro_schema.h"

namespace varlake::hudi {

/// Encodes the rows of a batch as Avro records, straight from its columns.
class AvroRowEncoder {
 public:
  /// Columns and struct members are found by name, and one that is absent is null. They have the
  /// types of AvroToArrowSchema(), but bytes and text may be in any Arrow form. `record` must
  /// outlive the encoder.
  static Result<AvroRowEncoder> Make(const AvroType& record, const arrow::RecordBatch& rows);

  Status Encode(int64_t row, AvroWriter& out) const;

 private:
  class Column;
  std::shared_ptr<const Column> root_;
};

}  // namespace varlake::hudi
