#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "varlake/expr/statistics.h"
#include "varlake/variant/path.h"
#include "varlake/vortex/arrays/decode.h"
#include "varlake/vortex/layouts/shared_arrays.h"

namespace varlake::vortex {

namespace fb {
struct Layout;
}

struct RowRange {
  int64_t offset = 0;
  int64_t length = 0;

  int64_t end() const { return offset + length; }
};

/// What is asked of a layout.
struct Target {
  /// The same for the first of `members`.
  Target Inside() const;
  std::string Fingerprint() const;

  /// The fields of structs that lead to the column.
  std::span<const size_t> members;
  Request request;
  /// If set, the column is a Variant and only the TypedPath is asked for.
  const VariantPath* typed_path = nullptr;
};

/// Some rows of a column that lie in one segment.
struct Chunk {
  RowRange rows;
  /// As stored, with its entry if there is a dictionary.
  double bytes_per_row = 0;
  const DType* type = nullptr;
};

/// A node of the tree that says where a file's rows are. Safe to share.
class Layout {
 public:
  virtual ~Layout() = default;

  const DType& dtype() const { return *dtype_; }
  int64_t num_rows() const { return num_rows_; }

  /// Fetches what the rows need and adds it to `pins`. Null for a path that is no TypedPath.
  virtual Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const = 0;

  /// `rows` must not be empty.
  virtual ValueRange RangeOf(const Target& target, RowRange rows) const = 0;

  /// Visits the chunks that `rows` touch, with `first_row` added to their places.
  virtual void VisitChunks(const Target& target, RowRange rows, int64_t first_row,
                           const std::function<void(const Chunk&)>& visit) const = 0;

 protected:
  Layout(DTypePtr dtype, int64_t num_rows) : dtype_(std::move(dtype)), num_rows_(num_rows) {}

  /// The type that `members` lead to.
  const DType& TypeOf(const Target& target) const;

  DTypePtr dtype_;
  int64_t num_rows_;
};

using LayoutPtr = std::unique_ptr<const Layout>;

/// A layout in the footer. The source and the footer's bytes must outlive what is made of it.
struct StoredLayout {
  Result<LayoutPtr> Open() const;

  std::string_view metadata() const;
  int64_t child_count() const;
  Status ExpectChildren(int64_t count) const;
  /// If `rows` is given, the child must have as many.
  Result<LayoutPtr> OpenChild(int64_t index, DTypePtr type, std::optional<int64_t> rows) const;

  const Source* source;
  const fb::Layout* layout;
  DTypePtr dtype;
};

Result<LayoutPtr> OpenFlat(const StoredLayout& stored, int64_t rows);
Result<LayoutPtr> OpenChunked(const StoredLayout& stored, int64_t rows);
Result<LayoutPtr> OpenStruct(const StoredLayout& stored, int64_t rows);
Result<LayoutPtr> OpenDict(const StoredLayout& stored, int64_t rows);
Result<LayoutPtr> OpenZoned(const StoredLayout& stored, int64_t rows);
Result<LayoutPtr> OpenLegacyZoned(const StoredLayout& stored, int64_t rows);

}  // namespace varlake::vortex
