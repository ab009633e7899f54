#include "varlake/table/write/staging.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <set>

#include "varlake/table/write/early_encoder.h"
#include "varlake/table/write/encoded_run.h"
#include "varlake/table/write/stager.h"

namespace varlake {
namespace {

void WarnOfValues(const TableSpec& spec, const std::set<std::string>& undeclared,
                  StagedInput& staged) {
  for (size_t i = 0; i < spec.columns.size() && staged.num_rows != 0; ++i) {
    if (auto warning = staged.seen[i].Warning(spec.columns[i])) staged.warnings.push_back(*warning);
  }
  if (undeclared.empty()) return;
  std::vector<std::string> lost;
  lost.reserve(undeclared.size());
  for (const std::string& path : undeclared) lost.push_back(Quoted(path));
  staged.warnings.push_back(fmt::format("fields that the schema lacks were not stored, such as {}",
                                        fmt::join(lost, ", ")));
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> StagedChunk::LoadRows() const {
  return encoded.run != nullptr ? encoded.run->Load(encoded.index) : rows.Load();
}

Result<InputPosition> StagedChunk::PositionOf(int64_t row) const {
  ARROW_ASSIGN_OR_RAISE(const auto batch, positions.Load());
  return Load<InputPosition>(
      static_cast<const arrow::FixedSizeBinaryArray&>(*batch->column(0)).Value(row));
}

std::vector<RowChunk> StagedInput::ToWrite(const ChunkLoader& load) const {
  std::vector<RowChunk> result;
  result.reserve(chunks.size());
  for (const StagedChunk& chunk : chunks) {
    const bool is_encoded = chunk.encoded.run != nullptr;
    result.push_back({.rows = chunk.num_rows,
                      .bytes = is_encoded ? chunk.encoded.bytes : chunk.rows.bytes(),
                      .in_memory = !is_encoded && chunk.rows.in_memory(),
                      .is_costly = is_encoded && !EncodedRun::IsCheapToLoad(chunk.encoded.index),
                      .load = [&chunk, load] { return load ? load(chunk) : chunk.LoadRows(); }});
  }
  return result;
}

Result<std::unique_ptr<StagedInput>> StageInput(DocumentReader& reader, const TableSpec& spec,
                                                const arrow::Schema* stored_schema,
                                                const WriteOptions& options, const ReadLimit& limit,
                                                EarlyEncoder* early) {
  const ReadOptions& read = reader.options();
  const bool are_changes = read.format == InputFormat::kDebezium && !read.keeps_envelopes;
  const IntakeRules rules(spec, stored_schema, options.operation, are_changes, read.key_order);
  auto staged = std::make_unique<StagedInput>(options.resources);
  std::vector<SeenKinds> first_kinds;
  std::vector<std::unique_ptr<Stager>> stagers;
  std::vector<DocumentSink*> sinks;
  for (int i = ThreadCount(options.resources.threads); i > 0; --i) {
    ARROW_ASSIGN_OR_RAISE(RowIntake intake, RowIntake::Make(rules));
    auto trial = read.rejects.empty()
                     ? nullptr
                     : std::make_unique<RowTrial>(rules, reader.names(), first_kinds);
    stagers.push_back(std::make_unique<Stager>(*staged, rules, std::move(intake), std::move(trial),
                                               read.keeps_positions, early));
    sinks.push_back(stagers.back().get());
  }
  ARROW_ASSIGN_OR_RAISE(ReadSummary summary, reader.Read(sinks, limit));
  staged->text_bytes = summary.text_bytes;
  staged->rejected = summary.rejected;
  staged->skipped = summary.skipped;
  staged->warnings = std::move(summary.warnings);

  std::map<int64_t, StagedChunk> chunks;
  std::set<std::string> undeclared;
  for (const auto& stager : stagers) stager->Report(chunks, undeclared);
  if (early != nullptr) ARROW_RETURN_NOT_OK(early->Finish(chunks, *staged));
  for (auto& [number, chunk] : chunks) {
    chunk.first_row = std::exchange(staged->num_rows, staged->num_rows + chunk.num_rows);
    staged->chunks.push_back(std::move(chunk));
  }
  if (!rules.deletes) WarnOfValues(spec, undeclared, *staged);
  return staged;
}

}  // namespace varlake
