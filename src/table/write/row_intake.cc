#include "varlake/table/write/row_intake.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/ingest/connect_values.h"
#include "varlake/table/write/required_values.h"

namespace varlake {
namespace {

using Presence = PathValueCollector::Presence;

constexpr std::string_view kEmptyObject{"\x02\x00\x00", 3};

Presence PresenceOf(const PathColumn& column, const IntakeRules& rules) {
  if (column.in_key) return Presence::kRequired;
  if (column.in_ordering && !rules.deletes && !rules.are_changes) return Presence::kRequired;
  // There a key is unique only within its partition.
  const bool names_row = column.in_partition && rules.deletes && rules.spec.is_foreign;
  return names_row ? Presence::kNamed : Presence::kOptional;
}

bool HasValueAt(const Variant& document, const VariantPath& path) {
  const auto found = FindPath(document.metadata, document.value, path).ValueOr(std::nullopt);
  return found && found->type() != VariantType::kNull;
}

/// Also if the path only leads through such a value.
bool IsUnchangedAt(const Variant& document, std::span<const PathStep> path) {
  for (; !path.empty(); path = path.first(path.size() - 1)) {
    const auto found = FindPath(document.metadata, document.value, path).ValueOr(std::nullopt);
    if (found) return IsUnchangedValue({document.metadata, *found});
  }
  return false;
}

}  // namespace

IntakeRules::IntakeRules(const TableSpec& table, const arrow::Schema* stored,
                         WriteOperation operation, bool takes_changes, KeyOrder order)
    : spec(table),
      stored_schema(stored),
      deletes(operation == WriteOperation::kDelete),
      are_changes(takes_changes),
      key_order(order),
      columns(table.columns) {
  for (PathColumn& column : columns) {
    const bool names_image =
        column.path[0] == PathStep("after") || column.path[0] == PathStep("before");
    if (are_changes && names_image && column.path.size() > 1 && !column.declared) {
      column.path.erase(column.path.begin());
    }
  }
  auto row = arrow::field("", arrow::struct_(spec.document_schema->fields()));
  if (spec.declares_columns() && HasRequiredParts(*row)) strict_row = std::move(row);
}

/// Documents that delete fill only the columns that identify a row, and those just to check them.
Result<std::unique_ptr<RowBuilder>> IntakeRules::MakeRowBuilder() const {
  if (!spec.declares_columns()) return RowBuilder::Make("", key_order);
  arrow::FieldVector fields = spec.document_schema->fields();
  std::erase_if(fields, [&](const auto& field) {
    return deletes && std::ranges::none_of(columns, [&](const PathColumn& column) {
             return column.declared && column.path[0] == PathStep(field->name());
           });
  });
  return RowBuilder::Make(arrow::Schema(fields), key_order);
}

std::shared_ptr<arrow::DataType> IntakeRules::StoredType(size_t column) const {
  const auto field = stored_schema != nullptr ? columns[column].FieldIn(*stored_schema) : nullptr;
  return field != nullptr ? field->type() : nullptr;
}

Result<RowIntake> RowIntake::Make(const IntakeRules& rules) {
  RowIntake intake(rules);
  ARROW_ASSIGN_OR_RAISE(intake.rows_, rules.MakeRowBuilder());
  for (size_t i = 0; i < rules.columns.size(); ++i) {
    const PathColumn& column = rules.columns[i];
    intake.collectors_.emplace_back(column, rules.StoredType(i).get(), PresenceOf(column, rules),
                                    column.in_key && rules.spec.key.size() == 1);
  }
  return intake;
}

Status RowIntake::Add(const Variant& document, InputPosition position) {
  ARROW_RETURN_NOT_OK(AddPathValues(document, position));
  ARROW_RETURN_NOT_OK(rows_->Append(document));
  if (rules_->deletes) return CheckOrderingIsWhole();
  if (rules_->strict_row == nullptr || IsMarkedDeleted()) return Status::OK();
  return CheckRequiredParts(*rules_->strict_row, document.metadata, document.value);
}

Status RowIntake::Add(const Change& change, InputPosition position) {
  for (size_t i = 0; i < collectors_.size(); ++i) {
    ARROW_RETURN_NOT_OK(AddPathValue(i, change, position));
  }
  if (change.deletes) {
    ARROW_ASSIGN_OR_RAISE(const Variant nothing, Variant::Make(kEmptyMetadata, kEmptyObject));
    return rows_->Append(nothing);
  }
  if (change.has_unchanged_values && rules_->spec.declares_columns()) {
    return AddWithoutUnchangedValues(change.row);
  }
  ARROW_RETURN_NOT_OK(rows_->Append(change.row));
  if (rules_->strict_row == nullptr) return Status::OK();
  return CheckRequiredParts(*rules_->strict_row, change.row.metadata, change.row.value);
}

Status RowIntake::AddPathValue(size_t column, const Change& change, InputPosition position) {
  const PathColumn& wanted = rules_->columns[column];
  const bool orders = wanted.in_ordering && !wanted.in_key;
  // Where a database logs only the key of a deleted row, its other columns come as zeros.
  Variant holder = change.deletes && orders ? Variant{} : change.row;
  if (!HasValueAt(holder, wanted.path) && (change.deletes || !wanted.declared)) {
    const auto other = std::ranges::find_if(
        change.context, [&](const Variant& part) { return HasValueAt(part, wanted.path); });
    if (other != change.context.end()) holder = *other;
  }
  if (change.has_unchanged_values && !change.deletes && IsUnchangedAt(holder, wanted.path)) {
    return Status::Invalid(wanted.Describe(), " was left out of the event as unchanged; give the ",
                           "source table REPLICA IDENTITY FULL");
  }
  ARROW_RETURN_NOT_OK(collectors_[column].Append(holder, position));
  if (change.deletes || !orders || collectors_[column].last().type() != VariantType::kNull) {
    return Status::OK();
  }
  return Status::Invalid(wanted.Describe(), " is in neither the row nor its event");
}

Status RowIntake::AddWithoutUnchangedValues(const Variant& row) {
  builder_.Reset();
  const VariantBuilder::Container object = builder_.BeginContainer();
  ARROW_RETURN_NOT_OK(VisitFields(row, [&](std::string_view name, const Variant& field) {
    if (IsUnchangedValue(field)) return Status::OK();
    builder_.AddField(object, name);
    return builder_.AppendCopy(field.metadata, field.value);
  }));
  ARROW_RETURN_NOT_OK(builder_.EndObject(object));
  ARROW_ASSIGN_OR_RAISE(const Variant known, Built(builder_));
  return rows_->Append(known);
}

Status RowIntake::CheckOrderingIsWhole() const {
  size_t given = 0;
  size_t absent = 0;
  for (const size_t index : rules_->spec.ordering) {
    if (rules_->columns[index].in_key) continue;
    ++(collectors_[index].last().type() == VariantType::kNull ? absent : given);
  }
  if (given == 0 || absent == 0) return Status::OK();
  return Status::Invalid("a delete needs all of the ordering values, or none");
}

bool RowIntake::IsMarkedDeleted() const {
  return !collectors_.empty() && rules_->columns.back().marks_deletes &&
         collectors_.back().last().type() == VariantType::kTrue;
}

}  // namespace varlake
