#include "path_tree_output.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "console.h"
#include "display_text.h"

namespace varlake::cli {
namespace {

constexpr int kBarCells = 5;
constexpr int kWidestName = 32;
constexpr int kWidestTypes = 28;
/// Deeper paths are not indented further; they show their depth instead.
constexpr int64_t kDeepestIndent = 14;

enum Column : uint8_t { kPath, kTypes, kFill, kBytes, kStored, kShredded, kColumns };
using Line = std::array<DisplayText, kColumns>;

/// Says neither "0%" of something nor "100%" of less than all.
std::string Percent(double share) {
  if (share > 0 && share < 0.01) return "<1%";
  return fmt::format("{:.0f}%", share < 1 ? std::min(share * 100, 99.0) : 100.0);
}

std::string Bar(double share) {
  constexpr std::array kEighths = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  auto eighths = static_cast<int>(std::floor(std::clamp(share, 0.0, 1.0) * kBarCells * 8));
  if (share > 0) eighths = std::max(eighths, 1);
  std::string bar;
  for (int cell = 0; cell < kBarCells; ++cell)
    bar += kEighths[std::clamp(eighths - cell * 8, 0, 8)];
  return bar;
}

class TreeRows {
 public:
  explicit TreeRows(const arrow::RecordBatch& paths) : paths_(paths), is_last_(paths.num_rows()) {
    std::vector<bool> has_later_sibling;
    for (int64_t row = paths.num_rows(); row-- > 0;) {
      has_later_sibling.resize(Number("depth", row) + 1);
      is_last_[row] = !has_later_sibling.back();
      has_later_sibling.back() = true;
    }
  }

  /// For each row in turn.
  Line Next(int64_t row) {
    const auto cell = [](const std::string& text) { return ForDisplay(text, 200); };
    const bool is_stored = Has("stored_bytes", row);
    return {cell(Branch(row) + Name(row)),
            ForDisplay(Types(row), kWidestTypes),
            cell(Fill(row)),
            cell(HumanBytes(Number("bytes", row))),
            cell(is_stored ? HumanBytes(Number("stored_bytes", row)) : ""),
            cell(Shredding(row))};
  }

 private:
  template <typename Array>
  const Array& Get(const std::string& name) const {
    return static_cast<const Array&>(*paths_.GetColumnByName(name));
  }
  bool Has(const std::string& name, int64_t row) const {
    return Get<arrow::Array>(name).IsValid(row);
  }
  int64_t Number(const std::string& name, int64_t row) const {
    return Get<arrow::Int64Array>(name).Value(row);
  }
  std::string Text(const std::string& name, int64_t row) const {
    return Get<arrow::StringArray>(name).GetString(row);
  }

  std::string Branch(int64_t row) {
    const int64_t depth = Number("depth", row);
    ancestors_.resize(depth);
    std::string branch;
    for (int64_t level = 1; level < std::min(depth, kDeepestIndent); ++level) {
      branch += is_last_[ancestors_[level]] ? "  " : "│ ";
    }
    ancestors_.push_back(row);
    if (depth > kDeepestIndent) return branch + fmt::format("({}) ", depth);
    return depth == 0 ? branch : branch + (is_last_[row] ? "└ " : "├ ");
  }

  std::string Name(int64_t row) const {
    const std::string name = ForDisplay(Text("name", row), kWidestName).text;
    return Has("keys", row) ? fmt::format("{} ({} keys)", name, WithCommas(Number("keys", row)))
                            : name;
  }

  std::string Types(int64_t row) const {
    const auto& lists = Get<arrow::ListArray>("types");
    const auto& entries = static_cast<const arrow::StructArray&>(*lists.values());
    const auto& names = static_cast<const arrow::StringArray&>(*entries.field(0));
    const auto& counts = static_cast<const arrow::Int64Array&>(*entries.field(1));
    std::string text;
    for (int32_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
      if (text.empty()) {
        text = names.GetString(i);
        continue;
      }
      const double share =
          static_cast<double>(counts.Value(i)) / static_cast<double>(Number("count", row));
      text += fmt::format(", {} {}", Percent(share), names.GetView(i));
    }
    return text;
  }

  std::string Fill(int64_t row) const {
    if (Has("fill", row)) {
      const double share = Get<arrow::DoubleArray>("fill").Value(row);
      return fmt::format("{} {:>4}", Bar(share), Percent(share));
    }
    const int64_t parents =
        std::max<int64_t>(Number("count", ancestors_[ancestors_.size() - 2]), 1);
    return fmt::format("{:.1f} each",
                       static_cast<double>(Number("count", row)) / static_cast<double>(parents));
  }

  std::string Shredding(int64_t row) const {
    const auto& shredded = Get<arrow::BooleanArray>("shredded");
    std::string text = shredded.Value(row) ? "yes" : "no";
    if (Get<arrow::BooleanArray>("pinned").Value(row)) text += ", pinned";
    if (Text("shredded_as", row) == "variant") text += ", untyped";
    // What goes for a path goes for all beneath it.
    const bool repeats_parent =
        ancestors_.size() > 1 && text == "no" && !shredded.Value(ancestors_[ancestors_.size() - 2]);
    return Has("reason", row) && !repeats_parent ? text + ": " + Text("reason", row) : text;
  }

  const arrow::RecordBatch& paths_;
  std::vector<bool> is_last_;
  /// The rows that lead to the one at hand, and that one.
  std::vector<int64_t> ancestors_;
};

}  // namespace

Status PrintPathTree(const arrow::RecordBatch& paths) {
  std::vector<Line> lines(1);
  constexpr std::array kHeadings = {"path", "types", "fill", "bytes", "on disk", "shredded"};
  std::ranges::transform(kHeadings, lines[0].begin(),
                         [](const char* text) { return ForDisplay(text, 10); });
  TreeRows rows(paths);
  for (int64_t row = 0; row < paths.num_rows(); ++row) lines.push_back(rows.Next(row));

  std::array<int, kColumns> widths{};
  for (const Line& line : lines) {
    for (int i = 0; i < kColumns; ++i) widths[i] = std::max(widths[i], line[i].width);
  }
  const bool is_stored = paths.GetColumnByName("stored_bytes")->null_count() != paths.num_rows();
  std::string text;
  for (const Line& line : lines) {
    for (int i = 0; i < kShredded; ++i) {
      if (i == kStored && !is_stored) continue;
      const std::string padding(widths[i] - line[i].width, ' ');
      text += (i >= kFill ? padding + line[i].text : line[i].text + padding) + "  ";
    }
    text += line[kShredded].text + "\n";
  }
  return WriteOutput(text);
}

}  // namespace varlake::cli
