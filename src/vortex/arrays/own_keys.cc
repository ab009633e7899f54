#include "varlake/vortex/arrays/own_keys.h"

#include <arrow/array.h>

#include <algorithm>

#include "varlake/encoding/gather.h"
#include "varlake/encoding/text.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/builder.h"

namespace varlake::vortex {
namespace {

using lazy::ArrayPtr;
using lazy::DataPtr;

/// The index of a member that holds bytes, or -1. A shredded field of the same name is a struct.
int BytesMember(const arrow::DataType& type, const std::string& name) {
  if (type.id() != arrow::Type::STRUCT) return -1;
  const int index = static_cast<const arrow::StructType&>(type).GetFieldIndex(name);
  return index >= 0 && lazy::IsTextOrBytes(*type.field(index)->type()) ? index : -1;
}

bool HasOwnKeys(const arrow::DataType& type) {
  return BytesMember(type, "metadata") >= 0 ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return HasOwnKeys(*field->type()); });
}

/// The same values, with the field ids that `keys` gives their keys.
Result<DataPtr> Renumbered(const DataPtr& metadata, const DataPtr& values, VariantBuilder& keys) {
  ARROW_ASSIGN_OR_RAISE(const auto own, BinaryColumn::Make(arrow::MakeArray(metadata)));
  const ArrayPtr array = arrow::MakeArray(values);
  ARROW_ASSIGN_OR_RAISE(const auto stored, BinaryColumn::Make(array));
  BinaryColumnBuilder renumbered;
  for (int64_t row = 0; row < values->length; ++row) {
    keys.out().Clear();
    if (!stored.IsNull(row)) {
      ARROW_ASSIGN_OR_RAISE(const Variant variant, Variant::Make(own[row], stored[row]));
      ARROW_RETURN_NOT_OK(keys.AppendCopy(variant.metadata, variant.value));
    }
    renumbered.Append(keys.value());
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, lazy::ValidityOf(*array));
  ARROW_ASSIGN_OR_RAISE(const auto result, renumbered.Finish(arrow::binary(), std::move(validity)));
  return result->data();
}

/// Of `data` itself, the `metadata` stays if it `is_root`.
Result<DataPtr> WithoutOwnKeys(const DataPtr& data, bool is_root, VariantBuilder& keys) {
  if (!HasOwnKeys(*data->type)) return data;
  DataPtr result = data->Copy();
  arrow::ArrayDataVector& parts = result->child_data;
  arrow::FieldVector fields = data->type->fields();
  const int metadata = is_root ? -1 : BytesMember(*data->type, "metadata");
  const int value = metadata >= 0 ? BytesMember(*data->type, "value") : -1;
  for (int i = 0; i < std::ssize(parts); ++i) {
    ARROW_ASSIGN_OR_RAISE(parts[i], i == value ? Renumbered(parts[metadata], parts[i], keys)
                                               : WithoutOwnKeys(parts[i], false, keys));
    fields[i] = fields[i]->WithType(parts[i]->type);
  }
  if (metadata >= 0) {
    parts.erase(parts.begin() + metadata);
    fields.erase(fields.begin() + metadata);
  }
  const bool is_list = data->type->id() == arrow::Type::LIST;
  result->type = is_list ? arrow::list(fields[0]) : arrow::struct_(fields);
  return result;
}

/// For one row. Its keys keep their ids, which its other residuals use.
Result<ArrayPtr> WithMoreKeys(const arrow::StructArray& row, VariantBuilder& keys) {
  const int index = BytesMember(*row.type(), "metadata");
  keys.Reset();
  ARROW_ASSIGN_OR_RAISE(const auto stored, BinaryColumn::Make(row.field(index)));
  if (row.IsValid(0)) {
    ARROW_ASSIGN_OR_RAISE(const auto metadata, VariantMetadata::Make(stored[0]));
    const auto object = keys.BeginContainer();
    for (uint32_t id = 0; id < metadata.size(); ++id) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(id));
      keys.AddField(object, key);
    }
    if (VariantMetadata::Make(keys.metadata())->size() != metadata.size()) {
      return Status::NotImplemented("a Variant with a constant object in it repeats a key");
    }
  }
  ARROW_ASSIGN_OR_RAISE(const DataPtr data, WithoutOwnKeys(row.data(), true, keys));
  const lazy::Bytes bytes = keys.metadata();
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr metadata,
                        lazy::CopyText(row.field(index)->type(), {&bytes, 1}, false));
  data->child_data[index] = metadata->data();
  return arrow::MakeArray(data);
}

}  // namespace

Result<ArrayPtr> AdoptOwnKeys(const ArrayPtr& variants) {
  const auto& type = static_cast<const arrow::StructType&>(*variants->type());
  if (!HasOwnKeys(*type.GetFieldByName("typed_value")->type())) return variants;
  VariantBuilder keys;
  ARROW_ASSIGN_OR_RAISE(const DataPtr all, WithoutOwnKeys(variants->data(), true, keys));
  if (VariantMetadata::Make(keys.metadata())->size() == 0) return arrow::MakeArray(all);

  // Only objects have keys. They are rare enough here to be taken a row at a time.
  arrow::ArrayVector rows;
  for (int64_t row = 0; row < variants->length(); ++row) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr one, lazy::Gather(*variants, *lazy::AsArray({&row, 1})));
    ARROW_ASSIGN_OR_RAISE(rows.emplace_back(),
                          WithMoreKeys(static_cast<const arrow::StructArray&>(*one), keys));
  }
  return lazy::Join(rows);
}

}  // namespace varlake::vortex
