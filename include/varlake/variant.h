#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "varlake/export.h"
#include "varlake/variant_options.h"

// Kernels on Arrow arrays of Variants.
//
// A column of Variants is a struct with `metadata` and `value`, `typed_value` or both, shredded or
// not, or an extension array over such a struct. Every kernel accepts slices, never looks beneath a
// null parent, and is safe to call concurrently. SQL NULL gives SQL NULL, except in
// IsVariantNull(). A result may share buffers with its input. The first bad row gives Invalid, with
// row and path.

namespace varlake {

/// \brief Rebuild whole values, as struct<metadata: binary, value: binary>.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::StructArray>> Unshred(
    const arrow::Array& variants, const UnshredOptions& options = {});

/// \brief Move the common paths of unshredded Variants into typed columns, losing nothing.
///
/// `shredding` is "auto" to infer the paths, "off", or fields such as "k string, n bigint".
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::StructArray>> Shred(
    const arrow::StructArray& variants, std::string_view shredding = "auto");

/// \brief The value at `path`, such as "$.a[0]", cast to a Spark SQL `type`, such as "bigint".
///
/// A missing path is NULL, and so is Variant null unless `type` is "variant". A value that does
/// not convert is INVALID_VARIANT_CAST. Only the path and the value at its end are validated.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::Array>> VariantGet(
    const arrow::Array& variants, std::string_view path, std::string_view type = "variant",
    const UnshredOptions& options = {});

/// \brief As VariantGet(), but a value that does not convert is NULL.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::Array>> TryVariantGet(
    const arrow::Array& variants, std::string_view path, std::string_view type = "variant",
    const UnshredOptions& options = {});

/// \brief Parse one JSON document a row, from strings or bytes in any Arrow form.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::StructArray>> ParseJson(
    const arrow::Array& json, const ParseJsonOptions& options = {});

/// \brief Each value as JSON text, as Spark's to_json writes it.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::StringArray>> ToJson(
    const arrow::Array& variants, const UnshredOptions& options = {});

/// \brief Each value's type as Spark's schema_of_variant spells it: "OBJECT<a: BIGINT>".
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::StringArray>> SchemaOfVariant(
    const arrow::Array& variants, const UnshredOptions& options = {});

/// \brief Whether each value is Variant null. As in Spark, SQL NULL gives false, not NULL.
VARLAKE_EXPORT arrow::Result<std::shared_ptr<arrow::BooleanArray>> IsVariantNull(
    const arrow::Array& variants, const UnshredOptions& options = {});

}  // namespace varlake
