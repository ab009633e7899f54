#include "varlake/table/write/encoded_run.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "varlake/ingest/row_builder.h"
#include "varlake/shredding/conform.h"
#include "varlake/util/binary_column.h"
#include "varlake/util/stopping.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {

Result<std::shared_ptr<EncodedRun>> EncodedRun::Encode(const arrow::RecordBatchVector& chunks,
                                                       std::shared_ptr<const PlannedFile> plan,
                                                       BatchStore& store, SpillFile& file) {
  auto run = std::make_shared<EncodedRun>();
  run->column_ = VariantField(chunks.front()->column_name(0));
  run->store_ = &store;
  const auto encoder = plan->NewEncoder();
  for (const auto& chunk : chunks) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_RETURN_NOT_OK(encoder->Append(*chunk));
    run->chunk_rows_.push_back(chunk->num_rows());
  }
  ARROW_ASSIGN_OR_RAISE(const auto encoded, encoder->Finish());
  ARROW_ASSIGN_OR_RAISE(run->pages_, ParkedColumn::Park(std::move(plan), *encoded, file));
  ARROW_ASSIGN_OR_RAISE(run->first_, store.Put(*chunks.front()));
  return run;
}

Result<std::shared_ptr<arrow::RecordBatch>> EncodedRun::Load(size_t chunk) {
  if (IsCheapToLoad(chunk)) return first_.Load();
  ARROW_ASSIGN_OR_RAISE(const auto* decoded, decoded_.Get([this] { return Decode(); }));
  return (*decoded)[chunk].Load();
}

Result<std::vector<SpillableBatch>> EncodedRun::Decode() const {
  SpillFile scratch;
  ARROW_ASSIGN_OR_RAISE(const RowGroupPtr stored, pages_->Open(scratch));
  const std::vector<ColumnUse> uses = {{.column = {column_->name()}}};
  ARROW_ASSIGN_OR_RAISE(const auto reader, stored->Read(uses, stored->BatchRows(uses)));
  // As in staging, which keeps each distinct metadata once.
  ARROW_ASSIGN_OR_RAISE(const auto builder, RowBuilder::Make("", KeyOrder::kUtf8));
  std::vector<SpillableBatch> chunks;
  int64_t rows = 0;
  const auto add = [&](std::string_view metadata, std::string_view value) {
    ARROW_ASSIGN_OR_RAISE(const Variant document, Variant::Make(metadata, value));
    ARROW_RETURN_NOT_OK(builder->Append(document));
    if (++rows != chunk_rows_.at(chunks.size())) return Status::OK();
    rows = 0;
    ARROW_ASSIGN_OR_RAISE(const auto chunk, builder->Finish());
    SpillableBatch& kept = chunks.emplace_back();
    return IsCheapToLoad(chunks.size() - 1) ? Status::OK() : store_->Put(*chunk).Value(&kept);
  };
  while (chunks.size() != chunk_rows_.size()) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
    if (batch == nullptr) return Status::IOError("a temporary file has lost rows");
    ARROW_ASSIGN_OR_RAISE(const auto whole, Conform(batch->column(0), *column_,
                                                    RowSelection::All(batch->num_rows()), {}));
    const auto& documents = static_cast<const arrow::StructArray&>(*whole);
    ARROW_ASSIGN_OR_RAISE(const auto metadata, BinaryColumn::Make(documents.field(0)));
    ARROW_ASSIGN_OR_RAISE(const auto values, BinaryColumn::Make(documents.field(1)));
    for (int64_t row = 0; row < documents.length(); ++row) {
      ARROW_RETURN_NOT_OK(add(metadata[row], values[row]));
    }
  }
  return chunks;
}

}  // namespace varlake
