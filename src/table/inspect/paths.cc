#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <deque>

#include "varlake/ingest/documents.h"
#include "varlake/ingest/row_builder.h"
#include "varlake/inspect.h"
#include "varlake/shredding/shred_batch.h"
#include "varlake/table/inspect/path_census.h"
#include "varlake/table/inspect/path_report.h"
#include "varlake/table/inspect/row_walk.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/stored_options.h"
#include "varlake/table/time_travel.h"
#include "varlake/table/write/write_input.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

/// A census for each thread, and what they share.
class Survey {
 public:
  Survey(const arrow::Schema& schema, const Resources& resources) {
    const int threads = ThreadCount(resources.threads);
    const int64_t share = std::max<int64_t>(resources.memory_limit / 8, 1 << 20);
    const std::vector<std::string> places = VariantPlaces(schema);
    for (const std::string& place : places) samples_.try_emplace(place, share / std::ssize(places));
    for (int i = 0; i < threads; ++i) {
      censuses_.emplace_back(schema, samples_, std::max<int64_t>(share / threads, 1 << 20));
    }
  }

  int threads() const { return static_cast<int>(censuses_.size()); }
  PathCensus& operator[](int worker) { return censuses_[worker]; }

  /// Leaves all counts in the first census, and runs inference on the samples.
  Status Finish(PathContext& context) {
    for (; censuses_.size() > 1; censuses_.pop_back()) {
      censuses_.front().Absorb(std::move(censuses_.back()));
    }
    for (const auto& [place, sample] : samples_) {
      ARROW_RETURN_NOT_OK(sample.AddTo(context.inference[place]));
    }
    return Status::OK();
  }

 private:
  VariantSamples samples_;
  std::deque<PathCensus> censuses_;
};

class CensusSink final : public DocumentSink {
 public:
  CensusSink(PathCensus& census, std::unique_ptr<RowBuilder> rows)
      : census_(census), rows_(std::move(rows)) {}

  void StartChunk(size_t text_bytes) override { rows_->Reserve(text_bytes); }
  Status Add(const Variant& document, InputPosition /*position*/) override {
    return rows_->Append(document);
  }
  Status EndChunk(int64_t number) override {
    ARROW_ASSIGN_OR_RAISE(const auto rows, rows_->Finish());
    return census_.Add(*rows, number);
  }

 private:
  PathCensus& census_;
  std::unique_ptr<RowBuilder> rows_;
};

PathNode* FindVariant(PathNode& node, const std::string& place, const std::string& wanted) {
  if (node.kind == PathNode::Kind::kVariant) return place == wanted ? &node : nullptr;
  if (node.element != nullptr) return FindVariant(*node.element, ElementPlace(place), wanted);
  for (const auto& [name, field] : node.fields) {
    PathNode* found = FindVariant(*field, place.empty() ? name : MemberPlace(place, name), wanted);
    if (found != nullptr) return found;
  }
  return nullptr;
}

void MarkPin(const TablePins::Entry& pin, PathNode& root) {
  PathNode* node = FindVariant(root, "", pin.place);
  if (node == nullptr) return;
  for (const PathStep& step : pin.path) {
    const auto* name = std::get_if<std::string>(&step);
    PathNode::Ptr& child = name != nullptr ? node->fields[*name] : node->element;
    if (child == nullptr) child = std::make_unique<PathNode>();
    node = child.get();
    node->leads_to_pin = true;
  }
  node->is_pinned = true;
}

Result<std::shared_ptr<arrow::RecordBatch>> Report(PathNode& root, const PathContext& context,
                                                   const PathsOptions& options) {
  if (!options.all_keys) FoldMaps(root);
  return ReportPaths(root, context);
}

Result<std::shared_ptr<arrow::RecordBatch>> PathsOfJson(const std::vector<std::string>& inputs,
                                                        const PathsOptions& options) {
  if (!options.variant_columns.empty()) return UsageError("--variant does not apply to JSON");
  const DocumentOptions& documents = options.documents;
  ARROW_ASSIGN_OR_RAISE(const auto schema, DocumentSchema(documents.schema));
  PathContext context{.leaves = LeafColumns(ReadMeter()), .is_stored = false};
  ARROW_ASSIGN_OR_RAISE(context.forced, ForcedLayouts(documents.shredding, *schema));

  Survey survey(*schema, options.resources);
  std::deque<CensusSink> sinks;
  std::vector<DocumentSink*> pointers;
  for (int i = 0; i < survey.threads(); ++i) {
    ARROW_ASSIGN_OR_RAISE(auto rows, RowBuilder::Make(documents.schema, KeyOrder::kUtf8));
    pointers.push_back(&sinks.emplace_back(survey[i], std::move(rows)));
  }
  ReadOptions read = ReadOptionsFor({.documents = documents, .resources = options.resources}, {});
  // As for a table with a key.
  read.keeps_envelopes = false;
  ARROW_ASSIGN_OR_RAISE(const auto files, ExpandInputs(inputs, documents.rejects));
  ARROW_RETURN_NOT_OK(ReadDocuments(files, pointers, read));
  ARROW_RETURN_NOT_OK(survey.Finish(context));

  Layouts layouts = context.forced;
  for (const auto& [place, sampler] : context.inference)
    layouts.try_emplace(place, sampler.Choose());
  survey[0].NoteColumns(*ShreddedSchema(*schema, layouts));
  return Report(survey[0].root(), context, options);
}

/// `table` is null for plain files.
Result<std::shared_ptr<arrow::RecordBatch>> PathsOfStored(const ScanSource& source,
                                                          const ReadMeter& meter,
                                                          const hudi::TableLocation* table,
                                                          const PathsOptions& options) {
  if (!options.documents.schema.empty() || !options.documents.shredding.empty() ||
      !options.documents.records.empty()) {
    return UsageError("--schema, --shredding and --records apply only to JSON");
  }
  ARROW_ASSIGN_OR_RAISE(const auto reader, RowReader::Make("*", *source.schema, source.hidden));
  Survey survey(*reader.schema(), options.resources);
  const auto count = [&](const RowGroupVisit& visit) {
    ARROW_ASSIGN_OR_RAISE(const auto* live_rows, visit.slice->LiveRows(visit.index));
    return reader.Read(visit.rows(), live_rows, [&](const RowReader::Batch& batch) -> Result<bool> {
      const std::array<uint64_t, 3> where = {visit.slice_number, visit.index,
                                             static_cast<uint64_t>(batch.first_row)};
      survey[visit.worker].NoteColumns(*batch.stored);
      ARROW_RETURN_NOT_OK(survey[visit.worker].Add(*batch.values, HashBytes(BytesOf(where))));
      return true;
    });
  };
  ARROW_RETURN_NOT_OK(VisitRowGroups(source, survey.threads(), count));
  PathContext context{.leaves = LeafColumns(meter)};
  ARROW_RETURN_NOT_OK(survey.Finish(context));
  if (table != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const auto remembered, LoadOptions(*table));
    const DocumentOptions documents = remembered.value_or(WriteOptions()).documents;
    ARROW_ASSIGN_OR_RAISE(context.forced, ForcedLayouts(documents.shredding, *source.schema));
    ARROW_ASSIGN_OR_RAISE(const TablePins pins, TablePins::Load(*table));
    for (const TablePins::Entry& pin : pins.entries()) MarkPin(pin, survey[0].root());
  }
  return Report(survey[0].root(), context, options);
}

/// Whether the path is a file of columns, or a folder that has one.
Result<bool> HasColumnarFile(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(path));
  // A pipe shows as empty, and must not lose its first bytes.
  if (!entry || (!entry->is_folder && entry->size < 4)) return false;
  if (!entry->is_folder) {
    ARROW_ASSIGN_OR_RAISE(const auto file, storage->OpenForRead(path));
    ARROW_ASSIGN_OR_RAISE(const auto magic, file->ReadAt(0, 4));
    return std::string_view(*magic) == "PAR1" || std::string_view(*magic) == "VTXF";
  }
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage->List(path));
  for (const FileEntry& inner : entries) {
    if (inner.name.starts_with('.')) continue;
    ARROW_ASSIGN_OR_RAISE(const bool has_one, HasColumnarFile(JoinPath(path, inner.name)));
    if (has_one) return true;
  }
  return false;
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> Paths(const std::vector<std::string>& sources,
                                                  const PathsOptions& options) {
  if (sources.empty()) return UsageError("name a table, or files");
  if (sources[0] == "-") return PathsOfJson(sources, options);
  ARROW_ASSIGN_OR_RAISE(const auto timeline, FindTimeline(sources[0]));
  if (!timeline) {
    ARROW_ASSIGN_OR_RAISE(const bool is_columnar, HasColumnarFile(sources[0]));
    if (!is_columnar) return PathsOfJson(sources, options);
  }
  const auto meter = std::make_shared<ReadMeter>();
  ARROW_ASSIGN_OR_RAISE(
      const ScanSource source,
      ScanSource::Open(sources, {.variant_columns = options.variant_columns}, meter));
  return PathsOfStored(source, *meter, timeline ? &timeline->table() : nullptr, options);
}

}  // namespace varlake
