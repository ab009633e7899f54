#include "varlake/table/write/encoded_run.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include "varlake/shredding/conform.h"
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
  ARROW_ASSIGN_OR_RAISE(const RowGroupPtr stored, pages_->Open());
  const std::vector<ColumnUse> uses = {{.column = {column_->name()}}};
  ARROW_ASSIGN_OR_RAISE(const auto reader, stored->Read(uses, stored->BatchRows(uses)));
  const auto schema = arrow::schema({column_});
  std::vector<SpillableBatch> chunks(chunk_rows_.size());
  std::shared_ptr<arrow::Array> unused;
  for (size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    arrow::ArrayVector parts;
    for (int64_t wanted = chunk_rows_[chunk]; wanted != 0;) {
      if (unused == nullptr || unused->length() == 0) {
        ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
        if (batch == nullptr) return Status::IOError("a temporary file has lost rows");
        ARROW_ASSIGN_OR_RAISE(
            unused, Conform(batch->column(0), *column_, RowSelection::All(batch->num_rows()), {}));
      }
      const int64_t taken = parts.emplace_back(unused->Slice(0, wanted))->length();
      unused = unused->Slice(taken);
      wanted -= taken;
    }
    if (IsCheapToLoad(chunk)) continue;
    // Also for one part, since the store would keep all that it is a slice of.
    ARROW_ASSIGN_OR_RAISE(const auto documents, arrow::Concatenate(parts));
    ARROW_ASSIGN_OR_RAISE(chunks[chunk], store_->Put(*arrow::RecordBatch::Make(
                                             schema, documents->length(), {documents})));
  }
  return chunks;
}

}  // namespace varlake
