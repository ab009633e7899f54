#include "varlake/table/write/stager.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/ingest/connect_values.h"
#include "varlake/ingest/typed_rows.h"
#include "varlake/table/write/early_encoder.h"

namespace varlake {

Status RowTrial::CheckTypes(InputPosition position) {
  const std::vector<PathValueCollector>& collectors = intake_->collectors();
  for (size_t i = 0; i < collectors.size(); ++i) {
    const PathColumn& column = rules_.columns[i];
    const auto stored = rules_.StoredType(i);
    const bool can_be_text = column.in_key || !column.in_ordering;
    if (column.declared ||
        (can_be_text && (stored == nullptr || stored->id() != arrow::Type::BOOL))) {
      continue;
    }
    SeenKinds seen = collectors[i].seen();
    if (!first_.empty()) seen.Merge(first_[i]);
    const auto type = seen.Widen(column, stored != nullptr ? stored : seen.ChooseType(column));
    const Status status = seen.Check(column, *type, inputs_);
    if (status.ok()) continue;
    // The reader says where.
    const std::string place = DescribePosition(inputs_, position) + ": ";
    const std::string& message = status.message();
    return status.WithMessage(message.substr(message.starts_with(place) ? place.size() : 0));
  }
  if (first_.empty()) {
    for (const PathValueCollector& collector : collectors) first_.push_back(collector.seen());
  }
  return Status::OK();
}

Stager::Stager(StagedInput& staged, const IntakeRules& rules, RowIntake intake,
               std::unique_ptr<RowTrial> trial, bool keeps_positions, EarlyEncoder* early)
    : staged_(staged),
      early_(early),
      rules_(rules),
      intake_(std::move(intake)),
      trial_(std::move(trial)),
      keeps_positions_(keeps_positions),
      is_plain_(trial_ == nullptr && !keeps_positions) {
  arrow::FieldVector fields;
  for (const PathColumn& column : rules.columns) {
    fields.push_back(arrow::field(column.name, arrow::binary()));
  }
  value_schema_ = arrow::schema(fields);
}

template <typename Document>
Status Stager::AddCarefully(const Document& document, InputPosition position) {
  if (trial_ != nullptr) ARROW_RETURN_NOT_OK(trial_->Try(document, position));
  if (keeps_positions_) positions_.AppendValue(position);
  if constexpr (std::is_same_v<Document, Variant>) {
    if (columns_ != nullptr) return intake_.AddPathValues(document, position);
  }
  return intake_.Add(document, position);
}

Status Stager::Add(const Variant& document, InputPosition position) {
  return is_plain_ ? intake_.Add(document, position) : AddCarefully(document, position);
}

Status Stager::AddChange(const Change& change, InputPosition position) {
  ARROW_RETURN_NOT_OK(AddCarefully(change, position));
  const auto row = static_cast<int32_t>(chunk_.deletes.size());
  chunk_.deletes.push_back(change.deletes);
  if (!change.has_unchanged_values) return Status::OK();
  return VisitFields(change.row, [&](std::string_view name, const Variant& field) {
    if (IsUnchangedValue(field)) chunk_.unchanged[std::string(name)].push_back(row);
    return Status::OK();
  });
}

std::shared_ptr<arrow::RecordBatch> Stager::TakeColumns(const arrow::RecordBatch& rows) {
  // These check rows one by one, or may have to leave some out.
  if (trial_ != nullptr || rules_.deletes || rules_.strict_row != nullptr) return nullptr;
  columns_ = CopyAsColumns(rows, rules_.spec.document_schema);
  if (columns_ == nullptr) return nullptr;
  is_plain_ = false;
  std::vector<int> on_paths;
  for (int i = 0; i < columns_->num_columns(); ++i) {
    const PathStep name(columns_->column_name(i));
    const auto leads_there = [&](const PathColumn& column) { return column.path[0] == name; };
    if (std::ranges::any_of(rules_.columns, leads_there)) on_paths.push_back(i);
  }
  return columns_->SelectColumns(on_paths).ValueOr(columns_);
}

Status Stager::EndChunk(int64_t number) {
  if (trial_ != nullptr) trial_->Reset();
  is_plain_ = trial_ == nullptr && !keeps_positions_;
  ARROW_ASSIGN_OR_RAISE(const auto rows, columns_ != nullptr ? std::exchange(columns_, nullptr)
                                                             : intake_.rows().Finish());
  if (rows->num_rows() == 0) {
    return early_ != nullptr ? early_->Add(number, rows, {}, staged_) : Status::OK();
  }
  arrow::ArrayVector values;
  for (PathValueCollector& collector : intake_.collectors()) {
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), collector.Finish());
  }
  StagedChunk& chunk = chunks_[number] = std::exchange(chunk_, {});
  chunk.num_rows = rows->num_rows();
  ARROW_RETURN_NOT_OK(early_ != nullptr ? early_->Add(number, rows, values, staged_)
                                        : staged_.row_store.Put(*rows).Value(&chunk.rows));
  if (keeps_positions_) {
    const auto positions = std::make_shared<arrow::FixedSizeBinaryArray>(
        arrow::fixed_size_binary(sizeof(InputPosition)), chunk.num_rows, positions_.Finish());
    const auto schema = arrow::schema({arrow::field("position", positions->type())});
    ARROW_ASSIGN_OR_RAISE(chunk.positions, staged_.value_store.Put(*arrow::RecordBatch::Make(
                                               schema, chunk.num_rows, {positions})));
  }
  return staged_.value_store.Put(*arrow::RecordBatch::Make(value_schema_, chunk.num_rows, values))
      .Value(&chunk.path_values);
}

void Stager::Report(std::map<int64_t, StagedChunk>& chunks, std::set<std::string>& undeclared) {
  chunks.merge(chunks_);
  undeclared.insert(intake_.rows().undeclared().begin(), intake_.rows().undeclared().end());
  const std::vector<PathValueCollector>& collectors = intake_.collectors();
  staged_.seen.resize(collectors.size());
  for (size_t i = 0; i < collectors.size(); ++i) staged_.seen[i].Merge(collectors[i].seen());
}

}  // namespace varlake
