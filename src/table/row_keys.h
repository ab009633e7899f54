#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "varlake/expr/row_group.h"
#include "varlake/table/snapshot.h"
#include "varlake/util/error.h"

namespace varlake {

/// What decides between the versions of a row.
struct RowKeys {
  /// Derived from the key fields in a table without meta fields.
  std::shared_ptr<arrow::StringArray> keys;
  /// See EncodeOrdering(). Empty strings in a table that merges by commit time.
  std::shared_ptr<arrow::BinaryArray> ordering;
};

enum class OrderedAs : uint8_t {
  kHudi,    ///< By the table's ordering fields.
  kWriter,  ///< And then by kRemainderColumn.
};

/// The table's ordering columns or struct members, typed as its schema has them. None if it merges
/// by commit time.
Result<arrow::FieldVector> OrderingFields(const Snapshot& table,
                                          OrderedAs order = OrderedAs::kHudi);

using RowKeysVisitor = std::function<Status(const RowKeys&, int64_t)>;

/// Calls `visit(keys, first row within the row group)` for each batch of a row group.
Status VisitRowKeys(const Snapshot& table, const RowGroup& rows, const RowKeysVisitor& visit,
                    OrderedAs order = OrderedAs::kHudi);

}  // namespace varlake
