#include "varlake/table/inspect/path_report.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/table_builder.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "varlake/table/inspect/path_text.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

using Kind = PathNode::Kind;

/// By VariantType.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"null",    "boolean", "boolean",   "bigint",          "bigint",
     "bigint",  "bigint",  "double",    "decimal",         "decimal",
     "decimal", "date",    "timestamp", "timestamp_ntz",   "float",
     "binary",  "string",  "time",      "timestamp_nanos", "timestamp_ntz_nanos",
     "uuid",    "object",  "array"});

/// Stands for the keys that are folded. It is not UTF-8, so no document has it.
constexpr const char* kAnyOtherKey = "\xFF";

std::shared_ptr<arrow::Schema> ReportSchema() {
  using arrow::field;
  const auto type = arrow::struct_({field("type", arrow::utf8()), field("count", arrow::int64())});
  return arrow::schema({field("path", arrow::utf8()), field("name", arrow::utf8()),
                        field("depth", arrow::int64()), field("types", arrow::list(type)),
                        field("count", arrow::int64()), field("fill", arrow::float64()),
                        field("keys", arrow::int64()), field("bytes", arrow::int64()),
                        field("stored_bytes", arrow::int64()), field("shredded", arrow::boolean()),
                        field("shredded_as", arrow::utf8()), field("pinned", arrow::boolean()),
                        field("reason", arrow::utf8())});
}

std::vector<std::pair<std::string_view, int64_t>> TypesOf(const PathNode& node) {
  if (node.kind == Kind::kColumn) return {{node.column_type, node.count}};
  std::vector<std::pair<std::string_view, int64_t>> types;
  for (size_t i = 0; i < kTypeNames.size(); ++i) {
    if (node.by_type[i] == 0) continue;
    if (types.empty() || types.back().first != kTypeNames[i]) types.emplace_back(kTypeNames[i], 0);
    types.back().second += node.by_type[i];
  }
  std::ranges::stable_sort(types, {}, [](const auto& type) { return -type.second; });
  return types;
}

/// Where a node stands.
struct Spot {
  std::string path;
  std::string name;
  int64_t depth = -1;
  /// The rows, elements or entries that could each have it once. None for those themselves.
  std::optional<int64_t> slots;
  std::optional<int64_t> keys;
  /// The dotted name of its columns in files, if it has any.
  std::string column;
  bool parent_has_column = true;
};

class Reporter {
 public:
  Reporter(const PathContext& context, arrow::RecordBatchBuilder& rows)
      : context_(context), rows_(rows) {}

  Status AddChildren(const PathNode& node, const Spot& spot) {
    const int64_t slots = spot.slots.value_or(node.count);
    const bool in_variant = node.kind != Kind::kColumn;
    const bool is_first = node.kind == Kind::kVariant;
    const std::string stem = is_first ? spot.path + ":" : spot.path;
    const auto add = [&](const PathNode& child, PathStep step, const std::string& text,
                         Spot inner) {
      inner.path = stem + text;
      inner.name = text.starts_with('.') ? text.substr(1) : text;
      inner.depth = spot.depth + 1;
      inner.parent_has_column = !in_variant || !node.column_type.empty();
      if (!child.column_type.empty()) inner.column = ColumnOf(node, spot, step);
      if (in_variant) steps_.push_back(std::move(step));
      ARROW_RETURN_NOT_OK(Add(child, inner));
      if (in_variant) steps_.pop_back();
      return Status::OK();
    };
    for (const auto& [name, field] : node.fields) {
      const std::string text =
          in_variant ? SpellName(name, is_first) : (stem.empty() ? "" : ".") + name;
      ARROW_RETURN_NOT_OK(add(*field, name, text, {.slots = slots}));
    }
    if (node.other_keys != nullptr) {
      ARROW_RETURN_NOT_OK(
          add(*node.other_keys, kAnyOtherKey, is_first ? "*" : ".*", {.keys = node.folded_keys}));
    }
    return node.element == nullptr ? Status::OK() : add(*node.element, 0U, "[]", {});
  }

 private:
  std::string ColumnOf(const PathNode& parent, const Spot& spot, const PathStep& step) const {
    if (parent.kind != Kind::kColumn) return context_.leaves.Step(spot.column, step);
    if (const auto* name = std::get_if<std::string>(&step)) {
      return spot.depth < 0 ? *name : spot.column + "." + *name;
    }
    return parent.column_type == "map" ? spot.column + ".key_value.value"
                                       : context_.leaves.Element(spot.column);
  }

  Status Add(const PathNode& node, const Spot& spot) {
    if (node.kind == Kind::kVariant) {
      // Outside Variants a path is spelled as a place is.
      explain_ = context_.inference.at(spot.path).Explain();
      const auto forced = context_.forced.find(spot.path);
      forced_ = forced != context_.forced.end() ? forced->second : nullptr;
    }
    const bool has_column = !node.column_type.empty();
    const bool is_shredded =
        has_column && (node.kind != Kind::kVariant || node.column_type != "variant");
    std::optional<double> fill;
    if (spot.slots)
      fill =
          static_cast<double>(node.count) / static_cast<double>(std::max<int64_t>(*spot.slots, 1));

    next_column_ = 0;
    ARROW_RETURN_NOT_OK(Next<arrow::StringBuilder>().Append(spot.path));
    ARROW_RETURN_NOT_OK(Next<arrow::StringBuilder>().Append(spot.name));
    ARROW_RETURN_NOT_OK(PutNumber(spot.depth));
    ARROW_RETURN_NOT_OK(PutTypes(node));
    ARROW_RETURN_NOT_OK(PutNumber(node.count));
    ARROW_RETURN_NOT_OK(Next<arrow::DoubleBuilder>().AppendOrNull(fill));
    ARROW_RETURN_NOT_OK(PutNumber(spot.keys));
    ARROW_RETURN_NOT_OK(PutNumber(node.bytes));
    ARROW_RETURN_NOT_OK(
        PutNumber(has_column ? context_.leaves.BytesOf(spot.column) : std::nullopt));
    ARROW_RETURN_NOT_OK(Next<arrow::BooleanBuilder>().Append(is_shredded));
    ARROW_RETURN_NOT_OK(PutText(is_shredded ? node.column_type : ""));
    ARROW_RETURN_NOT_OK(Next<arrow::BooleanBuilder>().Append(node.is_pinned));
    ARROW_RETURN_NOT_OK(PutText(node.kind == Kind::kColumn ? "" : Reason(node, spot)));
    return AddChildren(node, spot);
  }

  std::string Reason(const PathNode& node, const Spot& spot) const {
    const bool has_column = !node.column_type.empty();
    const bool is_typed = has_column && node.column_type != "variant";
    const bool lacks_columns = context_.is_stored && node.in_columns < node.count;
    if (node.is_pinned && lacks_columns) {
      return "pinned after files were written; compact rewrites them";
    }
    if (has_column && lacks_columns) {
      return fmt::format("only in the files that have {}% of its values",
                         node.in_columns * 100 / node.count);
    }
    if (is_typed) return "";
    if (node.count == 0) return "no row has it";
    if (forced_ != nullptr && IsVariant(*forced_)) return "shredding is off";
    if (!spot.parent_has_column) return Describe(Verdict::kInsideResidual);
    if (forced_ != nullptr)
      return has_column ? "--shredding gives it no type" : "--shredding does not name it";

    const Verdict verdict = explain_(steps_);
    const bool would_have_column = verdict <= Verdict::kNoMembers;
    if (verdict == Verdict::kTyped || (would_have_column && !has_column)) {
      return "not in the layout of its files, though inference would choose it now";
    }
    if (verdict == Verdict::kInsideResidual || would_have_column != has_column) {
      return has_column ? "its files give it no type" : "not in the layout of its files";
    }
    return Describe(verdict);
  }

  template <typename Builder>
  Builder& Next() {
    return *rows_.GetFieldAs<Builder>(next_column_++);
  }

  Status PutNumber(std::optional<int64_t> number) {
    return Next<arrow::Int64Builder>().AppendOrNull(number);
  }

  Status PutText(const std::string& text) {
    auto& builder = Next<arrow::StringBuilder>();
    return text.empty() ? builder.AppendNull() : builder.Append(text);
  }

  Status PutTypes(const PathNode& node) {
    auto& list = Next<arrow::ListBuilder>();
    auto& entry = static_cast<arrow::StructBuilder&>(*list.value_builder());
    ARROW_RETURN_NOT_OK(list.Append());
    for (const auto& [name, count] : TypesOf(node)) {
      ARROW_RETURN_NOT_OK(entry.Append());
      ARROW_RETURN_NOT_OK(static_cast<arrow::StringBuilder*>(entry.child(0))->Append(name));
      ARROW_RETURN_NOT_OK(static_cast<arrow::Int64Builder*>(entry.child(1))->Append(count));
    }
    return Status::OK();
  }

  const PathContext& context_;
  arrow::RecordBatchBuilder& rows_;
  int next_column_ = 0;
  // Of the Variant at hand.
  std::function<Verdict(std::span<const PathStep>)> explain_;
  Layout forced_;
  VariantPath steps_;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> ReportPaths(const PathNode& root,
                                                        const PathContext& context) {
  ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::RecordBatchBuilder::Make(
                                             ReportSchema(), arrow::default_memory_pool()));
  ARROW_RETURN_NOT_OK(Reporter(context, *rows).AddChildren(root, {}));
  return rows->Flush();
}

}  // namespace varlake
