#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "varlake/vortex/arrays/decode.h"

namespace varlake::vortex {

/// The field for `values`, which were decoded as a `type`.
std::shared_ptr<arrow::Field> StoredField(std::string name, const DType& type,
                                          const LazyArray& values);

/// Collects the fields of a struct that are wanted.
class StructParts {
 public:
  Status Add(std::string name, const DType& type, Made values);
  Made Finish(LazyArrayPtr validity, int64_t length) &&;

 private:
  arrow::FieldVector fields_;
  std::vector<LazyArrayPtr> values_;
};

}  // namespace varlake::vortex
