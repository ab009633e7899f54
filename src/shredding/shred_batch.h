#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <string>

#include "varlake/shredding/layout.h"
#include "varlake/shredding/shred.h"
#include "varlake/util/error.h"

namespace varlake {

/// The schema with each Variant, at any depth, in the storage type of its layout.
std::shared_ptr<arrow::Schema> ShreddedSchema(const arrow::Schema& schema, const Layouts& layouts);

/// As many rows as fit the processor's cache while they are shredded.
int64_t RowsPerSlice(const arrow::RecordBatch& batch);

/// Shreds the Variants of batches, at any depth of structs, lists and maps. Not thread-safe.
class BatchShredder {
 public:
  /// `layouts` has an entry for every Variant of `schema`.
  BatchShredder(std::shared_ptr<arrow::Schema> schema, const Layouts& layouts);

  /// The batch's columns in the shape of ShreddedSchema(). Bytes and text keep their Arrow form,
  /// such as a dictionary.
  Result<arrow::ArrayVector> Shred(const arrow::RecordBatch& batch);

 private:
  Result<std::shared_ptr<arrow::Array>> Shred(const arrow::Field& field,
                                              const std::shared_ptr<arrow::Array>& column,
                                              const std::string& place);
  Result<std::shared_ptr<arrow::Array>> ShredMembers(const arrow::Field& field,
                                                     const arrow::StructArray& column,
                                                     const std::string& place, bool is_map_entry);

  std::shared_ptr<arrow::Schema> schema_;
  std::map<std::string, Shredder> shredders_;
};

}  // namespace varlake
