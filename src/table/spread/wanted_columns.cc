#include "varlake/table/spread/wanted_columns.h"

#include <arrow/array.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "varlake/expr/cells.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake {
namespace {

using arrow::Type;
using FieldPtr = std::shared_ptr<arrow::Field>;
using Names = std::vector<std::string>;

bool HasKey(const arrow::Field& field, const char* key) {
  return field.HasMetadata() && field.metadata()->Contains(key);
}

bool IsStruct(const arrow::Field& field) {
  return field.type()->id() == Type::STRUCT && !IsVariant(field);
}

bool IsPaths(const arrow::Field& field) {
  return IsStruct(field) && field.type()->num_fields() != 0 &&
         HasKey(*field.type()->field(0), kPathKey);
}

std::string Enclosed(std::string_view text, char quote) {
  std::string enclosed(1, quote);
  for (const char c : text) {
    if (c == quote || (c == '\\' && quote != '`')) enclosed += c;
    enclosed += c;
  }
  return enclosed + quote;
}

std::string Reference(const Names& column) {
  std::string text;
  for (const std::string& name : column) text += (text.empty() ? "" : ".") + Enclosed(name, '`');
  return text;
}

/// A struct that is put together from other expressions.
class StructOf final : public Expression {
 public:
  /// `shell` gives the stored struct without members, if `witness` is read. It is null if the
  /// struct is never NULL.
  StructOf(const arrow::Field& wanted, std::vector<ExpressionPtr> members, ExpressionPtr shell,
           ColumnUse witness)
      : members_(std::move(members)), shell_(std::move(shell)), witness_(std::move(witness)) {
    arrow::FieldVector fields;
    for (int i = 0; const ExpressionPtr& member : members_) {
      fields.push_back(member->field()->WithName(wanted.type()->field(i++)->name()));
    }
    field_ = arrow::field(wanted.name(), arrow::struct_(fields));
  }

  const FieldPtr& field() const override { return field_; }

  void CollectUses(std::vector<ColumnUse>& uses) const override {
    for (const ExpressionPtr& member : members_) member->CollectUses(uses);
    if (shell_ != nullptr && std::ranges::count(uses, witness_) == 0) uses.push_back(witness_);
  }

  Result<std::shared_ptr<arrow::Array>> Evaluate(
      const arrow::RecordBatch& stored, const RowSelection& rows, const UnshredOptions& options,
      std::span<const EncodedColumn> encoded) const override {
    arrow::ArrayVector members;
    for (const ExpressionPtr& member : members_) {
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(),
                            member->Evaluate(stored, rows, options, encoded));
    }
    std::shared_ptr<arrow::Buffer> validity;
    if (shell_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const auto shell, shell_->Evaluate(stored, rows, options, encoded));
      if (shell->null_count() != 0) {
        ARROW_ASSIGN_OR_RAISE(validity, arrow::internal::CopyBitmap(
                                            arrow::default_memory_pool(), shell->null_bitmap_data(),
                                            shell->offset(), shell->length()));
      }
    }
    return std::make_shared<arrow::StructArray>(field_->type(), rows.size(), members, validity);
  }

 private:
  std::vector<ExpressionPtr> members_;
  ExpressionPtr shell_;
  ColumnUse witness_;
  FieldPtr field_;
};

/// Gives wanted fields the names that they are stored under, and marks Variants as Varlake does.
class Speller {
 public:
  explicit Speller(bool ignore_case) : ignore_case_(ignore_case) {}

  Result<arrow::FieldVector> Members(const arrow::FieldVector& wanted,
                                     const arrow::FieldVector& stored) const {
    arrow::FieldVector members;
    for (const FieldPtr& field : wanted) {
      ARROW_ASSIGN_OR_RAISE(const FieldPtr match, Find(field->name(), stored));
      ARROW_ASSIGN_OR_RAISE(const FieldPtr member, Spell(field, match));
      members.push_back(match != nullptr ? member->WithName(match->name()) : member);
    }
    return members;
  }

 private:
  Result<FieldPtr> Find(const std::string& name, const arrow::FieldVector& stored) const {
    FieldPtr match;
    for (const FieldPtr& field : stored) {
      if (!IsSameName(field->name(), name, ignore_case_)) continue;
      if (match != nullptr) {
        return Status::Invalid(Quoted(name), " could be ", Quoted(match->name()), " or ",
                               Quoted(field->name()));
      }
      match = field;
    }
    return match;
  }

  /// `stored` may be null.
  Result<FieldPtr> Spell(const FieldPtr& wanted, const FieldPtr& stored) const {
    if (CellTypeOf(*wanted) == CellType::kVariant) {
      const FieldPtr variant = VariantField(wanted->name());
      return wanted->HasMetadata() ? variant->WithMergedMetadata(wanted->metadata()) : variant;
    }
    const arrow::DataType& type = *wanted->type();
    if (type.num_fields() == 0) return wanted;
    const arrow::FieldVector none;
    const arrow::FieldVector& beneath =
        stored != nullptr && !IsPaths(*wanted) ? stored->type()->fields() : none;
    if (type.id() == Type::STRUCT) {
      ARROW_ASSIGN_OR_RAISE(const auto members, Members(type.fields(), beneath));
      return wanted->WithType(arrow::struct_(members));
    }
    const FieldPtr element = beneath.empty() ? nullptr : beneath[0];
    if (type.id() == Type::LIST) {
      ARROW_ASSIGN_OR_RAISE(const FieldPtr spelled, Spell(type.field(0), element));
      return wanted->WithType(arrow::list(spelled));
    }
    if (type.id() != Type::MAP) return UsageError("a column cannot be read as ", type);
    // A map's key and value go by position.
    arrow::FieldVector entry = type.field(0)->type()->fields();
    const bool is_stored = element != nullptr && element->type()->num_fields() == 2;
    for (int i = 0; i < 2; ++i) {
      ARROW_ASSIGN_OR_RAISE(entry[i],
                            Spell(entry[i], is_stored ? element->type()->field(i) : nullptr));
    }
    return wanted->WithType(std::make_shared<arrow::MapType>(entry[0], entry[1]));
  }

  bool ignore_case_;
};

FieldPtr WithVariantsForPaths(const FieldPtr& field) {
  if (IsPaths(*field)) return VariantField(field->name());
  if (!IsStruct(*field)) return field;
  arrow::FieldVector members = field->type()->fields();
  for (FieldPtr& member : members) member = WithVariantsForPaths(member);
  return field->WithType(arrow::struct_(members));
}

class Projector {
 public:
  Projector(const arrow::Schema& declared, const arrow::Schema& stored,
            std::span<const RowGroupPtr> row_groups)
      : declared_(declared), stored_(stored), row_groups_(row_groups) {}

  Result<ExpressionPtr> Project(const arrow::Field& wanted, Names column) const {
    column.push_back(wanted.name());
    if (!IsStruct(wanted)) return Parse(Reference(column), declared_);
    std::vector<ExpressionPtr> members;
    for (const FieldPtr& member : wanted.type()->fields()) {
      ARROW_ASSIGN_OR_RAISE(members.emplace_back(),
                            IsPaths(wanted) ? Extract(*member, column) : Project(*member, column));
    }
    ColumnUse witness = WitnessOf(column);
    const auto has_no_null = [&](const RowGroupPtr& rows) {
      return rows->RangeOf(witness).none_null;
    };
    ExpressionPtr shell;
    if (row_groups_.empty() || !std::ranges::all_of(row_groups_, has_no_null)) {
      ARROW_ASSIGN_OR_RAISE(shell, ShellOf(column));
    }
    return std::make_shared<StructOf>(wanted, std::move(members), shell, std::move(witness));
  }

 private:
  static Result<ExpressionPtr> Parse(const std::string& text, const arrow::Schema& schema) {
    ARROW_ASSIGN_OR_RAISE(const auto list, ParseSelect(text, schema));
    return list.front();
  }

  Result<ExpressionPtr> Extract(const arrow::Field& target, const Names& variant) const {
    if (!HasKey(target, kPathKey)) return UsageError(Quoted(target.name()), " names no path");
    ARROW_ASSIGN_OR_RAISE(const std::string path, target.metadata()->Get(kPathKey));
    return Parse(
        fmt::format("{}variant_get({}, {}, {})", HasKey(target, kTryKey) ? "try_" : "",
                    Reference(variant), Enclosed(path, '\''), Enclosed(TypeToString(target), '\'')),
        declared_);
  }

  static Result<ExpressionPtr> ShellOf(const Names& column) {
    arrow::FieldVector fields;
    for (const std::string& name : std::views::reverse(column)) {
      fields = {arrow::field(name, arrow::struct_(fields))};
    }
    return Parse(Reference(column), arrow::Schema(fields));
  }

  /// A small part of a struct that shows where it is NULL. Members are added at the end, so every
  /// file of a table has the first.
  ColumnUse WitnessOf(Names column) const {
    FieldPtr field = arrow::field("", arrow::struct_(stored_.fields()));
    const auto member = [&](const std::string& name) -> FieldPtr {
      if (field == nullptr || field->type()->id() != Type::STRUCT) return nullptr;
      return static_cast<const arrow::StructType&>(*field->type()).GetFieldByName(name);
    };
    for (const std::string& name : column) field = member(name);
    while (field != nullptr && field->type()->id() == Type::STRUCT &&
           field->type()->num_fields() != 0) {
      const bool is_variant = member("metadata") != nullptr &&
                              (member("value") != nullptr || member("typed_value") != nullptr);
      field = is_variant ? member("metadata") : field->type()->field(0);
      column.push_back(field->name());
    }
    return {.column = std::move(column)};
  }

  const arrow::Schema& declared_;
  const arrow::Schema& stored_;
  std::span<const RowGroupPtr> row_groups_;
};

}  // namespace

bool IsSameName(std::string_view a, std::string_view b, bool ignore_case) {
  return ignore_case ? arrow::internal::AsciiEqualsCaseInsensitive(a, b) : a == b;
}

Result<WantedColumns> WantedColumns::Bind(const arrow::Schema& wanted, const arrow::Schema& stored,
                                          std::span<const RowGroupPtr> row_groups,
                                          bool ignore_case) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector spelled,
                        Speller(ignore_case).Members(wanted.fields(), stored.fields()));
  arrow::FieldVector declared = spelled;
  for (FieldPtr& field : declared) field = WithVariantsForPaths(field);
  WantedColumns columns{.declared = arrow::schema(declared)};
  const Projector projector(*columns.declared, stored, row_groups);
  for (const FieldPtr& field : spelled) {
    ARROW_ASSIGN_OR_RAISE(columns.projection.emplace_back(), projector.Project(*field, {}));
  }
  return columns;
}

}  // namespace varlake
