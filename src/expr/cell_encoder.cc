#include "varlake/expr/cell_encoder.h"

#include "varlake/expr/json_rows.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/json_number.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

/// Writes a date or time in the unit of `type`, rounding toward the past.
template <typename T>
Status EncodeTemporal(ByteBuffer& out, VariantType type, int64_t unit, const Cells& cells,
                      int64_t row) {
  Int128 count = cells.Integer(row);
  if (cells.unit() != unit) {
    const Int128 nanos = count * cells.unit();
    count = nanos / unit - (nanos % unit < 0 ? 1 : 0);
  }
  if (count != static_cast<T>(count)) return Status::Invalid("a date or time is out of range");
  WriteFixed(out, type, static_cast<T>(count));
  return Status::OK();
}

Status EncodeTimestamp(ByteBuffer& out, const Cells& cells, int64_t row) {
  const bool zoned = cells.type() == CellType::kTimestamp;
  if (cells.unit() == 1) {
    const auto type = zoned ? VariantType::kTimestampNanos : VariantType::kTimestampNtzNanos;
    return EncodeTemporal<int64_t>(out, type, 1, cells, row);
  }
  const auto type = zoned ? VariantType::kTimestamp : VariantType::kTimestampNtz;
  return EncodeTemporal<int64_t>(out, type, kNanosPerMicro, cells, row);
}

Status EncodeNumber(ByteBuffer& out, const Cells& cells, int64_t row) {
  const Int128 value = cells.Integer(row);
  if (cells.type() == CellType::kInteger && value == static_cast<int64_t>(value)) {
    WriteInteger(out, static_cast<int64_t>(value));
  } else if (FitsDigits(value, kMaxDecimalDigits)) {
    WriteDecimal(out, {value, cells.scale()});
  } else {
    return Status::Invalid("a decimal has more digits than its type allows");
  }
  return Status::OK();
}

Status EncodeMap(VariantBuilder& builder, const Cells& map, int64_t row, int depth) {
  const auto object = builder.BeginContainer();
  const auto [begin, end] = map.Entries(row);
  ByteBuffer key;
  for (int64_t entry = begin; entry < end; ++entry) {
    key.Clear();
    ARROW_RETURN_NOT_OK(WriteCellText(key, map.children()[0], entry));
    builder.AddField(object, key.view());
    ARROW_RETURN_NOT_OK(EncodeCell(builder, map.children()[1], entry, depth + 1));
  }
  return builder.EndObject(object, DuplicateKeys::kLastWins);
}

}  // namespace

Status EncodeScalar(ByteBuffer& out, const Cells& cells, int64_t row) {
  switch (cells.type()) {
    case CellType::kBoolean:
      WriteBoolean(out, cells.Boolean(row));
      break;
    case CellType::kInteger:
    case CellType::kDecimal:
      return EncodeNumber(out, cells, row);
    case CellType::kWideDecimal: {
      ByteBuffer text;
      cells.WriteDecimalText(text, row);
      WriteJsonNumber(out, text.view());
      break;
    }
    case CellType::kFloat:
      WriteFixed(out, VariantType::kFloat, static_cast<float>(cells.Real(row)));
      break;
    case CellType::kDouble:
      WriteFixed(out, VariantType::kDouble, cells.Real(row));
      break;
    case CellType::kText:
      WriteString(out, cells.Bytes(row));
      break;
    case CellType::kBinary:
      WriteBinary(out, cells.Bytes(row));
      break;
    case CellType::kUuid:
      WriteUuid(out, cells.Bytes(row));
      break;
    case CellType::kDate:
      return EncodeTemporal<int32_t>(out, VariantType::kDate, kNanosPerDay, cells, row);
    case CellType::kTime:
      return EncodeTemporal<int64_t>(out, VariantType::kTime, kNanosPerMicro, cells, row);
    case CellType::kTimestamp:
    case CellType::kTimestampNtz:
      return EncodeTimestamp(out, cells, row);
    default:
      return Status::TypeError(*cells.array()->type(), " is not a scalar type");
  }
  return Status::OK();
}

Status EncodeCell(VariantBuilder& builder, const Cells& cells, int64_t row, int depth) {
  if (cells.IsNull(row)) {
    WriteNull(builder.out());
    return Status::OK();
  }
  switch (cells.type()) {
    case CellType::kVariant: {
      ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
      return builder.AppendCopy(variant.metadata, variant.value, depth);
    }
    case CellType::kStruct: {
      const auto object = builder.BeginContainer();
      for (const Cells& member : cells.children()) {
        builder.AddField(object, member.name());
        ARROW_RETURN_NOT_OK(EncodeCell(builder, member, row, depth + 1));
      }
      return builder.EndObject(object);
    }
    case CellType::kList: {
      const auto array = builder.BeginContainer();
      const auto [begin, end] = cells.Entries(row);
      for (int64_t element = begin; element < end; ++element) {
        builder.AddElement(array);
        ARROW_RETURN_NOT_OK(EncodeCell(builder, cells.children()[0], element, depth + 1));
      }
      builder.EndArray(array);
      return Status::OK();
    }
    case CellType::kMap:
      return EncodeMap(builder, cells, row, depth);
    default:
      return EncodeScalar(builder.out(), cells, row);
  }
}

}  // namespace varlake
