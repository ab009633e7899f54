#pragma once

#include <cstdint>
#include <span>

#include "varlake/encoding/flat.h"

// From a few values to many rows.

namespace varlake::lazy {

/// Ascending rows, each stored plus `origin`.
struct Places {
  int64_t size() const { return std::ssize(stored); }
  int64_t operator[](int64_t i) const { return static_cast<int64_t>(stored[i] - origin); }

  std::span<const uint64_t> stored;
  uint64_t origin = 0;
};

/// Each value up to its end. The last runs to `length`, and needs no end.
Result<ArrayPtr> Repeat(const arrow::Array& values, Places ends, int64_t length);

/// `base`, of fixed width or booleans, with `values` at `places`.
Result<ArrayPtr> Overlay(ArrayPtr base, Places places, const arrow::Array& values);

/// `length` times the one row of `fill`, with `values` at `places`.
Result<ArrayPtr> Spread(const ArrayPtr& fill, int64_t length, Places places,
                        const ArrayPtr& values);

/// Whether so few of `length` rows are valid that it pays to visit only those.
inline bool AreFew(int64_t valid, int64_t length) { return 4 * valid + 64 < length; }

/// `length` NULLs, with `values` at `rows`, which ascend.
Result<ArrayPtr> AmongNulls(const ArrayPtr& values, Rows rows, int64_t length);

}  // namespace varlake::lazy
