#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "fuzz/fuzz.h"
#include "varlake/expr/expression.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/path.h"

namespace varlake::fuzz {
namespace {

Result<std::shared_ptr<arrow::RecordBatch>> MakeRows() {
  ARROW_ASSIGN_OR_RAISE(
      const auto type,
      ParseType("struct<n: bigint, x: double, d: decimal(9,2), t: string, "
                "at: timestamp, v: variant, s: struct<w: variant>, l: array<int>>"));
  ARROW_ASSIGN_OR_RAISE(const auto caster, VariantCaster::Make(type, CastMode::kStrict));
  JsonParser parser;
  for (const char* json :
       {R"({"n":-9223372036854775808,"x":1e308,"d":1.25,"t":"é%_","at":"2024-02-29 01:02:03",)"
        R"("v":{"a":1,"b":["x",2.5,null]},"s":{"w":"7"},"l":[1,null]})",
        R"({"n":0,"x":-0.5,"d":0,"t":"","v":[{"a":"2024-01-01"}],"l":[]})", "{}"}) {
    ARROW_ASSIGN_OR_RAISE(const Variant row, parser.Parse(json));
    ARROW_RETURN_NOT_OK(caster->Append(row.metadata, row.value));
  }
  ARROW_ASSIGN_OR_RAISE(const auto rows, caster->Finish());
  return arrow::RecordBatch::FromStructArray(rows);
}

}  // namespace

/// The text is tried as a path, as columns, as a filter and as a list of expressions.
Status FuzzExpression(std::string_view bytes) {
  if (const auto path = ParsePath(bytes); path.ok())
    ARROW_UNUSED(ParseJsonPath(PathToString(*path)));
  for (const auto& column : ParseColumns(bytes).ValueOr(arrow::FieldVector())) {
    Require(ParseType(TypeToString(*column)).status());
  }
  static const auto kRows = *MakeRows();
  const RowSelection all = RowSelection::All(kRows->num_rows());
  if (const auto filter = ParseFilter(bytes, *kRows->schema()); filter.ok()) {
    ARROW_UNUSED(ApplyFilter(**filter, *kRows, all, {}));
  }
  ARROW_ASSIGN_OR_RAISE(const auto expressions, ParseSelect(bytes, *kRows->schema()));
  for (const ExpressionPtr& expression : expressions) {
    ARROW_ASSIGN_OR_RAISE(const auto values, expression->Evaluate(*kRows, all, {}));
    Require(values->ValidateFull());
    Require(values->length() == all.size(), "a result for each row");
    Require(values->type()->Equals(expression->field()->type()), "the type that was promised");
  }
  return Status::OK();
}

}  // namespace varlake::fuzz
