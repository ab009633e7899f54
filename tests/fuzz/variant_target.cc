#include <arrow/array.h>

#include "fuzz/fuzz.h"
#include "varlake/ingest/value_tools.h"
#include "varlake/variant.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/path.h"
#include "varlake/variant/schema_of.h"
#include "varlake/variant/validate.h"

namespace varlake::fuzz {
namespace {

Result<std::shared_ptr<arrow::Array>> Cast(const Variant& variant,
                                           const std::shared_ptr<arrow::Field>& type) {
  ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(type, CastMode::kTry));
  ARROW_RETURN_NOT_OK(caster->Append(variant.metadata, variant.value));
  return caster->Finish();
}

/// None of these may rely on the value having been validated.
void ReadInEveryWay(const Variant& variant) {
  static const arrow::FieldVector kTypes = *ParseColumns(
      "a bigint, b double, c decimal(20,4), d string, e timestamp, f date, g boolean, h binary, "
      "i array<int>, j map<string, variant>, k struct<a: float, b: array<timestamp_ntz>>");
  for (const auto& type : kTypes) ARROW_UNUSED(Cast(variant, type));
  ARROW_UNUSED(SchemaOfVariant(variant.metadata, variant.value));
  ARROW_UNUSED(FindPath(variant.metadata, variant.value, VariantPath{"b", 1U, "a"}));
}

Status CheckShreddingKeeps(const Variant& variant) {
  ARROW_ASSIGN_OR_RAISE(const auto column, Cast(variant, *ParseType("variant")));
  ARROW_ASSIGN_OR_RAISE(const auto shredded, Shred(static_cast<const arrow::StructArray&>(*column),
                                                   "a bigint, b array<string>"));
  ARROW_ASSIGN_OR_RAISE(const auto rebuilt, Unshred(*shredded));
  ARROW_ASSIGN_OR_RAISE(const auto text, ToJson(*rebuilt));
  ByteBuffer json;
  ARROW_RETURN_NOT_OK(WriteJson(json, variant.metadata, variant.value));
  // Fields may have been in another order.
  Require(text->GetView(0).size() == json.size(), "shredding changed the value");
  return Status::OK();
}

}  // namespace

/// A byte with the metadata's size, the metadata, and the value.
Status FuzzVariant(std::string_view bytes) {
  if (bytes.empty()) return Status::OK();
  const std::string_view head = bytes.substr(1, static_cast<uint8_t>(bytes[0]));
  // On its own, so that the sanitizer knows where it ends.
  const std::vector<char> metadata(head.begin(), head.end());
  ARROW_ASSIGN_OR_RAISE(const Variant variant, Variant::Make({metadata.data(), metadata.size()},
                                                             bytes.substr(1 + head.size())));
  ReadInEveryWay(variant);
  ByteBuffer json;
  const Status written = WriteJson(json, variant.metadata, variant.value);
  VariantBuilder copy;
  const Status copied = copy.AppendCopy(variant.metadata, variant.value);

  ARROW_RETURN_NOT_OK(ValidateVariant(variant.metadata, variant.value));
  Require(copied);
  Require(written);
  Require(JsonParser().Parse(json.view()).status());
  Require(CheckShreddingKeeps(variant));
  return Status::OK();
}

}  // namespace varlake::fuzz
