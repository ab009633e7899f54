#include "varlake/encoding/flat.h"

#include <arrow/array/concatenate.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "varlake/encoding/simd.h"

namespace varlake::lazy {
namespace {

using arrow::bit_util::BytesForBits;

Result<BufferPtr> BitsFrom(const BufferPtr& bits, int64_t offset, int64_t length) {
  if (bits == nullptr || offset == 0) return bits;
  if (offset % 8 == 0) return arrow::SliceBuffer(bits, offset / 8, BytesForBits(length));
  return arrow::internal::CopyBitmap(arrow::default_memory_pool(), bits->data(), offset, length);
}

template <typename T>
void Extend(const uint8_t* values, int64_t count, int64_t* out) {
  Vectorized([=] {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers.
    for (int64_t i = 0; i < count; ++i) out[i] = Load<T>(values + i * sizeof(T));
  });
}

/// In one allocation with its count of owners, where one from Arrow's pool takes three, and updates
/// statistics that all threads share. Picking a few rows makes little else.
class SmallBuffer final : public arrow::MutableBuffer {
 public:
  static constexpr int64_t kLargest = 512;

  explicit SmallBuffer(int64_t size) : MutableBuffer(nullptr, size) { data_ = bytes_.data(); }

 private:
  alignas(16) std::array<uint8_t, kLargest + kSlack> bytes_;
};

/// Any other kind may share its bytes.
bool OwnsItsBytes(const arrow::Buffer* buffer) {
  return dynamic_cast<const SmallBuffer*>(buffer) != nullptr ||
         dynamic_cast<const arrow::ResizableBuffer*>(buffer) != nullptr;
}

}  // namespace

Result<BufferPtr> Allocate(int64_t size) {
  if (size >= 0 && size <= SmallBuffer::kLargest) return std::make_shared<SmallBuffer>(size);
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size + kSlack));
  ARROW_RETURN_NOT_OK(buffer->Resize(size, /*shrink_to_fit=*/false));
  return BufferPtr(std::move(buffer));
}

Result<BufferPtr> AllocateBits(int64_t count, bool value) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bits, Allocate(BytesForBits(count)));
  std::memset(bits->mutable_data(), value ? 0xFF : 0, bits->size());
  return bits;
}

int WidthOf(const arrow::DataType& type) {
  if (!arrow::is_fixed_width(type.id()) || type.id() == arrow::Type::DICTIONARY) return 0;
  const auto width = static_cast<unsigned>(type.byte_width());
  return width <= 32 && std::has_single_bit(width) ? static_cast<int>(width) : 0;
}

Result<BufferPtr> ValidityOf(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.null_bitmap() == nullptr) return AllocateBits(array.length(), false);
  return BitsFrom(array.null_bitmap(), array.offset(), array.length());
}

Result<BufferPtr> TrueBitsOf(const arrow::Array& booleans) {
  ARROW_ASSIGN_OR_RAISE(const BufferPtr validity, ValidityOf(booleans));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bits, BitsFrom(booleans.data()->buffers[1],
                                                       booleans.offset(), booleans.length()));
  return BothValid(validity, bits, booleans.length());
}

Result<BufferPtr> BothValid(const BufferPtr& left, const BufferPtr& right, int64_t length) {
  if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
  return arrow::internal::BitmapAnd(arrow::default_memory_pool(), left->data(), 0, right->data(), 0,
                                    length, 0);
}

ArrayPtr MakeFlat(const TypePtr& type, int64_t length, BufferPtr validity, BufferPtr values) {
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, length, {std::move(validity), std::move(values)}));
}

Result<DataPtr> WithoutOffset(const arrow::Array& array) {
  DataPtr data = array.data()->Copy();
  const int64_t offset = std::exchange(data->offset, 0);
  if (offset == 0) return data;
  const arrow::DataType* type = data->type.get();
  if (type->id() == arrow::Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  }
  const arrow::DataTypeLayout layout = type->layout();
  for (size_t i = 0; i < layout.buffers.size(); ++i) {
    BufferPtr& buffer = data->buffers[i];
    if (layout.buffers[i].kind == arrow::DataTypeLayout::BITMAP) {
      ARROW_ASSIGN_OR_RAISE(buffer, BitsFrom(buffer, offset, data->length));
    } else if (layout.buffers[i].kind == arrow::DataTypeLayout::FIXED_WIDTH && buffer != nullptr) {
      buffer = arrow::SliceBuffer(buffer, offset * layout.buffers[i].byte_width);
    }
  }
  if (type->id() == arrow::Type::STRUCT) {
    for (DataPtr& child : data->child_data) child = child->Slice(offset, data->length);
  } else if (type->id() == arrow::Type::FIXED_SIZE_LIST) {
    const int64_t size = static_cast<const arrow::FixedSizeListType*>(type)->list_size();
    data->child_data[0] = data->child_data[0]->Slice(offset * size, data->length * size);
  }
  return data;
}

Result<DataPtr> Writable(ArrayPtr array) {
  ARROW_ASSIGN_OR_RAISE(DataPtr data, WithoutOffset(*array));
  array.reset();
  BufferPtr& values = data->buffers[1];
  if (values.use_count() == 1 && OwnsItsBytes(values.get())) return data;
  ARROW_ASSIGN_OR_RAISE(BufferPtr copy,
                        Allocate(BytesForBits(data->length * data->type->bit_width())));
  if (copy->size() != 0) std::memcpy(copy->mutable_data(), values->data(), copy->size());
  values = std::move(copy);
  return data;
}

Result<ArrayPtr> WithValidity(ArrayPtr array, const BufferPtr& validity) {
  if (validity == nullptr || array->type_id() == arrow::Type::NA) return array;
  ARROW_ASSIGN_OR_RAISE(const DataPtr data, WithoutOffset(*array));
  ARROW_ASSIGN_OR_RAISE(data->buffers[0], BothValid(data->buffers[0], validity, data->length));
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

Result<Integers> Integers::Of(const arrow::Array& array) {
  const int width = array.type()->byte_width();
  const uint8_t* values = ValuesOf(array, width);
  const auto count = static_cast<size_t>(array.length());
  if (width == 8 && reinterpret_cast<uintptr_t>(values) % 8 == 0) {
    return Integers{array.data()->buffers[1], {reinterpret_cast<const int64_t*>(values), count}};
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr wide, Allocate(array.length() * 8));
  auto* out = wide->mutable_data_as<int64_t>();
  VisitUnsigned(width, [&]<typename T>(T) {
    (arrow::is_unsigned_integer(array.type_id())
         ? Extend<T>
         : Extend<std::make_signed_t<T>>)(values, array.length(), out);
  });
  return Integers{std::move(wide), {out, count}};
}

Result<Integers> Integers::Of(const Result<ArrayPtr>& array, const char* what) {
  ARROW_RETURN_NOT_OK(array.status());
  if ((*array)->null_count() != 0) return Status::Invalid("there is a NULL among the ", what);
  return Of(**array);
}

ArrayPtr AsArray(Rows rows) {
  return MakeFlat(arrow::int64(), std::ssize(rows), nullptr,
                  arrow::Buffer::Wrap(rows.data(), rows.size()));
}

Result<ArrayPtr> Join(const arrow::ArrayVector& pieces) {
  if (pieces.size() == 1) return pieces[0];
  return arrow::Concatenate(pieces);
}

}  // namespace varlake::lazy
