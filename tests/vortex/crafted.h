#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/vortex.h"
#include "varlake/vortex/dtype.h"
#include "varlake/vortex/protobuf.h"

// Files put together node by node: those that the reference may write but does not choose to, and
// those that nobody should write.

namespace varlake::vortex::crafted {

struct Node {
  std::string id;
  std::string metadata;
  std::vector<std::string> buffers;
  std::vector<Node> children;
};

struct Layout {
  std::string id;
  uint64_t rows = 0;
  std::vector<Layout> children;
  std::string metadata;
  /// For a flat layout.
  Node array;
};

Layout Flat(uint64_t rows, Node array);

std::string FileOf(const DType& root, const Layout& layout);

Result<VortexFile> Open(const std::string& bytes);

/// All rows of the first column, once Arrow has found them valid.
Result<std::shared_ptr<arrow::Array>> ReadColumn(const std::string& bytes);

template <typename T>
std::string Bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T = uint8_t>
Node Numbers(const std::vector<T>& values) {
  return {"vortex.primitive", "", {Bytes(values)}};
}

/// "101" is true, false, true.
Node Bools(std::string_view digits);
Node Strings(const std::vector<std::string>& values);
Node Constant(const std::string& scalar);
Node Sparse(const std::string& fill, const std::vector<uint8_t>& rows, Node values,
            uint64_t offset = 0);
Node Chunked(const std::vector<uint64_t>& starts, std::vector<Node> chunks);
/// With one more child.
Node With(Node node, Node child);

/// A message of varints, as pairs of field and value.
std::string Fields(const std::vector<std::pair<uint32_t, uint64_t>>& fields);
std::string Field(uint32_t number, const std::string& bytes);

std::string NullValue();
std::string SignedValue(int64_t value);
std::string TextValue(const std::string& text);
std::string ListValue(const std::vector<std::string>& members);

/// From an Arrow type, nullable.
DType TypeOf(const std::shared_ptr<arrow::DataType>& type);

}  // namespace varlake::vortex::crafted
