#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "varlake/parquet/leaf_decoder.h"
#include "varlake/parquet/schema_node.h"
#include "varlake/util/error.h"

namespace parquet {
class SchemaDescriptor;
}

namespace varlake {

/// The inverse of Striper: builds nested Arrow columns from the levels and values of some leaves.
class Assembler {
 public:
  /// Gives a leaf's decoder. It is free to give dictionary arrays.
  using OpenLeaf = std::function<LeafDecoder(const SchemaNode& leaf, bool in_variant)>;

  /// False if one of the leaves needs Arrow's reader.
  static bool Supports(const SchemaNode& root, const parquet::SchemaDescriptor& schema,
                       const std::set<int>& leaves);

  /// Columns and struct members without any of the leaves are left out.
  Assembler(const SchemaNode& root, const std::set<int>& leaves, const OpenLeaf& open);
  ~Assembler();

  /// May throw, as Arrow's Parquet classes do.
  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t rows);

 private:
  class Node;
  std::vector<Node> columns_;
};

}  // namespace varlake
