#include "varlake/expr/cells.h"

#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <fmt/format.h>

#include <array>

#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using arrow::Type;

bool IsExtension(const arrow::DataType& type, std::string_view name) {
  return type.id() == Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == name;
}

CellType DecimalCellType(const arrow::DecimalType& type) {
  const bool fits = type.precision() <= kMaxDecimalDigits && type.scale() >= 0 &&
                    type.scale() <= kMaxDecimalDigits;
  return fits ? CellType::kDecimal : CellType::kWideDecimal;
}

int64_t NanosPerUnit(const arrow::DataType& type) {
  const auto of = [](arrow::TimeUnit::type unit) {
    return std::array<int64_t, 4>{kNanosPerSecond, 1'000'000, 1'000, 1}[unit];
  };
  switch (type.id()) {
    case Type::DATE32:
      return kNanosPerDay;
    case Type::DATE64:
      return of(arrow::TimeUnit::MILLI);
    case Type::TIME32:
    case Type::TIME64:
      return of(static_cast<const arrow::TimeType&>(type).unit());
    case Type::TIMESTAMP:
      return of(static_cast<const arrow::TimestampType&>(type).unit());
    default:
      return 1;
  }
}

/// Drops extensions, and dictionaries other than of bytes, which BinaryColumn reads in place.
Result<std::shared_ptr<arrow::Array>> Unwrapped(std::shared_ptr<arrow::Array> array) {
  if (array->type_id() == Type::EXTENSION) {
    return Unwrapped(static_cast<const arrow::ExtensionArray&>(*array).storage());
  }
  if (array->type_id() != Type::DICTIONARY || BinaryColumn::Supports(*array->type())) return array;
  const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
  ARROW_ASSIGN_OR_RAISE(auto decoded,
                        arrow::compute::Take(*encoded.dictionary(), *encoded.indices()));
  return Unwrapped(std::move(decoded));
}

/// `digits` is the unscaled number, with its sign.
void WriteScaled(ByteBuffer& out, std::string_view digits, int scale) {
  if (digits.starts_with('-')) {
    out.AppendByte('-');
    digits.remove_prefix(1);
  }
  const auto write_zeros = [&](int64_t count) {
    for (; count > 0; --count) out.AppendByte('0');
  };
  if (scale <= 0) {
    out.Append(digits);
    if (digits != "0") write_zeros(-int64_t{scale});
    return;
  }
  const int64_t whole = std::ssize(digits) - scale;
  out.Append(whole > 0 ? digits.substr(0, whole) : "0");
  out.AppendByte('.');
  write_zeros(-whole);
  out.Append(digits.substr(std::max<int64_t>(whole, 0)));
}

template <typename ListArray>
Cells::Range RangeIn(const arrow::Array& array, int64_t row) {
  const auto& list = static_cast<const ListArray&>(array);
  const int64_t begin = list.value_offset(row);
  return {begin, begin + list.value_length(row)};
}

}  // namespace

std::shared_ptr<arrow::DataType> ValueTypeOf(const std::shared_ptr<arrow::DataType>& type) {
  if (type->id() == Type::EXTENSION) {
    return ValueTypeOf(static_cast<const arrow::ExtensionType&>(*type).storage_type());
  }
  if (type->id() == Type::DICTIONARY) {
    return ValueTypeOf(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  return type;
}

CellType CellTypeOf(const arrow::Field& field) {
  if (IsVariant(field) || IsExtension(*field.type(), "arrow.parquet.variant")) {
    return CellType::kVariant;
  }
  if (IsExtension(*field.type(), "arrow.uuid")) return CellType::kUuid;
  const arrow::DataType& type = *ValueTypeOf(field.type());
  if (arrow::is_integer(type.id()) || type.id() == Type::DURATION) return CellType::kInteger;
  if (arrow::is_decimal(type.id())) {
    return DecimalCellType(static_cast<const arrow::DecimalType&>(type));
  }
  switch (type.id()) {
    case Type::NA:
      return CellType::kNull;
    case Type::BOOL:
      return CellType::kBoolean;
    case Type::HALF_FLOAT:
    case Type::FLOAT:
      return CellType::kFloat;
    case Type::DOUBLE:
      return CellType::kDouble;
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return CellType::kText;
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return CellType::kBinary;
    case Type::DATE32:
    case Type::DATE64:
      return CellType::kDate;
    case Type::TIME32:
    case Type::TIME64:
      return CellType::kTime;
    case Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty()
                 ? CellType::kTimestampNtz
                 : CellType::kTimestamp;
    case Type::STRUCT:
      return CellType::kStruct;
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
      return CellType::kList;
    case Type::MAP:
      return CellType::kMap;
    default:
      return CellType::kUnsupported;
  }
}

Result<Cells> Cells::Make(const arrow::Field& field, std::shared_ptr<arrow::Array> array) {
  Cells cells;
  cells.name_ = field.name();
  cells.type_ = CellTypeOf(*field.WithType(array->type()));
  if (cells.type_ == CellType::kUnsupported) {
    return Status::NotImplemented("column ", Quoted(field.name()), " has the type ", *array->type(),
                                  ", which is not supported");
  }
  ARROW_ASSIGN_OR_RAISE(cells.array_, Unwrapped(std::move(array)));
  cells.offset_ = cells.array_->offset();
  if (cells.array_->null_count() != 0) cells.validity_ = cells.array_->null_bitmap_data();

  if (cells.type_ >= CellType::kVariant) {
    ARROW_RETURN_NOT_OK(cells.OpenChildren());
  } else if (BinaryColumn::Supports(*cells.array_->type())) {
    ARROW_ASSIGN_OR_RAISE(cells.bytes_, BinaryColumn::Make(cells.array_));
    cells.check_bytes_ = cells.array_->type_id() == Type::DICTIONARY;
  } else if (cells.type_ != CellType::kNull) {
    cells.OpenFixedWidth();
  }
  return cells;
}

void Cells::OpenFixedWidth() {
  const arrow::DataType& type = *array_->type();
  values_ = array_->data()->GetValues<uint8_t>(1, 0);
  width_ = type.byte_width();
  is_unsigned_ = arrow::is_unsigned_integer(type.id());
  unit_ = NanosPerUnit(type);
  if (arrow::is_decimal(type.id())) scale_ = static_cast<const arrow::DecimalType&>(type).scale();
}

Status Cells::AddChild(const arrow::Field& field, std::shared_ptr<arrow::Array> array) {
  ARROW_ASSIGN_OR_RAISE(children_.emplace_back(), Make(field, std::move(array)));
  return Status::OK();
}

Status Cells::OpenChildren() {
  const arrow::DataType& type = *array_->type();
  if (type_ == CellType::kList) {
    return AddChild(*type.field(0), arrow::MakeArray(array_->data()->child_data[0]));
  }
  if (type_ == CellType::kMap) {
    const auto& map = static_cast<const arrow::MapArray&>(*array_);
    const auto& entries = static_cast<const arrow::StructArray&>(*map.values());
    ARROW_RETURN_NOT_OK(AddChild(*map.map_type()->key_field(), entries.field(0)));
    return AddChild(*map.map_type()->item_field(), entries.field(1));
  }
  if (type.id() != Type::STRUCT) return Status::TypeError("a Variant cannot be stored as ", type);
  const auto& members = static_cast<const arrow::StructArray&>(*array_);
  if (type_ == CellType::kStruct) {
    for (int i = 0; i < type.num_fields(); ++i) {
      ARROW_RETURN_NOT_OK(AddChild(*type.field(i), members.field(i)));
    }
    return Status::OK();
  }
  for (const char* name : {"metadata", "value"}) {
    auto part = members.GetFieldByName(name);
    if (type.num_fields() != 2 || part == nullptr || !BinaryColumn::Supports(*part->type())) {
      return Status::TypeError("expected an unshredded Variant but found ", type);
    }
    ARROW_RETURN_NOT_OK(AddChild(arrow::Field(name, part->type()), part));
  }
  return Status::OK();
}

float Cells::HalfFloat(int64_t row) const {
  return arrow::util::Float16::FromBits(Fixed<uint16_t>(row)).ToFloat();
}

void Cells::WriteDecimalText(ByteBuffer& out, int64_t row) const {
  if (width_ == arrow::Decimal256Type::kByteWidth) {
    const arrow::Decimal256 value(values_ + (offset_ + row) * width_);
    WriteScaled(out, value.ToIntegerString(), scale_);
    return;
  }
  std::array<char, 48> digits;
  WriteScaled(out, {digits.data(), fmt::format_to(digits.data(), "{}", Integer(row))}, scale_);
}

Result<Variant> Cells::VariantAt(int64_t row) const {
  if (children_[0].IsNull(row)) return MalformedVariant("the metadata is NULL");
  return Variant::Make(children_[0].Bytes(row),
                       children_[1].IsNull(row) ? kNullValue : children_[1].Bytes(row));
}

Cells::Range Cells::Entries(int64_t row) const {
  switch (array_->type_id()) {
    case Type::LARGE_LIST:
      return RangeIn<arrow::LargeListArray>(*array_, row);
    case Type::FIXED_SIZE_LIST:
      return RangeIn<arrow::FixedSizeListArray>(*array_, row);
    case Type::LIST_VIEW:
      return RangeIn<arrow::ListViewArray>(*array_, row);
    case Type::LARGE_LIST_VIEW:
      return RangeIn<arrow::LargeListViewArray>(*array_, row);
    default:
      return RangeIn<arrow::ListArray>(*array_, row);
  }
}

}  // namespace varlake
