#include "vortex_write.h"

#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "varlake/table/files/file_format.h"
#include "varlake/util/parallel.h"

namespace varlake::bench {
namespace {

/// Each batch is a row group, as Distribute() would make them.
Status WriteRowGroups(const arrow::RecordBatchVector& batches, const std::string& path,
                      int threads) {
  ARROW_ASSIGN_OR_RAISE(const auto plan, PlanFile(FileFormat::kVortex, batches[0]->schema(), {}));
  std::vector<std::shared_ptr<const EncodedRows>> row_groups(batches.size());
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(batches), threads, [&](int64_t i, int /*worker*/) {
    const auto encoder = plan->NewEncoder();
    ARROW_RETURN_NOT_OK(encoder->Append(*batches[i]));
    return encoder->Finish().Value(&row_groups[i]);
  }));
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::FileOutputStream::Open(path));
  const auto writer = plan->NewWriter(file);
  for (const auto& row_group : row_groups) ARROW_RETURN_NOT_OK(writer->Append(*row_group));
  ARROW_RETURN_NOT_OK(writer->Finish());
  return file->Close();
}

}  // namespace

arrow::Result<Samples> WriteVortex(const Setting& setting, const std::string& input,
                                   const std::string& output) {
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::ReadableFile::Open(input));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchFileReader::Open(file));
  ARROW_ASSIGN_OR_RAISE(const arrow::RecordBatchVector batches, reader->ToRecordBatches());
  Samples samples;
  for (int round = 0; round < setting.repeats; ++round) {
    const double wall = Now(kWall);
    const double cpu = Now(kCpu);
    ARROW_RETURN_NOT_OK(WriteRowGroups(batches, output, setting.threads));
    samples["wall"].push_back(Now(kWall) - wall);
    samples["cpu"].push_back(Now(kCpu) - cpu);
  }
  return samples;
}

}  // namespace varlake::bench
