#include "varlake/variant/ddl.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "varlake/variant/arrow_type.h"
#include "varlake/variant/encoding.h"
#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

using FieldPtr = std::shared_ptr<arrow::Field>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using text_scan::EqualsIgnoringCase;

/// Everything that works on a declared type recurses over it.
constexpr int kMaxTypeDepth = 100;

struct NamedType {
  std::string_view name;
  TypePtr type;
};

/// A type is printed under the first of its names.
const std::vector<NamedType>& PlainTypes() {
  static const std::vector<NamedType> types = {
      {"boolean", arrow::boolean()},
      {"tinyint", arrow::int8()},
      {"byte", arrow::int8()},
      {"smallint", arrow::int16()},
      {"short", arrow::int16()},
      {"int", arrow::int32()},
      {"integer", arrow::int32()},
      {"bigint", arrow::int64()},
      {"long", arrow::int64()},
      {"float", arrow::float32()},
      {"real", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"binary", arrow::binary()},
      {"date", arrow::date32()},
      {"time", arrow::time64(arrow::TimeUnit::MICRO)},
      {"timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ltz", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
      {"timestamp_ntz", arrow::timestamp(arrow::TimeUnit::MICRO)},
      {"void", arrow::null()}};
  return types;
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  Result<FieldPtr> TakeType(std::string name, int depth) {
    if (depth > kMaxTypeDepth) {
      return UsageError("a type is nested deeper than ", kMaxTypeDepth, " levels");
    }
    const std::string_view word = TakeWord();
    if (word.empty()) return Expected("a type");
    if (EqualsIgnoringCase(word, "variant")) return VariantField(std::move(name));
    ARROW_ASSIGN_OR_RAISE(TypePtr type, TakeTypeAfter(word, depth));
    return arrow::field(std::move(name), std::move(type));
  }

  Result<arrow::FieldVector> TakeFields(int depth) {
    arrow::FieldVector fields;
    std::unordered_set<std::string> names;
    do {
      ARROW_ASSIGN_OR_RAISE(std::string name, TakeName());
      if (!names.insert(name).second) {
        return UsageError("[COLUMN_ALREADY_EXISTS] the name ", Quoted(name), " is declared twice");
      }
      Take(':');
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), TakeType(std::move(name), depth));
    } while (Take(','));
    return fields;
  }

  Status ExpectEnd() {
    rest_ = WithoutSpace();
    return rest_.empty() ? Status::OK() : Expected("the end of the type");
  }

 private:
  Result<TypePtr> TakeTypeAfter(std::string_view word, int depth) {
    const auto is = [word](std::string_view name) { return EqualsIgnoringCase(word, name); };
    if (is("array")) return TakeArray(depth);
    if (is("map")) return TakeMap(depth);
    if (is("struct")) return TakeStruct(depth);
    if (is("decimal") || is("dec") || is("numeric")) return TakeDecimal();
    if (is("char") || is("character") || is("varchar")) {
      return UsageError("[UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING] use string in place of ", word);
    }
    for (const NamedType& plain : PlainTypes()) {
      if (is(plain.name)) return plain.type;
    }
    return UsageError("[UNSUPPORTED_DATATYPE] there is no type ", Quoted(word),
                      "; use boolean, tinyint, smallint, int, bigint, float, double, decimal(p,s), "
                      "string, binary, date, time, timestamp, timestamp_ntz, variant, array<...>, "
                      "struct<...> or map<string, ...>");
  }

  Result<TypePtr> TakeArray(int depth) {
    ARROW_RETURN_NOT_OK(Expect('<'));
    ARROW_ASSIGN_OR_RAISE(FieldPtr element, TakeType("element", depth + 1));
    ARROW_RETURN_NOT_OK(Expect('>'));
    return arrow::list(std::move(element));
  }

  Result<TypePtr> TakeMap(int depth) {
    ARROW_RETURN_NOT_OK(Expect('<'));
    ARROW_ASSIGN_OR_RAISE(const FieldPtr key, TakeType("key", depth + 1));
    ARROW_RETURN_NOT_OK(Expect(','));
    ARROW_ASSIGN_OR_RAISE(FieldPtr value, TakeType("value", depth + 1));
    ARROW_RETURN_NOT_OK(Expect('>'));
    return std::make_shared<arrow::MapType>(key->WithNullable(false), std::move(value));
  }

  Result<TypePtr> TakeStruct(int depth) {
    ARROW_RETURN_NOT_OK(Expect('<'));
    if (Take('>')) return arrow::struct_(arrow::FieldVector());
    ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector fields, TakeFields(depth + 1));
    ARROW_RETURN_NOT_OK(Expect('>'));
    return arrow::struct_(fields);
  }

  Result<TypePtr> TakeDecimal() {
    int64_t precision = 10;
    int64_t scale = 0;
    if (Take('(')) {
      ARROW_ASSIGN_OR_RAISE(precision, TakeNumber());
      if (Take(',')) {
        ARROW_ASSIGN_OR_RAISE(scale, TakeNumber());
      }
      ARROW_RETURN_NOT_OK(Expect(')'));
    }
    if (precision > kMaxDecimalDigits) {
      return UsageError("[DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION] a decimal has at most ",
                        kMaxDecimalDigits, " digits, not ", precision);
    }
    if (precision == 0 || scale > precision) {
      return UsageError("decimal(", precision, ",", scale,
                        ") needs a precision of at least 1 and at least its scale");
    }
    return arrow::decimal128(static_cast<int>(precision), static_cast<int>(scale));
  }

  Result<int64_t> TakeNumber() {
    rest_ = WithoutSpace();
    const std::string_view digits = text_scan::TakeDigits(rest_);
    if (digits.empty()) return Expected("a number");
    return text_scan::SaturatedValue(digits);
  }

  Result<std::string> TakeName() {
    if (!Take('`')) {
      const std::string_view word = TakeWord();
      if (word.empty()) return Expected("a name (an unusual one goes in backticks)");
      return std::string(word);
    }
    for (std::string name;; name += '`') {
      name += text_scan::TakeWhile(rest_, [](char c) { return c != '`'; });
      ARROW_RETURN_NOT_OK(Expect('`'));
      if (!text_scan::Take(rest_, '`')) return name;
    }
  }

  std::string_view TakeWord() {
    rest_ = WithoutSpace();
    return text_scan::TakeWhile(rest_, text_scan::IsWordCharacter);
  }

  bool Take(char wanted) {
    const std::string_view next = WithoutSpace();
    if (!next.starts_with(wanted)) return false;
    rest_ = next.substr(1);
    return true;
  }

  std::string_view WithoutSpace() const {
    return rest_.substr(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  Status Expect(char wanted) {
    return Take(wanted) ? Status::OK() : Expected(Quoted({&wanted, 1}));
  }

  Status Expected(std::string_view what) const {
    const std::string_view found = WithoutSpace();
    return UsageError("[PARSE_SYNTAX_ERROR] expected ", what, " but found ",
                      found.empty() ? "nothing more" : Quoted(found));
  }

  std::string_view rest_;
};

std::string StructToString(const arrow::DataType& type) {
  std::string members;
  for (const FieldPtr& member : type.fields()) {
    if (!members.empty()) members += ", ";
    members += QuoteNameIfNeeded(member->name()) + ": " + TypeToString(*member);
  }
  return "struct<" + members + ">";
}

}  // namespace

Result<FieldPtr> ParseType(std::string_view text, std::string name) {
  TypeParser parser(text);
  ARROW_ASSIGN_OR_RAISE(FieldPtr field, parser.TakeType(std::move(name), 0));
  ARROW_RETURN_NOT_OK(parser.ExpectEnd());
  return field;
}

Result<FieldPtr> TakeType(std::string_view& text, std::string name) {
  TypeParser parser(text);
  ARROW_ASSIGN_OR_RAISE(FieldPtr field, parser.TakeType(std::move(name), 0));
  text = parser.rest();
  return field;
}

Result<arrow::FieldVector> ParseColumns(std::string_view text) {
  TypeParser parser(text);
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, parser.TakeFields(0));
  ARROW_RETURN_NOT_OK(parser.ExpectEnd());
  return fields;
}

std::string TypeToString(const arrow::Field& field) {
  if (IsVariant(field)) return "variant";
  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::STRUCT) return StructToString(type);
  if (type.id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(type);
    return fmt::format("map<{}, {}>", TypeToString(*map.key_field()),
                       TypeToString(*map.item_field()));
  }
  if (type.id() == arrow::Type::LIST) return "array<" + TypeToString(*type.field(0)) + ">";
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
    return fmt::format("decimal({},{})", decimal->precision(), decimal->scale());
  }
  for (const NamedType& plain : PlainTypes()) {
    if (plain.type->Equals(type)) return std::string(plain.name);
  }
  return type.ToString();
}

std::string QuoteNameIfNeeded(std::string_view name) {
  if (text_scan::IsIdentifier(name)) return std::string(name);
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

}  // namespace varlake
