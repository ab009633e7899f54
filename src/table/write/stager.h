#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "varlake/table/write/row_intake.h"
#include "varlake/table/write/staging.h"

namespace varlake {

/// Tries documents before they are staged, so that one can be rejected without leaving a trace.
class RowTrial {
 public:
  /// `first` is shared by all threads, and gets the kinds of the first document that passes,
  /// which decide a new table's types. The reader runs one thread until then.
  RowTrial(const IntakeRules& rules, const std::vector<std::string>& inputs,
           std::vector<SeenKinds>& first)
      : rules_(rules), inputs_(inputs), first_(first) {}

  /// For a Variant or a Change.
  template <typename Document>
  Status Try(const Document& document, InputPosition position) {
    if (!intake_) {
      ARROW_ASSIGN_OR_RAISE(intake_, RowIntake::Make(rules_));
    }
    Status status = intake_->Add(document, position);
    if (status.ok()) status = CheckTypes(position);
    if (!status.ok()) Reset();
    return status;
  }

  /// Frees what the trials have gathered.
  void Reset() { intake_.reset(); }

 private:
  Status CheckTypes(InputPosition position);

  const IntakeRules& rules_;
  const std::vector<std::string>& inputs_;
  std::vector<SeenKinds>& first_;
  std::optional<RowIntake> intake_;
};

/// Stages the documents of one thread.
class Stager : public DocumentSink {
 public:
  Stager(StagedInput& staged, const IntakeRules& rules, RowIntake intake,
         std::unique_ptr<RowTrial> trial, bool keeps_positions, EarlyEncoder* early);

  void StartChunk(size_t text_bytes) override { intake_.rows().Reserve(text_bytes); }
  Status Add(const Variant& document, InputPosition position) override;
  Status AddChange(const Change& change, InputPosition position) override;
  std::shared_ptr<arrow::RecordBatch> TakeColumns(const arrow::RecordBatch& rows) override;
  Status EndChunk(int64_t number) override;

  /// Adds this thread's share to that of the others.
  void Report(std::map<int64_t, StagedChunk>& chunks, std::set<std::string>& undeclared);

 private:
  template <typename Document>
  Status AddCarefully(const Document& document, InputPosition position);

  StagedInput& staged_;
  /// If not null, it takes the rows.
  EarlyEncoder* early_;
  const IntakeRules& rules_;
  RowIntake intake_;
  /// Null unless rejects are saved.
  std::unique_ptr<RowTrial> trial_;
  const bool keeps_positions_;
  /// The chunk's rows, if they came as columns.
  std::shared_ptr<arrow::RecordBatch> columns_;
  /// None of the three above applies.
  bool is_plain_;
  std::shared_ptr<arrow::Schema> value_schema_;
  StagedChunk chunk_;
  /// An InputPosition for each row.
  ByteBuffer positions_;
  std::map<int64_t, StagedChunk> chunks_;
};

}  // namespace varlake
