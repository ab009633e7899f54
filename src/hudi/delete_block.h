#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::hudi {

struct DeletedKey {
  std::string key;
  /// A null pointer deletes whatever is stored. Otherwise a boolean, int32, int64, float, double,
  /// binary, utf8, date32, decimal128(30, 15), time64[us] or timestamp[us, UTC]; for several
  /// ordering fields, a StructScalar of those. The type need not be the column's: Spark gives a
  /// timestamp as int64. The format reads an int32 0 as "whatever is stored".
  std::shared_ptr<arrow::Scalar> ordering;
};

/// The content of a delete block.
Result<std::vector<DeletedKey>> DecodeDeletes(std::string_view content);
Result<std::string> EncodeDeletes(std::span<const DeletedKey> deletes, std::string_view partition);

}  // namespace varlake::hudi
