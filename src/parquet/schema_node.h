#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace parquet {
class FileMetaData;
class ArrowReaderProperties;
}  // namespace parquet

namespace varlake {

/// A node of a Parquet file's schema, in the shape that Arrow reads it in.
struct SchemaNode {
  /// Marked if the file says that it is a Variant.
  std::shared_ptr<arrow::Field> field;
  std::vector<SchemaNode> children;
  /// The Parquet column's number, or -1 for a group.
  int leaf = -1;
  /// Its writer is known to get the statistics' null count wrong.
  bool miscounts_nulls = false;

  /// A struct's member, or null.
  const SchemaNode* Member(std::string_view name) const;

  /// A list's element, or null.
  const SchemaNode* Element() const;
};

/// A struct, map or list like `group`, with other children.
std::shared_ptr<arrow::DataType> WithChildFields(const arrow::DataType& group,
                                                 const arrow::FieldVector& fields);

/// The file's columns, as the members of a struct.
Result<SchemaNode> DescribeColumns(const parquet::FileMetaData& metadata,
                                   const parquet::ArrowReaderProperties& properties);

}  // namespace varlake
