#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/variant/path.h"
#include "varlake/vortex/dtype.h"

namespace varlake::vortex {

/// The parts of a value that are to be read: members of structs, and paths in Variants.
class Wanted {
 public:
  static const Wanted& All();
  static const Wanted& Nothing();

  /// Adds all that lies beneath `members` of a `type` and then, if that is a Variant, `path`.
  void Add(const DType& type, std::span<const std::string> members, const VariantPath& path);

  bool is_all() const { return is_all_; }

  /// Null if it is not wanted.
  const Wanted* Member(std::string_view name) const;
  const Wanted& Elements() const;

  /// Whether a shredded value of this type, or none, leaves nothing to look for in the residual.
  bool IsServedBy(const DType* typed) const;

  /// Equal only for equal trees.
  std::string Fingerprint() const;

 private:
  Wanted& Enter(const std::optional<std::string>& step);

  bool is_all_ = false;
  /// Without a name: any element of a list.
  std::optional<std::string> step_;
  std::vector<Wanted> inner_;
};

/// What a struct or list stands for.
enum class Role : uint8_t {
  kPlain,
  kGroup,       ///< Parquet's pair of `value` and `typed_value`.
  kTypedValue,  ///< Its `typed_value`, whose members and elements are groups again.
  kBareTree,    ///< Vortex's own shredded tree, which has Variants in the place of groups.
};

/// How an array is to be read. An encoding that cannot leave parts out gives more than is wanted.
struct Request {
  /// Nothing where a field of the struct `type` is not needed.
  std::optional<Request> ForField(const DType& type, size_t index) const;
  Request ForElements() const;
  /// For a group's `value`, `typed_value` or `metadata`.
  Request ForPart(std::string_view part, Role part_role = Role::kPlain) const;

  /// The column that the bytes of an array of a type without children are counted under.
  std::string LeafName() const;

  const Wanted* wanted = &Wanted::All();
  Role role = Role::kPlain;
  /// Dotted, as Parquet would spell it. Empty for what is not counted.
  std::string name;
  /// Whether bytes are to be Arrow's views, which repeat a long value without copying it.
  bool as_views = false;
  /// Whether Variants are to have all their stored parts in plain types, even an empty residual.
  bool shows_layout = false;
  /// Whether the buffers are at hand already.
  bool is_fetched = false;
};

/// Whether a type is counted as one column.
bool IsLeaf(const DType& type);

/// The names of the leaves of a type, but for those inside Variants, which only their arrays know.
std::vector<std::string> LeafNames(const DType& type, const Request& request);

/// The index of a struct's first field of that name.
std::optional<size_t> FindField(const DType& type, std::string_view name);

}  // namespace varlake::vortex
