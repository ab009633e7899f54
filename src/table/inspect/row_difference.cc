#include "varlake/table/inspect/row_difference.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "varlake/expr/expression.h"
#include "varlake/expr/json_rows.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/changes/changed_paths.h"
#include "varlake/util/characters.h"

namespace varlake {
namespace {

constexpr size_t kMostShownBytes = 80;

Result<std::shared_ptr<arrow::RecordBatch>> InColumns(
    const arrow::RecordBatch& row, const std::shared_ptr<arrow::Schema>& columns) {
  arrow::ArrayVector values;
  for (const auto& field : columns->fields()) {
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), Conform(row.GetColumnByName(field->name()), *field,
                                                         RowSelection::All(1), {}));
  }
  return arrow::RecordBatch::Make(columns, 1, std::move(values));
}

Result<std::string> ValueAt(const arrow::RecordBatch& row, std::string_view path) {
  ARROW_ASSIGN_OR_RAISE(const auto select, ParseSelect(path, *row.schema()));
  ARROW_ASSIGN_OR_RAISE(const auto value, select[0]->Evaluate(row, RowSelection::All(1), {}));
  ARROW_ASSIGN_OR_RAISE(const Cells cells, Cells::Make(*select[0]->field(), value));
  if (cells.IsNull(0)) return "missing";
  ByteBuffer json;
  ARROW_RETURN_NOT_OK(WriteCellJson(json, cells, 0));
  return std::string(json.view());
}

/// The part of a long value around `from`, cut between characters.
std::string Excerpt(std::string_view text, size_t from) {
  if (text.size() <= kMostShownBytes) return std::string(text);
  const auto at_character = [&](size_t at) {
    while (at < text.size() && ContinuesCharacter(text[at])) ++at;
    return std::min(at, text.size());
  };
  const size_t begin = at_character(from - std::min(from, kMostShownBytes / 2));
  const size_t end = at_character(begin + kMostShownBytes);
  return fmt::format("{}{}{}", begin > 0 ? "..." : "", text.substr(begin, end - begin),
                     end < text.size() ? "..." : "");
}

}  // namespace

Result<RowDifference> DescribeDifference(const arrow::RecordBatch& given,
                                         const arrow::RecordBatch& stored,
                                         const std::shared_ptr<arrow::Schema>& columns) {
  ARROW_ASSIGN_OR_RAISE(const auto left, InColumns(given, columns));
  ARROW_ASSIGN_OR_RAISE(const auto right, InColumns(stored, columns));
  ARROW_ASSIGN_OR_RAISE(const auto before, left->ToStructArray());
  ARROW_ASSIGN_OR_RAISE(const auto after, right->ToStructArray());
  ARROW_ASSIGN_OR_RAISE(const auto changed, ChangedPaths(before, after));
  const auto& paths = static_cast<const arrow::StringArray&>(*changed->values());
  if (paths.length() == 0) return RowDifference{.text = "the table has another value"};

  // Columns that repeat a part of the document come first, and the document says more.
  int64_t shown = 0;
  while (shown < paths.length() && paths.GetView(shown).find(':') == std::string_view::npos)
    ++shown;
  const std::string_view path = paths.GetView(shown % paths.length());
  RowDifference difference{.text = fmt::format("{} differs", path), .paths = paths.length()};
  const Result<std::string> here = ValueAt(*left, path);
  const Result<std::string> there = ValueAt(*right, path);
  if (here.ok() && there.ok() && *here != *there) {
    const size_t from = std::ranges::mismatch(*here, *there).in1 - here->begin();
    difference.text = fmt::format("{} is {} here, and {} in the table", path, Excerpt(*here, from),
                                  Excerpt(*there, from));
  }
  return difference;
}

}  // namespace varlake
