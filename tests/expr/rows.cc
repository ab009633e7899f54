#include "expr/rows.h"

#include <arrow/json/from_string.h>

#include "support/assertions.h"
#include "varlake/expr/json_rows.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

std::shared_ptr<arrow::Array> Load(const std::shared_ptr<arrow::Field>& type,
                                   const std::vector<std::string>& documents) {
  const auto caster = Unwrap(VariantCaster::Make(type, CastMode::kStrict));
  JsonParser parser;
  for (const std::string& document : documents) {
    if (document.empty()) {
      EXPECT_OK(caster->AppendNull());
      continue;
    }
    const Variant variant = Unwrap(parser.Parse(document));
    EXPECT_OK(caster->Append(variant.metadata, variant.value));
  }
  return Unwrap(caster->Finish());
}

Result<std::string> TrySelect(const Rows& rows, std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const auto list, ParseSelect(text, *rows.declared));
  const auto all = RowSelection::All(rows.stored->num_rows());
  ARROW_ASSIGN_OR_RAISE(const auto values, list.at(0)->Evaluate(*rows.stored, all, {}));
  ARROW_RETURN_NOT_OK(values->ValidateFull());
  EXPECT_TRUE(values->type()->Equals(list[0]->field()->type())) << text << ": " << *values->type();
  ARROW_ASSIGN_OR_RAISE(const Cells cells, Cells::Make(*list[0]->field(), values));
  ByteBuffer out;
  for (int64_t row = 0; row < cells.length(); ++row) {
    if (row > 0) out.AppendByte(' ');
    if (cells.IsNull(row)) {
      out.Append("NULL");
    } else {
      ARROW_RETURN_NOT_OK(WriteCellJson(out, cells, row));
    }
  }
  return std::string(out.view());
}

Result<std::string> TryWhere(const Rows& rows, std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const auto filter, ParseFilter(text, *rows.declared));
  const auto all = RowSelection::All(rows.stored->num_rows());
  ARROW_ASSIGN_OR_RAISE(const RowSelection kept, ApplyFilter(*filter, *rows.stored, all, {}));
  std::string out;
  for (int64_t i = 0; i < kept.size(); ++i) out += (i > 0 ? " " : "") + std::to_string(kept[i]);
  return out;
}

std::string TextOf(const Result<std::string>& result) {
  return result.ok() ? *result : "error: " + result.status().message();
}

}  // namespace

Rows Rows::Of(std::string_view columns, const std::vector<std::string>& documents) {
  const auto type = arrow::field("", arrow::struct_(Unwrap(ParseColumns(columns))));
  const auto batch = Unwrap(arrow::RecordBatch::FromStructArray(Load(type, documents)));
  return {batch->schema(), batch};
}

Rows Rows::OfVariants(const std::vector<std::string>& documents, std::string_view layout) {
  const auto whole = Load(VariantField("data"), documents);
  const auto stored = Unwrap(Shred(static_cast<const arrow::StructArray&>(*whole), layout));
  return {arrow::schema({VariantField("data")}),
          arrow::RecordBatch::Make(arrow::schema({VariantField("data", stored->type())}),
                                   stored->length(), {stored})};
}

std::string Rows::Select(std::string_view expression) const {
  return TextOf(TrySelect(*this, expression));
}

std::string Rows::Where(std::string_view filter) const { return TextOf(TryWhere(*this, filter)); }

std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

Rows RowsOf(const std::shared_ptr<arrow::Array>& column) {
  const auto schema = arrow::schema({arrow::field("x", column->type())});
  return {schema, arrow::RecordBatch::Make(schema, column->length(), {column})};
}

}  // namespace varlake::test
