#include "varlake/shredding/stored_column.h"

#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "varlake/util/byte_buffer.h"

namespace varlake {
namespace {

template <typename IsSet>
std::shared_ptr<arrow::Buffer> MakeBitmap(int64_t length, IsSet is_set) {
  ByteBuffer bitmap;
  bitmap.AppendZeros(arrow::bit_util::BytesForBits(length));
  uint8_t* bits = bitmap.As<uint8_t>().data();
  for (int64_t i = 0; i < length; ++i) arrow::bit_util::SetBitTo(bits, i, is_set(i));
  return bitmap.Finish();
}

std::optional<VariantType> DecimalTypeFor(const arrow::DecimalType& type) {
  const int digits = std::max(type.precision(), type.scale());
  if (type.scale() < 0 || digits > kMaxDecimalDigits) return std::nullopt;
  if (digits <= 9) return VariantType::kDecimal4;
  return digits <= 18 ? VariantType::kDecimal8 : VariantType::kDecimal16;
}

std::optional<VariantType> TimestampTypeFor(const arrow::TimestampType& type) {
  const bool is_local = type.timezone().empty();
  if (type.unit() == arrow::TimeUnit::MICRO) {
    return is_local ? VariantType::kTimestampNtz : VariantType::kTimestamp;
  }
  if (type.unit() != arrow::TimeUnit::NANO) return std::nullopt;
  return is_local ? VariantType::kTimestampNtzNanos : VariantType::kTimestampNanos;
}

/// The specification's table of shredded types.
std::optional<VariantType> VariantTypeFor(const arrow::DataType& type) {
  using arrow::Type;
  switch (type.id()) {
    case Type::BOOL:
      return VariantType::kTrue;
    case Type::INT8:
      return VariantType::kInt8;
    case Type::INT16:
      return VariantType::kInt16;
    case Type::INT32:
      return VariantType::kInt32;
    case Type::INT64:
      return VariantType::kInt64;
    case Type::FLOAT:
      return VariantType::kFloat;
    case Type::DOUBLE:
      return VariantType::kDouble;
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128:
      return DecimalTypeFor(static_cast<const arrow::DecimalType&>(type));
    case Type::DATE32:
      return VariantType::kDate;
    case Type::TIME64:
      if (static_cast<const arrow::Time64Type&>(type).unit() != arrow::TimeUnit::MICRO) break;
      return VariantType::kTime;
    case Type::TIMESTAMP:
      return TimestampTypeFor(static_cast<const arrow::TimestampType&>(type));
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return VariantType::kBinary;
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return VariantType::kString;
    case Type::FIXED_SIZE_BINARY:
      if (type.byte_width() != 16) break;
      return VariantType::kUuid;
    case Type::EXTENSION:
      if (static_cast<const arrow::ExtensionType&>(type).extension_name() != "arrow.uuid") break;
      return VariantType::kUuid;
    case Type::STRUCT:
      return VariantType::kObject;
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
      return VariantType::kArray;
    case Type::DICTIONARY:
      return VariantTypeFor(*static_cast<const arrow::DictionaryType&>(type).value_type());
    default:
      break;
  }
  return std::nullopt;
}

/// Bytes and text are read through their dictionary. Other dictionaries are rare, and expanded.
Result<std::shared_ptr<arrow::Array>> Readable(std::shared_ptr<arrow::Array> array) {
  if (array->type_id() == arrow::Type::DICTIONARY && !BinaryColumn::Supports(*array->type())) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
    ARROW_ASSIGN_OR_RAISE(array, arrow::compute::Take(*encoded.dictionary(), *encoded.indices()));
  }
  return StorageOf(std::move(array));
}

Status CheckChildNames(const arrow::DataType& group) {
  for (const auto& child : group.fields()) {
    const std::string& name = child->name();
    if (name != "metadata" && name != "value" && name != "typed_value") {
      return InvalidSchema("a Variant group has the unknown child ", Quoted(name));
    }
    if (static_cast<const arrow::StructType&>(group).GetFieldIndex(name) < 0) {
      return InvalidSchema("a Variant group has the child ", Quoted(name), " twice");
    }
  }
  return Status::OK();
}

}  // namespace

Validity Validity::Of(const arrow::Array& array) {
  Validity validity;
  if (array.type_id() == arrow::Type::DICTIONARY) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(array);
    if (encoded.dictionary()->null_count() != 0) {
      validity.buffer_ = MakeBitmap(array.length(), [&](int64_t row) {
        return encoded.IsValid(row) && encoded.dictionary()->IsValid(encoded.GetValueIndex(row));
      });
    }
  }
  if (validity.buffer_ == nullptr && array.null_count() != 0) {
    validity.buffer_ = array.null_bitmap();
    validity.offset_ = array.offset();
  }
  if (validity.buffer_ != nullptr) validity.bits_ = validity.buffer_->data();
  return validity;
}

Result<std::shared_ptr<arrow::Buffer>> SelectedValidity(const arrow::Array& array,
                                                        const RowSelection& rows) {
  const Validity validity = Validity::Of(array);
  if (validity.bits() == nullptr) return nullptr;
  if (!rows.is_all()) return MakeBitmap(rows.size(), [&](int64_t i) { return validity[rows[i]]; });
  if (validity.offset() == 0) return validity.buffer();
  return arrow::internal::CopyBitmap(arrow::default_memory_pool(), validity.bits(),
                                     validity.offset(), array.length());
}

std::shared_ptr<arrow::Array> StorageOf(std::shared_ptr<arrow::Array> array) {
  if (array->type_id() != arrow::Type::EXTENSION) return array;
  return static_cast<const arrow::ExtensionArray&>(*array).storage();
}

bool ListColumn::Supports(const arrow::DataType& type) {
  return arrow::is_var_length_list_like(type.id());
}

ListColumn::ListColumn(const arrow::Array& lists)
    : is_large_(lists.type_id() == arrow::Type::LARGE_LIST ||
                lists.type_id() == arrow::Type::LARGE_LIST_VIEW),
      elements_(arrow::MakeArray(lists.data()->child_data[0])) {
  const auto numbers = [&](int buffer) -> const void* {
    if (is_large_) return lists.data()->GetValues<int64_t>(buffer);
    return lists.data()->GetValues<int32_t>(buffer);
  };
  offsets_ = numbers(1);
  if (arrow::is_list_view(lists.type_id())) sizes_ = numbers(2);
}

Result<OptionalBytes> OptionalBytes::Find(const arrow::StructArray& group, const char* name) {
  OptionalBytes column;
  column.array_ = group.GetFieldByName(name);
  if (column.array_ == nullptr || column.array_->type_id() == arrow::Type::NA) return column;
  if (!BinaryColumn::Supports(*column.array_->type())) {
    return InvalidSchema(name, " must be binary but is ", *column.array_->type());
  }
  if (column.array_->null_count() == column.array_->length()) return column;
  ARROW_ASSIGN_OR_RAISE(column.bytes_, BinaryColumn::Make(column.array_));
  column.validity_ = Validity::Of(*column.array_);
  return column;
}

Result<StoredGroup> StoredGroup::Make(const std::shared_ptr<arrow::Array>& group) {
  ARROW_ASSIGN_OR_RAISE(const auto readable, Readable(group));
  if (readable->type_id() != arrow::Type::STRUCT) {
    return InvalidSchema("a Variant must be a struct of value and typed_value, not ",
                         *group->type());
  }
  ARROW_RETURN_NOT_OK(CheckChildNames(*readable->type()));
  const auto& children = static_cast<const arrow::StructArray&>(*readable);

  StoredGroup stored;
  stored.validity = Validity::Of(children);
  ARROW_ASSIGN_OR_RAISE(stored.residual, OptionalBytes::Find(children, "value"));
  const auto typed = children.GetFieldByName("typed_value");
  if (typed == nullptr || typed->type_id() == arrow::Type::NA) return stored;

  const std::optional<VariantType> type = VariantTypeFor(*typed->type());
  if (!type) return InvalidSchema("a typed_value cannot be of type ", *typed->type());
  stored.type = *type;
  ARROW_ASSIGN_OR_RAISE(stored.typed, Readable(typed));
  stored.any_typed = stored.typed->null_count() != stored.typed->length();
  stored.typed_validity = Validity::Of(*stored.typed);
  return stored;
}

Result<StoredColumn> StoredColumn::Make(const std::shared_ptr<arrow::Array>& stored) {
  StoredColumn column;
  ARROW_ASSIGN_OR_RAISE(column.array, Readable(stored));
  ARROW_ASSIGN_OR_RAISE(column.root, StoredGroup::Make(column.array));
  const auto& children = static_cast<const arrow::StructArray&>(*column.array);
  ARROW_ASSIGN_OR_RAISE(column.metadata, OptionalBytes::Find(children, "metadata"));
  return column;
}

}  // namespace varlake
