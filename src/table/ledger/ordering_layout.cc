#include "varlake/table/ledger/ordering_layout.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "varlake/hudi/text.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

constexpr uint64_t kSign = uint64_t{1} << 63;

/// Up to 8 big-endian bytes, as the high end of a word.
uint64_t HighBits(std::string_view bytes) {
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
  return bits << (64 - 8 * bytes.size());
}

int64_t DecodeInteger(std::string_view bytes) {
  return static_cast<int64_t>(HighBits(bytes) ^ kSign) >> (64 - 8 * bytes.size());
}

float DecodeFloat(std::string_view bytes) {
  const uint64_t bits = HighBits(bytes);
  return std::bit_cast<float>(static_cast<uint32_t>((bits >= kSign ? bits ^ kSign : ~bits) >> 32));
}

void AppendBits(uint64_t bits, std::string& out) {
  out += '\1';
  for (int shift = 56; shift >= 0; shift -= 8) out += static_cast<char>(bits >> shift);
}

void AppendDouble(double value, std::string& out) {
  const auto bits = std::bit_cast<uint64_t>(value);
  AppendBits(bits >= kSign ? ~bits : bits ^ kSign, out);
}

/// So that every double that is below the integer stays below.
double RoundedUp(int64_t value) {
  const auto nearest = static_cast<double>(value);
  return static_cast<Int128>(nearest) >= value
             ? nearest
             : std::nextafter(nearest, std::numeric_limits<double>::infinity());
}

}  // namespace

OrderingLayout OrderingLayout::Of(const arrow::FieldVector& fields) {
  OrderingLayout layout;
  for (const auto& field : fields) {
    const arrow::Type::type id = field->type()->id();
    Column& column = layout.columns_.emplace_back(Column{.name = field->name()});
    if (id == arrow::Type::BOOL) {
      column.kind = 'b';
      column.width = 1;
    } else if (arrow::is_primitive(id) || arrow::is_decimal(id)) {
      column.kind = arrow::is_floating(id) ? 'f' : 'i';
      column.width = field->type()->byte_width();
    } else {
      column.kind = 's';
    }
  }
  return layout;
}

std::optional<OrderingLayout> OrderingLayout::Parse(std::string_view text) {
  constexpr size_t kWidest = 32;
  OrderingLayout layout;
  for (const std::string_view item : hudi::Split(text, ',')) {
    const std::vector<std::string_view> parts = hudi::Split(item, '=');
    if (parts.size() != 2 || parts[1].size() < 2) return std::nullopt;
    Column column{.name = std::string(parts[0]), .kind = parts[1][0]};
    const std::string_view width = parts[1].substr(1);
    if (std::from_chars(width.begin(), width.end(), column.width).ptr != width.end() ||
        column.width > kWidest || (column.width == 0) != (column.kind == 's')) {
      return std::nullopt;
    }
    layout.columns_.push_back(std::move(column));
  }
  return layout;
}

std::string OrderingLayout::ToString() const {
  std::string text;
  for (const Column& column : columns_) {
    text +=
        fmt::format("{}{}={}{}", text.empty() ? "" : ",", column.name, column.kind, column.width);
  }
  return text;
}

std::optional<std::string_view> OrderingLayout::Take(const Column& column,
                                                     std::string_view& ordering) {
  if (ordering.empty()) return std::nullopt;
  size_t size = ordering[0] == '\0' ? 1 : 1 + column.width;
  if (ordering[0] != '\0' && column.kind == 's') {
    const size_t end = ordering.find(std::string_view("\0\0", 2));
    if (end == std::string_view::npos) return std::nullopt;
    size = end + 2;
  }
  if (size > ordering.size()) return std::nullopt;
  return std::exchange(ordering, ordering.substr(size)).substr(0, size);
}

bool OrderingLayout::Widen(std::string_view value, const Column& from, const Column& to,
                           std::string& out) {
  const bool to_double = to.kind == 'f' && to.width == sizeof(double);
  if (from == to || value[0] == '\0') {
    out += value;
    return true;
  }
  if (from.kind == 'f' && from.width == sizeof(float) && to_double) {
    AppendDouble(DecodeFloat(value.substr(1)), out);
    return true;
  }
  if (from.kind != 'i' || from.width > sizeof(int64_t)) return false;
  const int64_t integer = DecodeInteger(value.substr(1));
  if (to_double) {
    AppendDouble(RoundedUp(integer), out);
  } else if (to.kind == 'i' && to.width == sizeof(int64_t)) {
    AppendBits(static_cast<uint64_t>(integer) ^ kSign, out);
  } else if (to.kind == 's') {
    // Only a part of the key may become text, and that is equal in all versions of a row.
    out += '\1' + std::to_string(integer) + '\0' + '\0';
  } else {
    return false;
  }
  return true;
}

std::optional<std::string> OrderingLayout::Convert(std::string_view ordering,
                                                   const OrderingLayout& wider) const {
  std::string converted;
  auto own = columns_.begin();
  for (const Column& column : wider.columns_) {
    if (own == columns_.end() || own->name != column.name) {
      // The only column that can join an ordering is a remainder, which was 0 before.
      if (column.kind != 'f') return std::nullopt;
      AppendDouble(0, converted);
      continue;
    }
    const std::optional<std::string_view> value = Take(*own, ordering);
    if (!value || !Widen(*value, *own++, column, converted)) return std::nullopt;
  }
  if (!ordering.empty()) return std::nullopt;
  return converted;
}

}  // namespace varlake
