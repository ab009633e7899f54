#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/vortex/dtype.h"
#include "varlake/vortex/write/bitmap.h"
#include "varlake/vortex/write/strings.h"

namespace varlake::vortex {

/// A type with what is stored beneath it, which for a Variant its DType does not say.
struct Shape {
  static Result<Shape> Make(const arrow::Field& field);

  /// Whether values are booleans, numbers or times, or else held as bytes, or else neither.
  bool holds_numbers() const;
  bool holds_strings() const;

  /// Whether it is of that kind, or has one at any depth.
  bool Has(DType::Kind kind) const;

  std::string name;
  DType type;
  /// The members of a struct or a Variant, or the elements of a list or a map.
  std::vector<Shape> children;
};

/// Some rows of a column that has no children.
struct Leaf {
  const Shape& shape;
  Bitmap present;
  /// One of these has a value for each present row.
  std::span<const uint64_t> numbers;
  Strings strings;
};

/// Rows that wait to be compressed. It holds values only for rows that are present, which are those
/// that are not NULL and not under a NULL, since most columns of a shredded Variant have few.
class Column {
 public:
  /// `shape` must outlive it.
  explicit Column(const Shape& shape);

  /// Takes `parent.size()` rows of `array` from `first`. The array may be in any Arrow form.
  Status Append(const arrow::ArrayData& array, int64_t first, const Bitmap& parent);

  const Shape& shape() const { return *shape_; }
  const Bitmap& present() const { return present_; }
  const std::vector<Column>& children() const { return children_; }
  /// Of the present rows of a list or map, into its child.
  std::span<const uint32_t> offsets() const { return offsets_; }

  Leaf Slice(size_t first, size_t count) const;
  /// A copy of the rows where `kept` is set.
  Column Select(const Bitmap& kept) const;

  size_t memory() const;

 private:
  /// `first` counts from the start of the array's buffers.
  Status AppendPresent(const arrow::ArrayData& array, int64_t first, const Bitmap& present);
  void AppendNumbers(const arrow::ArrayData& array, int64_t first, const Bitmap& present);
  void AppendDecimals(const arrow::ArrayData& array, int64_t first, const Bitmap& present);
  Status AppendStrings(const arrow::ArrayData& array, int64_t first, const Bitmap& present);
  template <typename Offset>
  Status AppendLists(const arrow::ArrayData& array, int64_t first, const Bitmap& present);

  const Shape* shape_;
  Bitmap present_;
  ByteBuffer numbers_;
  StringList strings_;
  std::vector<uint32_t> offsets_ = {0};
  std::vector<Column> children_;
};

}  // namespace varlake::vortex
