#include "arrays.h"

#include <arrow/json/from_string.h>

#include <array>

namespace varlake::test {

ArrayPtr Flat(const TypePtr& type, std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

LazyArrayPtr Lazy(const ArrayPtr& array) { return Unwrap(lazy::FromArrow(array)); }
LazyArrayPtr Lazy(const TypePtr& type, std::string_view json) { return Lazy(Flat(type, json)); }

lazy::ScalarPtr ScalarOf(const TypePtr& type, std::string_view json) {
  return Unwrap(Flat(type, "[" + std::string(json) + "]")->GetScalar(0));
}

ArrayPtr Integers(const TypePtr& type, const std::vector<int64_t>& numbers) {
  const int width = type->byte_width();
  const std::shared_ptr<arrow::Buffer> bytes =
      Unwrap(arrow::AllocateBuffer(std::ssize(numbers) * width));
  uint8_t* out = bytes->mutable_data();
  for (const int64_t& number : numbers) {
    std::memcpy(out, &number, width);
    out += width;
  }
  return arrow::MakeArray(arrow::ArrayData::Make(type, std::ssize(numbers), {nullptr, bytes}));
}

ArrayPtr Pick(const arrow::Array& values, const std::vector<int64_t>& rows) {
  if (values.type_id() == arrow::Type::EXTENSION) {
    const ArrayPtr& storage = static_cast<const arrow::ExtensionArray&>(values).storage();
    return arrow::ExtensionType::WrapArray(values.type(), Pick(*storage, rows));
  }
  const auto builder = Unwrap(arrow::MakeBuilder(values.type()));
  const arrow::ArraySpan source(*values.data());
  for (const int64_t row : rows) {
    const auto status = row < 0 ? builder->AppendNull() : builder->AppendArraySlice(source, row, 1);
    if (!status.ok()) throw std::runtime_error(status.ToString());
  }
  return Unwrap(builder->Finish());
}

std::string PackSlowly(const std::vector<int64_t>& values, int type_bits, int bit_width) {
  constexpr std::array<int, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
  const int lanes = 1024 / type_bits;
  const size_t blocks = (values.size() + 1023) / 1024;
  std::string packed(blocks * 128 * bit_width, '\0');
  for (size_t i = 0; i < blocks * 1024; ++i) {
    const size_t lane = i % lanes;
    const size_t field = i % 1024 / lanes;
    const size_t row = i / 1024 * 1024 + 16 * kOrder[field / 8] + 128 * (field % 8) + lane;
    const uint64_t value = row < values.size() ? values[row] : 0;
    auto* block = reinterpret_cast<uint8_t*>(packed.data()) + i / 1024 * 128 * bit_width;
    for (int bit = 0; bit < bit_width; ++bit) {
      const size_t in_lane = field * bit_width + bit;
      const size_t at = (in_lane / type_bits * lanes + lane) * type_bits + in_lane % type_bits;
      block[at / 8] |= (value >> bit & 1) << at % 8;
    }
  }
  return packed;
}

}  // namespace varlake::test
