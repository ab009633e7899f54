#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace varlake::vortex {

struct Leaf;
struct Shape;

/// As a file and an array hold them. Bounds are ScalarValue messages, or empty.
struct StoredStatistics {
  std::string min;
  std::string max;
  bool min_is_exact = false;
  bool max_is_exact = false;
  std::optional<uint64_t> null_count;
  std::optional<uint64_t> nan_count;
};

/// Of some rows of a column.
class Statistics {
 public:
  /// As a Leaf holds a value.
  struct Bound {
    uint64_t number = 0;
    std::string bytes;
    bool is_exact = true;
    /// For an upper bound that could not be raised.
    bool is_infinite = false;
  };

  /// Of no rows. `shape` must outlive it.
  explicit Statistics(const Shape& shape) : shape_(&shape) {}
  explicit Statistics(const Leaf& rows, bool with_bounds = true);

  static bool IsOrdered(const Shape& shape);
  static bool HasNans(const Shape& shape);

  void Merge(const Statistics& other);
  StoredStatistics Stored() const;

  /// They leave out NULLs and NaNs.
  std::optional<Bound> min;
  std::optional<Bound> max;
  uint64_t null_count = 0;
  uint64_t nan_count = 0;

 private:
  void BoundFloats(const Leaf& rows);
  void BoundStrings(const Leaf& rows);
  bool Less(const Bound& left, const Bound& right) const;

  const Shape* shape_;
};

}  // namespace varlake::vortex
