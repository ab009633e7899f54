#include "varlake/expr/functions.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <array>

#include "varlake/expr/access.h"
#include "varlake/expr/cast_fails.h"
#include "varlake/expr/diagnostics.h"
#include "varlake/expr/json_rows.h"
#include "varlake/util/characters.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"

namespace varlake::expr {
namespace {

using Arguments = std::vector<NodePtr>;

/// A function of one argument, as a kernel on its values.
class Unary final : public Node {
 public:
  using Kernel = Result<ArrayPtr> (*)(const Cells& values, const Input& input);

  Unary(FieldPtr result, NodePtr argument, Kernel kernel)
      : Node(std::move(result), {std::move(argument)}), kernel_(kernel) {}

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells values, operands()[0]->EvaluateCells(input));
    return kernel_(values, input);
  }

 private:
  Kernel kernel_;
};

Result<ArrayPtr> IsVariantNullKernel(const Cells& values, const Input& input) {
  return IsVariantNull(*values.array(), input.options);
}

Result<ArrayPtr> SchemaOfVariantKernel(const Cells& values, const Input& input) {
  return SchemaOfVariant(*values.array(), input.options);
}

Result<ArrayPtr> ToJsonKernel(const Cells& values, const Input& input) {
  BinaryColumnBuilder texts;
  arrow::TypedBufferBuilder<bool> validity;
  ARROW_RETURN_NOT_OK(validity.Reserve(values.length()));
  for (int64_t row = 0; row < values.length(); ++row) {
    validity.UnsafeAppend(!values.IsNull(row));
    if (!values.IsNull(row)) {
      ARROW_RETURN_NOT_OK(input.AtRow(row, WriteCellJson(texts.bytes(), values, row)));
    }
    texts.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(auto bits, validity.Finish());
  return texts.Finish(arrow::utf8(), std::move(bits));
}

template <CastMode kMode>
Result<ArrayPtr> ParseJsonKernel(const Cells& texts, const Input& input) {
  const bool as_spark = input.options.bytes == RebuiltBytes::kSpark;
  JsonParser parser({.key_order = as_spark ? KeyOrder::kUtf16 : KeyOrder::kUtf8});
  BinaryColumnBuilder metadata;
  BinaryColumnBuilder values;
  arrow::TypedBufferBuilder<bool> validity;
  ARROW_RETURN_NOT_OK(validity.Reserve(texts.length()));
  for (int64_t row = 0; row < texts.length(); ++row) {
    const auto parsed = texts.IsNull(row) ? Variant() : parser.Parse(texts.Bytes(row));
    if (!parsed.ok() && kMode != CastMode::kTry)
      return input.AtRow(row, AsParseJsonError(parsed.status()));
    const Variant variant = parsed.ok() ? *parsed : Variant();
    validity.UnsafeAppend(parsed.ok() && !texts.IsNull(row));
    metadata.Append(variant.metadata.bytes());
    values.Append(variant.value.bytes());
  }
  arrow::ArrayVector parts(2);
  ARROW_ASSIGN_OR_RAISE(parts[0], metadata.Finish(arrow::binary()));
  ARROW_ASSIGN_OR_RAISE(parts[1], values.Finish(arrow::binary()));
  ARROW_ASSIGN_OR_RAISE(auto bits, validity.Finish());
  return std::make_shared<arrow::StructArray>(UnshreddedType(), texts.length(), parts, bits);
}

Result<NodePtr> VariantArgument(const NodePtr& argument) {
  if (argument->type() != CellType::kVariant && argument->type() != CellType::kNull) {
    return Status::Invalid("expected a variant but found ", TypeToString(*argument->field()));
  }
  return MakeCast(argument, VariantField(""), CastMode::kStrict);
}

Result<std::string_view> StringLiteral(const Node& argument, std::string_view role) {
  const Cells* value = argument.literal();
  if (value == nullptr || value->type() != CellType::kText || value->IsNull(0)) {
    return Status::Invalid("the ", role, " must be a string literal");
  }
  return value->Bytes(0);
}

template <CastMode kMode>
Result<NodePtr> BindVariantGet(const Arguments& arguments) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr variant, VariantArgument(arguments[0]));
  ARROW_ASSIGN_OR_RAISE(const auto path_text, StringLiteral(*arguments[1], "path"));
  ARROW_ASSIGN_OR_RAISE(const VariantPath path, ParseJsonPath(path_text));
  FieldPtr target = VariantField("");
  if (arguments.size() > 2) {
    ARROW_ASSIGN_OR_RAISE(const auto type_text, StringLiteral(*arguments[2], "type"));
    ARROW_ASSIGN_OR_RAISE(target, ParseType(type_text));
  }
  return MakePath(variant, path, target, kMode);
}

Result<NodePtr> BindCastFails(const Arguments& arguments) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr variant, VariantArgument(arguments[0]));
  ARROW_ASSIGN_OR_RAISE(const auto type_text, StringLiteral(*arguments[1], "type"));
  ARROW_ASSIGN_OR_RAISE(const FieldPtr target, ParseType(type_text));
  return MakeCastFails(variant, target);
}

Result<NodePtr> BindIsVariantNull(const Arguments& arguments) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr variant, VariantArgument(arguments[0]));
  return std::make_shared<Unary>(arrow::field("", arrow::boolean()), variant, IsVariantNullKernel);
}

Result<NodePtr> BindSchemaOfVariant(const Arguments& arguments) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr variant, VariantArgument(arguments[0]));
  return std::make_shared<Unary>(arrow::field("", arrow::utf8()), variant, SchemaOfVariantKernel);
}

Result<NodePtr> BindGet(const Arguments& arguments) {
  return MakeLookup(arguments[0], arguments[1]);
}

Result<NodePtr> BindToJson(const Arguments& arguments) {
  return std::make_shared<Unary>(arrow::field("", arrow::utf8()), arguments[0], ToJsonKernel);
}

template <CastMode kMode>
Result<NodePtr> BindParseJson(const Arguments& arguments) {
  const CellType type = arguments[0]->type();
  if (type != CellType::kText && type != CellType::kBinary && type != CellType::kNull) {
    return Status::Invalid("expected a string but found ", TypeToString(*arguments[0]->field()),
                           "; cast it with ::string");
  }
  return std::make_shared<Unary>(VariantField(""), arguments[0], ParseJsonKernel<kMode>);
}

struct Function {
  std::string_view name;
  std::string_view parameters;
  size_t fewest;
  size_t most;
  Result<NodePtr> (*bind)(const Arguments&);
};

constexpr std::array<Function, 9> kFunctions = {{
    {"variant_get", "variant, path[, type]", 2, 3, BindVariantGet<CastMode::kStrict>},
    {"try_variant_get", "variant, path[, type]", 2, 3, BindVariantGet<CastMode::kTry>},
    {"cast_fails", "variant, type", 2, 2, BindCastFails},
    {"is_variant_null", "variant", 1, 1, BindIsVariantNull},
    {"schema_of_variant", "variant", 1, 1, BindSchemaOfVariant},
    {"get", "array, index", 2, 2, BindGet},
    {"to_json", "value", 1, 1, BindToJson},
    {"parse_json", "string", 1, 1, BindParseJson<CastMode::kStrict>},
    {"try_parse_json", "string", 1, 1, BindParseJson<CastMode::kTry>},
}};

}  // namespace

Result<NodePtr> MakeCall(const std::string& name, const std::vector<NodePtr>& arguments) {
  const auto* function = std::ranges::find(kFunctions, Lowered(name), &Function::name);
  if (function == kFunctions.end()) {
    std::vector<std::string> names = {"cast", "try_cast"};
    for (const Function& known : kFunctions) names.emplace_back(known.name);
    return Status::Invalid("there is no function ", Quoted(name), "; ", Suggestion(name, names));
  }
  if (arguments.size() < function->fewest || arguments.size() > function->most) {
    return Status::Invalid("wrong number of arguments; write ", function->name, "(",
                           function->parameters, ")");
  }
  return WithContext(function->bind(arguments), function->name);
}

}  // namespace varlake::expr
