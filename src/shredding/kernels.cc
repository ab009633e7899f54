#include <arrow/array.h>
#include <arrow/builder.h>

#include "varlake/shredding/stored_column.h"
#include "varlake/shredding/unshred.h"
#include "varlake/shredding/unshredded_builder.h"
#include "varlake/variant.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/schema_of.h"

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

RowSelection AllOf(const arrow::Array& array) { return RowSelection::All(array.length()); }

Result<ArrayPtr> Get(const arrow::Array& variants, std::string_view path, std::string_view type,
                     CastMode mode, const UnshredOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const VariantPath steps, ParseJsonPath(path));
  ARROW_ASSIGN_OR_RAISE(const auto target, ParseType(type));
  return ExtractPath(arrow::MakeArray(variants.data()), steps, target, mode, AllOf(variants),
                     options);
}

/// A string for each row that is not NULL, as `write(out, variant)` appends it.
template <typename Write>
Result<std::shared_ptr<arrow::StringArray>> ToText(const arrow::Array& variants,
                                                   const UnshredOptions& options, Write write) {
  ARROW_ASSIGN_OR_RAISE(const auto unshredded, Unshred(variants, options));
  const auto& metadata = static_cast<const arrow::BinaryArray&>(*unshredded->field(0));
  const auto& values = static_cast<const arrow::BinaryArray&>(*unshredded->field(1));
  BinaryColumnBuilder text;
  for (int64_t row = 0; row < unshredded->length(); ++row) {
    if (unshredded->IsValid(row)) {
      const Result<Variant> variant = Variant::Make(metadata.GetView(row), values.GetView(row));
      const Status status = variant.ok() ? write(text.bytes(), *variant) : variant.status();
      ARROW_RETURN_NOT_OK(WithContext(status, "row ", row));
    }
    text.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(*unshredded, AllOf(*unshredded)));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr result, text.Finish(arrow::utf8(), std::move(validity)));
  return std::static_pointer_cast<arrow::StringArray>(result);
}

}  // namespace

Result<std::shared_ptr<arrow::StructArray>> Unshred(const arrow::Array& variants,
                                                    const UnshredOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr result,
                        UnshredRows(arrow::MakeArray(variants.data()), AllOf(variants), options));
  return std::static_pointer_cast<arrow::StructArray>(result);
}

Result<ArrayPtr> VariantGet(const arrow::Array& variants, std::string_view path,
                            std::string_view type, const UnshredOptions& options) {
  return Get(variants, path, type, CastMode::kStrict, options);
}

Result<ArrayPtr> TryVariantGet(const arrow::Array& variants, std::string_view path,
                               std::string_view type, const UnshredOptions& options) {
  return Get(variants, path, type, CastMode::kTry, options);
}

Result<std::shared_ptr<arrow::StructArray>> ParseJson(const arrow::Array& json,
                                                      const ParseJsonOptions& options) {
  const ArrayPtr storage = StorageOf(arrow::MakeArray(json.data()));
  ARROW_ASSIGN_OR_RAISE(const BinaryColumn texts, BinaryColumn::Make(storage));
  JsonParser parser(options);
  UnshreddedBuilder builder(json.length());
  for (int64_t row = 0; row < json.length(); ++row) {
    if (texts.IsNull(row)) {
      builder.Append({}, {});
      continue;
    }
    const Result<Variant> variant = parser.Parse(texts[row]);
    if (!variant.ok()) return WithContext(AsParseJsonError(variant.status()), "row ", row);
    builder.Append(variant->metadata.bytes(), variant->value.bytes());
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(*storage, AllOf(json)));
  return builder.Finish(std::move(validity));
}

Result<std::shared_ptr<arrow::StringArray>> ToJson(const arrow::Array& variants,
                                                   const UnshredOptions& options) {
  return ToText(variants, options, [](ByteBuffer& out, const Variant& variant) {
    return WriteJson(out, variant.metadata, variant.value);
  });
}

Result<std::shared_ptr<arrow::StringArray>> SchemaOfVariant(const arrow::Array& variants,
                                                            const UnshredOptions& options) {
  return ToText(variants, options, [](ByteBuffer& out, const Variant& variant) -> Status {
    ARROW_ASSIGN_OR_RAISE(const std::string schema,
                          SchemaOfVariant(variant.metadata, variant.value));
    out.Append(schema);
    return Status::OK();
  });
}

Result<std::shared_ptr<arrow::BooleanArray>> IsVariantNull(const arrow::Array& variants,
                                                           const UnshredOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto unshredded, Unshred(variants, options));
  const auto& values = static_cast<const arrow::BinaryArray&>(*unshredded->field(1));
  arrow::BooleanBuilder builder;
  ARROW_RETURN_NOT_OK(builder.Reserve(values.length()));
  for (int64_t row = 0; row < values.length(); ++row) {
    const bool is_valid = unshredded->IsValid(row);
    if (is_valid && values.value_length(row) == 0) {
      return WithContext(VariantValue::WhyMalformed({}), "row ", row);
    }
    builder.UnsafeAppend(is_valid && values.GetView(row).starts_with(kNullValue));
  }
  std::shared_ptr<arrow::BooleanArray> result;
  ARROW_RETURN_NOT_OK(builder.Finish(&result));
  return result;
}

}  // namespace varlake
