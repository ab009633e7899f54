#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "console.h"
#include "display_text.h"
#include "output.h"
#include "varlake/expr/atom.h"
#include "varlake/expr/json_rows.h"

namespace varlake::cli {
namespace {

constexpr size_t kPageRows = 1000;
constexpr int kGap = 2;
constexpr int kWidestCell = 120;
/// A narrow terminal never squeezes a column below this, which holds a timestamp to the second.
constexpr int kLeastShortenedWidth = 20;

/// Prints a page of rows at a time. Columns only widen, and the header repeats when they do.
class TableOutput final : public RowOutput {
 public:
  explicit TableOutput(const arrow::Schema& schema) {
    for (const auto& field : schema.fields()) {
      header_.push_back(ForDisplay(field->name(), kWidestCell));
      columns_.push_back({header_.back().width, expr::IsNumber(expr::KindOf(CellTypeOf(*field)))});
    }
  }

  Status Write(const arrow::RecordBatch& batch) override {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> values, CellsOf(batch));
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      ARROW_RETURN_NOT_OK(AddRow(values, row));
      if (page_.size() == kPageRows) ARROW_RETURN_NOT_OK(PrintPage());
    }
    return Status::OK();
  }

  Status Finish() override { return PrintPage(); }

 private:
  using Line = std::vector<DisplayText>;

  struct Column {
    int widest;
    /// Numbers stand on the right and are never shortened.
    bool is_number;
  };

  Status AddRow(const std::vector<Cells>& values, int64_t row) {
    Line& line = page_.emplace_back();
    for (size_t i = 0; i < values.size(); ++i) {
      cell_.Clear();
      const Status status = WriteCellText(cell_, values[i], row);
      if (!status.ok()) return WithContext(status, "column ", Quoted(values[i].name()));
      line.push_back(ForDisplay(values[i].IsNull(row) ? "NULL" : cell_.view(), kWidestCell));
      columns_[i].widest = std::max(columns_[i].widest, line.back().width);
    }
    return Status::OK();
  }

  /// Shortens the widest columns first, until the terminal holds a line.
  std::vector<int> FitWidths() const {
    const std::optional<int> room = OutputColumns();
    std::vector<int> widths(columns_.size());
    for (int most = kWidestCell;; --most) {
      int total = -kGap;
      for (size_t i = 0; i < widths.size(); ++i) {
        widths[i] = columns_[i].is_number ? columns_[i].widest : std::min(columns_[i].widest, most);
        total += widths[i] + kGap;
      }
      if (!room || total <= *room || most == kLeastShortenedWidth) return widths;
    }
  }

  Status PrintPage() {
    std::string text;
    if (std::vector<int> widths = FitWidths(); widths != widths_) {
      if (!widths_.empty()) text += '\n';
      widths_ = std::move(widths);
      Line rule;
      for (const int width : widths_) rule.push_back({std::string(width, '-'), width});
      AppendLine(header_, text);
      AppendLine(rule, text);
    }
    for (const Line& line : page_) AppendLine(line, text);
    page_.clear();
    return WriteOutput(text);
  }

  void AppendLine(const Line& line, std::string& text) const {
    int owed = 0;
    for (size_t i = 0; i < line.size(); ++i) {
      const DisplayText cell =
          line[i].width > widths_[i] ? ForDisplay(line[i].text, widths_[i]) : line[i];
      const int padding = widths_[i] - cell.width;
      text.append(owed + (columns_[i].is_number ? padding : 0), ' ');
      text += cell.text;
      owed = kGap + (columns_[i].is_number ? 0 : padding);
    }
    text += '\n';
  }

  Line header_;
  std::vector<Column> columns_;
  std::vector<Line> page_;
  /// As last printed.
  std::vector<int> widths_;
  ByteBuffer cell_;
};

}  // namespace

std::unique_ptr<RowOutput> MakeTableOutput(const arrow::Schema& schema) {
  return std::make_unique<TableOutput>(schema);
}

}  // namespace varlake::cli
