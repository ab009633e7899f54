#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/variant/encoding.h"

namespace varlake {

/// What some rows hold at one path. The root is the row, and its fields are the columns.
struct PathNode {
  using Ptr = std::unique_ptr<PathNode>;

  enum class Kind : uint8_t { kColumn, kVariant, kInVariant };

  /// Takes over all that `other` has counted.
  void Absorb(PathNode&& other);

  /// Moves fields into `other_keys`.
  void Fold(const std::vector<std::string>& names);

  /// Whether it has a name that a user will look for, and so is never folded.
  bool is_kept() const { return !column_type.empty() || leads_to_pin; }

  Kind kind = Kind::kInVariant;
  /// Of values that are there. Variant null is one, and SQL NULL is not.
  int64_t count = 0;
  int64_t bytes = 0;
  /// By VariantType.
  std::array<int64_t, static_cast<size_t>(VariantType::kArray) + 1> by_type{};

  /// Of its column, if it has one in any file.
  std::string column_type;
  /// The values in files where it has one.
  int64_t in_columns = 0;
  /// The last batch that had one.
  int64_t batch_with_column = -1;
  bool is_pinned = false;
  bool leads_to_pin = false;

  std::map<std::string, Ptr, std::less<>> fields;
  /// All elements of an array are one path.
  Ptr element;
  /// The fields that are not told apart, and how many keys they have at least.
  Ptr other_keys;
  int64_t folded_keys = 0;

  /// The fields of the last object here, by position. The next one most likely has the same.
  std::vector<std::pair<std::string_view, PathNode*>> recent;
};

/// About what a tree takes in memory.
int64_t MemoryOf(const PathNode& node);

/// Folds the rarest keys of the widest objects, until the tree fits. False if it cannot.
bool FoldToFit(PathNode& root, int64_t memory);

/// Folds the keys that are data rather than structure, such as ids and language codes.
void FoldMaps(PathNode& node);

}  // namespace varlake
