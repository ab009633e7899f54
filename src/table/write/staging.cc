#include "varlake/table/write/staging.h"

#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "varlake/ingest/documents.h"
#include "varlake/ingest/row_builder.h"
#include "varlake/table/write/required_values.h"

namespace varlake {
namespace {

using Presence = PathValueCollector::Presence;

Presence PresenceOf(const PathColumn& column, const TableSpec& spec, bool deletes) {
  if (column.in_key || (column.in_ordering && !deletes)) return Presence::kRequired;
  // There a key is unique only within its partition.
  return column.in_partition && deletes && spec.is_foreign ? Presence::kNamed : Presence::kOptional;
}

/// Documents that delete fill only the columns that identify a row, and those just to check them.
Result<std::unique_ptr<RowBuilder>> MakeRowBuilder(const TableSpec& spec, bool deletes,
                                                   KeyOrder key_order) {
  if (!spec.declares_columns()) return RowBuilder::Make("", key_order);
  arrow::FieldVector fields = spec.document_schema->fields();
  std::erase_if(fields, [&](const auto& field) {
    return deletes && std::ranges::none_of(spec.columns, [&](const PathColumn& column) {
             return column.declared && column.path[0] == PathStep(field->name());
           });
  });
  return RowBuilder::Make(arrow::Schema(fields), key_order);
}

class Stager : public DocumentSink {
 public:
  Stager(StagedInput& staged, std::unique_ptr<RowBuilder> rows, const TableSpec& spec,
         const arrow::Schema* stored_schema, bool deletes)
      : staged_(staged), rows_(std::move(rows)), spec_(spec), deletes_(deletes) {
    arrow::FieldVector fields;
    for (const PathColumn& column : spec.columns) {
      const auto stored = stored_schema != nullptr ? column.FieldIn(*stored_schema) : nullptr;
      collectors_.emplace_back(column, stored != nullptr ? stored->type().get() : nullptr,
                               PresenceOf(column, spec, deletes),
                               column.in_key && spec.key.size() == 1);
      fields.push_back(arrow::field(column.name, arrow::binary()));
    }
    value_schema_ = arrow::schema(fields);
    auto row = arrow::field("", arrow::struct_(spec.document_schema->fields()));
    if (spec.declares_columns() && HasRequiredParts(*row)) strict_row_ = std::move(row);
  }

  void StartChunk(size_t text_bytes) override { rows_->Reserve(text_bytes); }

  Status Add(const Variant& document, InputPosition position) override {
    for (PathValueCollector& collector : collectors_) {
      ARROW_RETURN_NOT_OK(collector.Append(document, position));
    }
    ARROW_RETURN_NOT_OK(rows_->Append(document));
    if (deletes_) return CheckOrderingIsWhole();
    if (strict_row_ == nullptr || IsMarkedDeleted()) return Status::OK();
    return CheckRequiredParts(*strict_row_, document.metadata, document.value);
  }

  Status EndChunk(int64_t number) override {
    ARROW_ASSIGN_OR_RAISE(const auto rows, rows_->Finish());
    if (rows->num_rows() == 0) return Status::OK();
    arrow::ArrayVector values;
    for (PathValueCollector& collector : collectors_) {
      ARROW_ASSIGN_OR_RAISE(values.emplace_back(), collector.Finish());
    }
    StagedChunk& chunk = chunks_[number];
    chunk.num_rows = rows->num_rows();
    ARROW_ASSIGN_OR_RAISE(chunk.rows, staged_.row_store.Put(*rows));
    return staged_.value_store.Put(*arrow::RecordBatch::Make(value_schema_, chunk.num_rows, values))
        .Value(&chunk.path_values);
  }

  /// Adds this thread's share to that of the others.
  void Report(std::map<int64_t, StagedChunk>& chunks, std::set<std::string>& undeclared) {
    chunks.merge(chunks_);
    undeclared.insert(rows_->undeclared().begin(), rows_->undeclared().end());
    staged_.seen.resize(collectors_.size());
    for (size_t i = 0; i < collectors_.size(); ++i) staged_.seen[i].Merge(collectors_[i].seen());
  }

 private:
  Status CheckOrderingIsWhole() const {
    size_t given = 0;
    size_t absent = 0;
    for (const size_t index : spec_.ordering) {
      if (spec_.columns[index].in_key) continue;
      ++(collectors_[index].last().type() == VariantType::kNull ? absent : given);
    }
    if (given == 0 || absent == 0) return Status::OK();
    return Status::Invalid("a delete needs all of the ordering values, or none");
  }

  bool IsMarkedDeleted() const {
    return !spec_.columns.empty() && spec_.columns.back().marks_deletes &&
           collectors_.back().last().type() == VariantType::kTrue;
  }

  StagedInput& staged_;
  std::unique_ptr<RowBuilder> rows_;
  const TableSpec& spec_;
  const bool deletes_;
  /// The columns as one struct, if any part of them is required.
  std::shared_ptr<arrow::Field> strict_row_;
  std::vector<PathValueCollector> collectors_;
  std::shared_ptr<arrow::Schema> value_schema_;
  std::map<int64_t, StagedChunk> chunks_;
};

ReadOptions ReadOptionsFor(const TableSpec& spec, const WriteOptions& options) {
  ReadOptions read;
  read.key_order = options.documents.key_order.value_or(
      spec.options.documents.key_order.value_or(KeyOrder::kUtf8));
  read.chunk_bytes = std::clamp<int64_t>(options.resources.memory_limit / 256, 4 << 10, 2 << 20);
  if (options.on_progress) {
    read.on_progress = [&options](int64_t rows, std::optional<double> fraction) {
      options.on_progress({.stage = Progress::Stage::kReading, .rows = rows, .fraction = fraction});
    };
  }
  return read;
}

}  // namespace

std::vector<RowChunk> StagedInput::ToWrite(const ChunkLoader& load) const {
  std::vector<RowChunk> result;
  result.reserve(chunks.size());
  for (const StagedChunk& chunk : chunks) {
    result.push_back({.rows = chunk.num_rows,
                      .bytes = chunk.rows.bytes(),
                      .in_memory = chunk.rows.in_memory(),
                      .load = [&chunk, load] { return load ? load(chunk) : chunk.rows.Load(); }});
  }
  return result;
}

Result<std::unique_ptr<StagedInput>> StageJson(const std::vector<std::string>& inputs,
                                               const TableSpec& spec,
                                               const arrow::Schema* stored_schema,
                                               const WriteOptions& options) {
  auto staged = std::make_unique<StagedInput>(options.resources);
  const ReadOptions read = ReadOptionsFor(spec, options);
  const bool deletes = options.operation == WriteOperation::kDelete;
  std::vector<std::unique_ptr<Stager>> stagers;
  std::vector<DocumentSink*> sinks;
  for (int i = ThreadCount(options.resources.threads); i > 0; --i) {
    ARROW_ASSIGN_OR_RAISE(auto rows, MakeRowBuilder(spec, deletes, read.key_order));
    stagers.push_back(
        std::make_unique<Stager>(*staged, std::move(rows), spec, stored_schema, deletes));
    sinks.push_back(stagers.back().get());
  }
  ARROW_ASSIGN_OR_RAISE(ReadSummary summary, ReadDocuments(inputs, sinks, read));
  staged->text_bytes = summary.text_bytes;
  staged->warnings = std::move(summary.warnings);

  std::map<int64_t, StagedChunk> chunks;
  std::set<std::string> undeclared;
  for (const auto& stager : stagers) stager->Report(chunks, undeclared);
  for (auto& [number, chunk] : chunks) {
    chunk.first_row = std::exchange(staged->num_rows, staged->num_rows + chunk.num_rows);
    staged->chunks.push_back(std::move(chunk));
  }
  for (size_t i = 0; i < spec.columns.size() && staged->num_rows != 0 && !deletes; ++i) {
    if (auto warning = staged->seen[i].Warning(spec.columns[i]))
      staged->warnings.push_back(*warning);
  }
  std::vector<std::string> lost;
  lost.reserve(undeclared.size());
  for (const std::string& path : undeclared) lost.push_back(Quoted(path));
  if (!lost.empty() && !deletes) {
    staged->warnings.push_back(fmt::format(
        "fields that the schema lacks were not stored, such as {}", fmt::join(lost, ", ")));
  }
  return staged;
}

}  // namespace varlake
