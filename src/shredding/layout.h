#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

/// How a Variant is shredded, as the plain type that its values are expected to have:
/// `struct<id: bigint, tags: array<string>, extra: variant>`. Where that says `variant`, values
/// stay binary; so a layout that is just a Variant field means no shredding.
using Layout = std::shared_ptr<arrow::Field>;

Layout UnshreddedLayout();

/// Parses `off`, fields such as `k string, n bigint`, or one type such as `array<string>`.
Result<Layout> ParseLayout(std::string_view text);

/// struct<metadata, value, typed_value> as the shredding specification derives it from a layout.
std::shared_ptr<arrow::DataType> StorageType(const Layout& layout,
                                             std::shared_ptr<arrow::DataType> metadata_type);

/// Layouts by the place of their Variant in a schema: `v`, `s.inner`, and `a[]` for an array's
/// elements or a map's values.
using Layouts = std::map<std::string, Layout>;

/// The places of all Variants in a schema.
std::vector<std::string> VariantPlaces(const arrow::Schema& schema);

/// The place of a struct's member, or of a list's or map's values.
std::string MemberPlace(const std::string& parent, const std::string& name);
std::string ElementPlace(const std::string& parent);

/// The layouts that entries such as `off`, `k string` and `s.inner=auto` force on a schema's
/// Variants. Those that are to be inferred are left out. An entry for one place beats a general
/// one.
Result<Layouts> ForcedLayouts(const std::vector<std::string>& entries, const arrow::Schema& schema);

/// Whether such an entry names no place.
bool IsForEveryVariant(std::string_view entry);

}  // namespace varlake
