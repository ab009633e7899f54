#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "varlake/encoding/expand.h"

namespace varlake::lazy {

/// Patch indices or run ends, decoded and proved to ascend strictly. Cheap to copy.
struct Ascending {
  static Result<Ascending> Of(const LazyArray& integers, const char* what);

  /// How many are below `value`.
  int64_t Rank(uint64_t value) const;

  BufferPtr owner;
  std::span<const uint64_t> values;
};

/// The search for patches that every encoding and type shares. Cheap to copy.
class PatchIndex {
 public:
  /// Some neighbouring patches.
  struct Range {
    /// The first one's place among values().
    int64_t first = 0;
    Places rows;
  };
  struct Matches {
    /// Places among the rows that were looked for, and among values().
    std::vector<uint64_t> places;
    std::vector<int64_t> patches;
  };

  static Result<PatchIndex> Make(const TypePtr& type, const Patches& patches, int64_t length);

  /// May be null if there are no patches.
  const LazyArrayPtr& values() const { return values_; }
  PatchIndex WithValues(LazyArrayPtr values) const;
  /// For an array that begins at row `offset` of this one.
  PatchIndex From(int64_t offset) const;

  /// Its rows count from `offset`.
  Range Within(int64_t offset, int64_t length) const;
  /// `rows` ascend.
  Matches Find(Rows rows) const;

  /// Patches rows of fixed width, which are those from `offset` on, or else the given ones.
  Result<ArrayPtr> Apply(ArrayPtr flat, int64_t offset) const;
  Result<ArrayPtr> Apply(ArrayPtr flat, Rows rows) const;

 private:
  Ascending indices_;
  LazyArrayPtr values_;
  uint64_t offset_ = 0;
};

/// `base`, of fixed width, with patches.
LazyArrayPtr WithPatches(LazyArrayPtr base, PatchIndex patches);

}  // namespace varlake::lazy
