#include "varlake/variant/arrow_type.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

namespace varlake {
namespace {

constexpr const char* kExtensionNameKey = "ARROW:extension:name";
constexpr const char* kExtensionName = "arrow.parquet.variant";

}  // namespace

const std::shared_ptr<arrow::DataType>& UnshreddedType() {
  static const auto type = arrow::struct_({arrow::field("metadata", arrow::binary(), false),
                                           arrow::field("value", arrow::binary(), false)});
  return type;
}

std::shared_ptr<arrow::Field> VariantField(std::string name,
                                           std::shared_ptr<arrow::DataType> storage) {
  static const auto mark = arrow::key_value_metadata(
      {kExtensionNameKey, "ARROW:extension:metadata"}, {kExtensionName, ""});
  return arrow::field(std::move(name), std::move(storage), true, mark);
}

bool IsVariant(const arrow::Field& field) {
  const auto& metadata = field.metadata();
  if (metadata == nullptr) return false;
  const int index = metadata->FindKey(kExtensionNameKey);
  return index >= 0 && metadata->value(index) == kExtensionName;
}

bool ContainsVariant(const arrow::Field& field) {
  return IsVariant(field) || std::ranges::any_of(field.type()->fields(), [](const auto& child) {
           return ContainsVariant(*child);
         });
}

}  // namespace varlake
