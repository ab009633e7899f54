#include "varlake/expr/literals.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <charconv>

#include "varlake/util/characters.h"

namespace varlake::expr {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

Result<NodePtr> LiteralOf(const arrow::Scalar& value) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr array, arrow::MakeArrayFromScalar(value, 1));
  return MakeLiteral(arrow::field("", value.type), std::move(array));
}

// These give null unless all of the text is a number that fits.

template <typename T>
ScalarPtr ParseAs(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? arrow::MakeScalar(value)
                                                                  : nullptr;
}

ScalarPtr ParseDecimal(std::string_view text) {
  arrow::Decimal128 value;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &value, &precision, &scale).ok()) return nullptr;
  precision = std::max({precision, scale, 1});
  if (precision > kMaxDecimalDigits) return nullptr;
  return std::make_shared<arrow::Decimal128Scalar>(value, arrow::decimal128(precision, scale));
}

ScalarPtr ParseNumber(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_of("0123456789.") + 1);
  const std::string_view suffix = text.substr(digits.size());
  if (suffix == "y") return ParseAs<int8_t>(digits);
  if (suffix == "s") return ParseAs<int16_t>(digits);
  if (suffix == "l") return ParseAs<int64_t>(digits);
  if (suffix == "f") return ParseAs<float>(digits);
  if (suffix == "d") return ParseAs<double>(digits);
  if (suffix == "bd") return ParseDecimal(digits);
  if (text.find('e') != std::string_view::npos) return ParseAs<double>(text);
  if (ScalarPtr small = ParseAs<int32_t>(text)) return small;
  if (ScalarPtr large = ParseAs<int64_t>(text)) return large;
  return ParseDecimal(text);
}

}  // namespace

Result<NodePtr> MakeNumberLiteral(std::string_view token) {
  const ScalarPtr value = ParseNumber(Lowered(token));
  if (value == nullptr)
    return Status::Invalid(Quoted(token), " is not a number that fits its type");
  return LiteralOf(*value);
}

Result<NodePtr> MakeStringLiteral(std::string text) {
  return LiteralOf(arrow::StringScalar(std::move(text)));
}

Result<NodePtr> MakeKeywordLiteral(std::string_view keyword) {
  if (keyword == "null") return LiteralOf(arrow::NullScalar());
  return LiteralOf(arrow::BooleanScalar(keyword == "true"));
}

}  // namespace varlake::expr
