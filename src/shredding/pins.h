#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>

#include "varlake/shredding/infer.h"
#include "varlake/variant/path.h"

// Pins are paths that an inferred layout has however rare they are. Those of one Variant travel as
// a marked Layout in the place of a forced one. Where it says `variant`, the values decide the
// type.

namespace varlake {

/// `pins`, which may be null, with one more. An index stands for all elements, and `type` may be
/// null. Fails if no layout can have them all.
Result<Layout> WithPin(const Layout& pins, const VariantPath& path, const Layout& type);

/// Whether WithPin() made it.
bool IsPinned(const Layout& layout);

/// Whether a Variant that is stored as `group` has columns for all the pins.
bool HasPins(const arrow::DataType& group, const arrow::Field& pins);

/// Finds the types of pinned paths. It looks at every row, since a sample may well lack them.
class PinSampler {
 public:
  explicit PinSampler(Layout pins);

  /// The column is unshredded.
  Status Add(const arrow::StructArray& variants);

  /// Whether more rows could give a type to a path that has none.
  bool lacks_a_type() const;

  Layout AddTo(const Layout& inferred) const;

 private:
  struct Untyped {
    LayoutSampler sampler;
    int64_t values = 0;
  };

  void FindUntyped(const arrow::Field& pin);
  Status Follow(const arrow::Field& pin, const VariantMetadata& metadata, VariantValue value);
  Layout Overlay(const Layout& inferred, const Layout& pin) const;

  Layout pins_;
  std::map<const arrow::Field*, Untyped> untyped_;
};

}  // namespace varlake
