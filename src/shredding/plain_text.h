#pragma once

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/variant/value_writer.h"

namespace varlake {

/// Rebuilding reads dozens of columns side by side, more than the processor follows by itself.
inline void PrefetchAhead(const void* address, uintptr_t bytes) {
  __builtin_prefetch(std::bit_cast<const char*>(reinterpret_cast<uintptr_t>(address) + bytes));
}

/// Text with 32-bit offsets, or a dictionary of that with 32-bit indices: most of what a shredded
/// file holds, and so worth a short cut. The array must outlive this.
class PlainText {
 public:
  /// Nothing for another form.
  static std::optional<PlainText> Of(const arrow::ArrayData& array) {
    const arrow::ArrayData& values = array.dictionary != nullptr ? *array.dictionary : array;
    if (values.type->id() != arrow::Type::STRING || values.buffers[2] == nullptr) return {};
    PlainText text;
    text.offsets_ = values.GetValues<int32_t>(1);
    text.bytes_ = std::string_view(*values.buffers[2]);
    if (array.dictionary == nullptr) return text;
    const auto& type = static_cast<const arrow::DictionaryType&>(*array.type);
    if (type.index_type()->id() != arrow::Type::INT32) return {};
    text.codes_ = array.GetValues<int32_t>(1);
    return text;
  }

  /// Writes a row that is not NULL as a Variant string.
  [[gnu::always_inline]] void Write(ByteBuffer& out, int64_t row) const {
    PrefetchAhead((codes_ != nullptr ? codes_ : offsets_) + row, 256);
    if (codes_ != nullptr) row = codes_[row];
    const size_t start = offsets_[row];
    const size_t size = offsets_[row + 1] - start;
    const char* text = bytes_.begin() + start;
    PrefetchAhead(text, 512);
    PrefetchAhead(text, 576);
    if (size > kMaxShortString || start + kMaxShortString + 1 > bytes_.size()) {
      WriteString(out, {text, size});
      return;
    }
    out.Reserve(kMaxShortString + 2);
    char* header = out.Extend(1 + size);
    *header = static_cast<char>(size << 2 | static_cast<uint8_t>(BasicType::kShortString));
    std::memcpy(header + 1, text, kMaxShortString + 1);
  }

 private:
  const int32_t* codes_ = nullptr;
  const int32_t* offsets_ = nullptr;
  std::string_view bytes_;
};

}  // namespace varlake
