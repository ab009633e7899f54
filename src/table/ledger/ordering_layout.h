#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace varlake {

/// What it takes to read the result of EncodeOrdering(). A tombstone outlives the types of the
/// table's ordering columns, which can widen.
class OrderingLayout {
 public:
  static OrderingLayout Of(const arrow::FieldVector& fields);

  /// `ts=i8,name=s0`: signed integers and floats of so many bytes, strings and booleans.
  static std::optional<OrderingLayout> Parse(std::string_view text);
  std::string ToString() const;

  /// The same ordering value in a wider layout. Nothing if the bytes do not have this layout, or
  /// the other does not keep their order.
  std::optional<std::string> Convert(std::string_view ordering, const OrderingLayout& wider) const;

  bool operator==(const OrderingLayout&) const = default;

 private:
  struct Column {
    std::string name;
    char kind = 'i';
    size_t width = 0;

    bool operator==(const Column&) const = default;
  };

  /// Takes one value, with the byte that says whether it is NULL.
  static std::optional<std::string_view> Take(const Column& column, std::string_view& ordering);
  static bool Widen(std::string_view value, const Column& from, const Column& to, std::string& out);

  std::vector<Column> columns_;
};

}  // namespace varlake
