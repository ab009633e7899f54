#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::hudi {

/// A tree of JSON or Avro values, for metadata and never for rows. Records, maps and objects are
/// all Members, so one reader serves the JSON and the Avro form of a timeline record.
///
/// As most fields of those records are optional, asking for what is not there gives null, zero or
/// nothing.
class Datum {
 public:
  using Items = std::vector<Datum>;
  using Members = std::vector<std::pair<std::string, Datum>>;

  Datum() = default;
  template <typename T>
    requires(!std::is_same_v<T, Datum>)
  Datum(T value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)

  /// T is bool, int64_t, double, std::string, Items or Members.
  template <typename T>
  bool Is() const {
    return std::holds_alternative<T>(value_);
  }
  bool is_null() const { return Is<std::monostate>(); }

  bool boolean() const { return Get<bool>(); }
  int64_t integer() const { return Get<int64_t>(); }
  double real() const { return Get<double>(); }
  const std::string& text() const { return Get<std::string>(); }
  const Items& items() const { return Get<Items>(); }
  const Members& members() const { return Get<Members>(); }

  const Datum& operator[](std::string_view name) const;

 private:
  template <typename T>
  const T& Get() const {
    static const T kAbsent{};
    const T* value = std::get_if<T>(&value_);
    return value != nullptr ? *value : kAbsent;
  }

  std::variant<std::monostate, bool, int64_t, double, std::string, Items, Members> value_;
};

Result<Datum> ParseJson(std::string_view text);

}  // namespace varlake::hudi
