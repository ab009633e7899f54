#include "varlake/shredding/split_numbers.h"

#include <arrow/type.h>

#include <optional>
#include <utility>

namespace varlake {
namespace {

struct NumberSplitter {
  std::span<const ShredItem> items;
  SplitGroup& group;

  /// `fit(value)` gives an optional number.
  template <typename Fit>
  Status Split(Fit fit) const {
    for (const ShredItem& item : items) {
      if (const auto number = fit(item.value)) {
        group.typed_slots.push_back(item.slot);
        group.numbers.AppendValue(*number);
      } else {
        item.AddAsResidual(group);
      }
    }
    return Status::OK();
  }

  /// For a type whose payload is what the column stores.
  template <typename T>
  Status Payloads(VariantType wanted) const {
    return Split([wanted](VariantValue value) {
      return value.type() == wanted ? std::optional(Load<T>(&value.bytes()[1])) : std::nullopt;
    });
  }

  template <typename T>
  Status Integers() const {
    return Split([](VariantValue value) -> std::optional<T> {
      if (!IsInteger(value.type()) || !std::in_range<T>(value.AsInt())) return std::nullopt;
      return static_cast<T>(value.AsInt());
    });
  }

  Status Decimals(int precision, int scale) const {
    return Split([=](VariantValue value) -> std::optional<Int128> {
      if (!IsDecimal(value.type())) return std::nullopt;
      const Decimal decimal = value.AsDecimal();
      const int added = scale - decimal.scale;
      if (added >= 0) {
        if (!FitsDigits(decimal.unscaled, precision - added)) return std::nullopt;
        return decimal.unscaled * kPowersOfTen[added];
      }
      const Int128 shortened = decimal.unscaled / kPowersOfTen[-added];
      const bool exact = shortened * kPowersOfTen[-added] == decimal.unscaled;
      return exact && FitsDigits(shortened, precision) ? std::optional(shortened) : std::nullopt;
    });
  }

  Status Booleans() const {
    return Split([](VariantValue value) -> std::optional<uint8_t> {
      if (!IsBoolean(value.type())) return std::nullopt;
      return value.type() == VariantType::kTrue ? 1 : 0;
    });
  }
};

}  // namespace

Status SplitNumbers(std::span<const ShredItem> items, SplitGroup& group) {
  const NumberSplitter splitter{.items = items, .group = group};
  const arrow::DataType& type = *group.typed_type;
  switch (type.id()) {
    case arrow::Type::BOOL:
      return splitter.Booleans();
    case arrow::Type::INT8:
      return splitter.Integers<int8_t>();
    case arrow::Type::INT16:
      return splitter.Integers<int16_t>();
    case arrow::Type::INT32:
      return splitter.Integers<int32_t>();
    case arrow::Type::INT64:
      return splitter.Integers<int64_t>();
    case arrow::Type::FLOAT:
      return splitter.Payloads<float>(VariantType::kFloat);
    case arrow::Type::DOUBLE:
      return splitter.Payloads<double>(VariantType::kDouble);
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return splitter.Decimals(decimal.precision(), decimal.scale());
    }
    case arrow::Type::DATE32:
      return splitter.Payloads<int32_t>(VariantType::kDate);
    case arrow::Type::TIMESTAMP:
      return splitter.Payloads<int64_t>(
          static_cast<const arrow::TimestampType&>(type).timezone().empty()
              ? VariantType::kTimestampNtz
              : VariantType::kTimestamp);
    default:
      return Status::NotImplemented("a Variant cannot be shredded as ", type);
  }
}

}  // namespace varlake
