#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/export.h"

namespace varlake {

class LazyArray;
using LazyArrayPtr = std::shared_ptr<const LazyArray>;

/// \brief A column that stays in its encoding, and decodes only the rows that are asked for.
///
/// Made by the functions of lazy_encodings.h, and always held in a shared_ptr. Immutable, and safe
/// to use from several threads. A row outside the array is an IndexError. Damaged data is Invalid,
/// when the array is made or else from every call that needs the damaged row.
class VARLAKE_EXPORT LazyArray : public std::enable_shared_from_this<LazyArray> {
 public:
  enum class Encoding : uint8_t {
    kPlain,
    kConstant,
    kSparse,
    kRunEnd,
    kDictionary,
    kChunked,
    kFsst,
    kBitPacked,
    kFrameOfReference,
    kZigZag,
    kDelta,
    kRle,
    kSequence,
    kAlp,
    kAlpRd,
    kOther,
  };

  enum class Comparison : uint8_t {
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
  };

  using ArrayPtr = std::shared_ptr<arrow::Array>;
  using ScalarPtr = std::shared_ptr<arrow::Scalar>;
  /// Gives one result for each value, which depends on that value alone.
  using RowFunction = std::function<arrow::Result<ArrayPtr>(const ArrayPtr& values)>;
  /// Text or bytes; nullopt is NULL.
  using Bytes = std::optional<std::string_view>;

  static constexpr int64_t kNullLength = -1;

  LazyArray(const LazyArray&) = delete;
  LazyArray& operator=(const LazyArray&) = delete;
  virtual ~LazyArray();

  /// Slices, masks, caches and row-by-row conversions have the encoding of what they wrap.
  Encoding encoding() const { return encoding_; }
  /// The type of the values, which is exactly that of every Arrow array made from them.
  const std::shared_ptr<arrow::DataType>& type() const { return type_; }
  int64_t length() const { return length_; }

  arrow::Result<ScalarPtr> At(int64_t row) const;

  /// At most 2^31 - 1 rows at once. The result may share buffers with this array.
  arrow::Result<ArrayPtr> Flatten() const { return Flatten(0, length_); }
  arrow::Result<ArrayPtr> Flatten(int64_t offset, int64_t length) const;

  /// The given rows, in any order and with repeats. Ascending order is the fastest.
  arrow::Result<ArrayPtr> Take(std::span<const int64_t> rows) const;

  /// Visits all rows in order, a few thousand at a time, and stops at the first error.
  arrow::Status Walk(const std::function<arrow::Status(const ArrayPtr& batch)>& visit) const;

  /// For text and bytes: views of the rows from `offset` on. Nothing is copied unless it has to be
  /// decompressed. The views last as long as this array and what is added to `owners`.
  arrow::Status ReadBytes(int64_t offset, std::span<Bytes> out, arrow::ArrayVector& owners) const;
  /// Only their sizes, or kNullLength. Where sizes are stored, the bytes are not read or checked.
  arrow::Status ReadLengths(int64_t offset, std::span<int64_t> out) const;

  /// Copies no rows.
  arrow::Result<LazyArrayPtr> Slice(int64_t offset, int64_t length) const;

  /// `function` of each row, NULL ones too, as an array of `type`. It runs when rows are asked for,
  /// once for each run, patch, fill or dictionary entry, even one that no row uses.
  arrow::Result<LazyArrayPtr> Map(const std::shared_ptr<arrow::DataType>& type,
                                  const RowFunction& function) const;

  /// Booleans that are NULL where either side is. `value` has this array's type, which must not be
  /// nested. Text is ordered by its bytes, and floats as in IEEE 754.
  arrow::Result<LazyArrayPtr> Compare(Comparison comparison, const ScalarPtr& value) const;

  /// The rows for which `mask`, of booleans, is true.
  arrow::Result<LazyArrayPtr> Filter(const LazyArray& mask) const;

  /// For booleans. NULL is not true.
  arrow::Result<int64_t> CountTrue() const { return CountTrue(0, length_); }
  arrow::Result<int64_t> CountTrue(int64_t offset, int64_t length) const;
  arrow::Result<std::vector<int64_t>> TrueRows() const { return TrueRows(0, length_); }
  /// Rows count from the start of the array, not from `offset`.
  arrow::Result<std::vector<int64_t>> TrueRows(int64_t offset, int64_t length) const;

 protected:
  LazyArray(Encoding encoding, std::shared_ptr<arrow::DataType> type, int64_t length);

  // A new encoding needs only DoFlatten(), on which all the others fall back. Their arguments are
  // checked and not empty.

  virtual arrow::Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const = 0;
  /// `rows` strictly ascend. By default, flattens each cluster of rows that lie close together.
  virtual arrow::Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const;
  /// The same rows, for an encoding that can stay as it is.
  virtual arrow::Result<LazyArrayPtr> DoFilter(std::span<const int64_t> rows) const;
  virtual arrow::Result<ScalarPtr> DoAt(int64_t row) const;
  virtual arrow::Status DoReadBytes(int64_t offset, std::span<Bytes> out,
                                    arrow::ArrayVector& owners) const;
  virtual arrow::Status DoReadLengths(int64_t offset, std::span<int64_t> out) const;
  virtual arrow::Result<LazyArrayPtr> DoSlice(int64_t offset, int64_t length) const;
  virtual arrow::Result<LazyArrayPtr> DoMap(const std::shared_ptr<arrow::DataType>& type,
                                            const RowFunction& function) const;
  virtual arrow::Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const;
  virtual arrow::Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const;

  /// DoFilter() of a child. `rows` strictly ascend within it, and may be none.
  static arrow::Result<LazyArrayPtr> FilterRows(const LazyArray& child,
                                                std::span<const int64_t> rows);

 private:
  arrow::Status CheckRange(int64_t offset, int64_t length) const;

  Encoding encoding_;
  std::shared_ptr<arrow::DataType> type_;
  int64_t length_;
};

}  // namespace varlake
