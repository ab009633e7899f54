#include "varlake/variant/value_writer.h"

#include <algorithm>

namespace varlake {
namespace {

/// `id_width` is 0 for an array.
inline void FinishContainer(ByteBuffer& out, size_t start, std::span<const ContainerMember> members,
                            int id_width) {
  const size_t payload_size = out.size() - start;
  const bool is_large = members.size() > kMaxSmallContainer;
  const int size_width = is_large ? 4 : 1;
  const int offset_width = WidthFor(payload_size);
  const size_t header_size =
      1 + size_width + members.size() * (id_width + offset_width) + offset_width;

  out.Extend(header_size);
  char* header = out.data() + start;
  std::memmove(header + header_size, header, payload_size);

  int first_byte = (offset_width - 1) << 2;
  if (id_width != 0) {
    first_byte |= static_cast<int>(BasicType::kObject) | (id_width - 1) << 4 | int{is_large} << 6;
  } else {
    first_byte |= static_cast<int>(BasicType::kArray) | int{is_large} << 4;
  }
  header[0] = static_cast<char>(first_byte);
  char* ids = StoreUnsigned(header + 1, members.size(), size_width);
  char* offsets = ids + members.size() * id_width;
  if (id_width == 1 && offset_width <= 2) {
    // The usual object. A byte too many is overwritten by the next offset.
    for (const ContainerMember member : members) {
      *ids++ = static_cast<char>(member.field_id);
      Store(offsets, static_cast<uint16_t>(member.offset));
      offsets += offset_width;
    }
    StoreUnsigned(offsets, payload_size, offset_width);
    return;
  }
  for (const ContainerMember member : members) {
    if (id_width != 0) ids = StoreUnsigned(ids, member.field_id, id_width);
    offsets = StoreUnsigned(offsets, member.offset, offset_width);
  }
  StoreUnsigned(offsets, payload_size, offset_width);
}

}  // namespace

void WriteDecimal(ByteBuffer& out, VariantType type, Decimal value) {
  WriteFixed(out, type, static_cast<uint8_t>(value.scale));
  if (type == VariantType::kDecimal4) {
    out.AppendValue(static_cast<int32_t>(value.unscaled));
  } else if (type == VariantType::kDecimal8) {
    out.AppendValue(static_cast<int64_t>(value.unscaled));
  } else {
    out.AppendValue(value.unscaled);
  }
}

void WriteDecimal(ByteBuffer& out, Decimal value) {
  const auto fits = [&](int digits) {
    return value.scale <= digits && FitsDigits(value.unscaled, digits);
  };
  if (fits(9)) {
    WriteDecimal(out, VariantType::kDecimal4, value);
  } else {
    WriteDecimal(out, fits(18) ? VariantType::kDecimal8 : VariantType::kDecimal16, value);
  }
}

void FinishObject(ByteBuffer& out, size_t start, std::span<const ContainerMember> fields) {
  uint32_t largest_id = 0;
  for (const ContainerMember field : fields) largest_id = std::max(largest_id, field.field_id);
  FinishContainer(out, start, fields, WidthFor(largest_id));
}

void FinishArray(ByteBuffer& out, size_t start, std::span<const ContainerMember> elements) {
  FinishContainer(out, start, elements, 0);
}

}  // namespace varlake
