#include "varlake/table/files/avro_spool.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "varlake/hudi/avro_encoder.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/util/row_selection.h"

namespace varlake {

Status AvroSpool::Fill(std::span<const RowChunk> chunks,
                       std::span<const int32_t> destination_of_row, const std::vector<bool>& wanted,
                       const hudi::AvroType& schema, int threads, const Completer& complete) {
  std::vector<int64_t> starts = {0};
  for (const RowChunk& chunk : chunks) starts.push_back(starts.back() + chunk.rows);
  return ParallelFor(std::ssize(chunks), threads, [&](int64_t chunk, int /*worker*/) {
    std::map<size_t, std::vector<int32_t>> rows_of;
    for (int32_t row = 0; row < chunks[chunk].rows; ++row) {
      const int32_t destination = destination_of_row[starts[chunk] + row];
      if (destination >= 0 && wanted[destination]) rows_of[destination].push_back(row);
    }
    if (rows_of.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto all, chunks[chunk].load());
    Part part{.chunk = chunk};
    for (const auto& [destination, rows] : rows_of) {
      part.destination = destination;
      ARROW_ASSIGN_OR_RAISE(part.rows, TakeRows(*all, rows));
      ARROW_ASSIGN_OR_RAISE(const auto completed, complete ? complete(part) : part.rows);
      ARROW_RETURN_NOT_OK(Add(part, *completed, schema));
      part.first_row += std::ssize(rows);
    }
    return Status::OK();
  });
}

Status AvroSpool::Add(const Part& part, const arrow::RecordBatch& rows,
                      const hudi::AvroType& schema) {
  ARROW_ASSIGN_OR_RAISE(const auto encoder, hudi::AvroRowEncoder::Make(schema, rows));
  const auto keys = std::static_pointer_cast<arrow::StringArray>(
      rows.GetColumnByName(std::string(hudi::kRecordKeyColumn)));
  hudi::AvroWriter run;
  hudi::AvroWriter datum;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    datum.Clear();
    ARROW_RETURN_NOT_OK(encoder.Encode(row, datum));
    run.Bytes(keys != nullptr ? keys->GetView(row) : "");
    run.Bytes(datum.view());
  }
  const std::string_view bytes = run.view();
  ARROW_ASSIGN_OR_RAISE(const SpillFile::Extent extent, file_.Write({&bytes, 1}));
  const std::scoped_lock lock(mutex_);
  runs_[{part.destination, part.chunk}] = extent;
  return Status::OK();
}

Status AvroSpool::Visit(size_t destination, const std::function<Status(const Record&)>& visit) {
  const auto end = runs_.lower_bound({destination + 1, 0});
  for (auto run = runs_.lower_bound({destination, 0}); run != end; ++run) {
    ARROW_ASSIGN_OR_RAISE(const auto buffer, file_.Read(run->second));
    const std::string_view bytes(*buffer);
    for (hudi::AvroReader in(bytes); in.remaining() > 0;) {
      Record record{.key = in.Bytes(), .datum = in.Bytes()};
      ARROW_RETURN_NOT_OK(in.status());
      record.extent = {.offset = run->second.offset + (record.datum.data() - bytes.data()),
                       .size = std::ssize(record.datum)};
      ARROW_RETURN_NOT_OK(visit(record));
    }
  }
  return Status::OK();
}

}  // namespace varlake
