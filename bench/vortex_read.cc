#include "vortex_read.h"

#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>

#include "varlake/table.h"
#include "varlake/vortex.h"

namespace varlake::bench {
namespace {

using Rows = arrow::Result<std::shared_ptr<arrow::Table>>;

Rows ReadOnce(const Setting& setting, std::span<const std::string> arguments) {
  if (arguments.size() == 3 && arguments[0] == "scan") {
    ARROW_ASSIGN_OR_RAISE(const auto reader,
                          Scan({setting.table}, {.select = arguments[1],
                                                 .where = arguments[2],
                                                 .resources = {.threads = setting.threads}}));
    return reader->ToTable();
  }
  std::vector<int64_t> rows;
  for (const std::string& row : arguments.subspan(1)) rows.push_back(std::stoll(row));
  ARROW_ASSIGN_OR_RAISE(const auto mapped, arrow::io::MemoryMappedFile::Open(
                                               setting.table, arrow::io::FileMode::READ));
  ARROW_ASSIGN_OR_RAISE(const VortexFile file, VortexFile::Open(mapped));
  ARROW_ASSIGN_OR_RAISE(const auto batch, file.Take(rows));
  return arrow::Table::FromRecordBatches({batch});
}

arrow::Status Save(const Rows& rows, const std::string& path) {
  ARROW_RETURN_NOT_OK(rows.status());
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::FileOutputStream::Open(path));
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(file, (*rows)->schema()));
  ARROW_RETURN_NOT_OK(writer->WriteTable(**rows));
  return writer->Close();
}

}  // namespace

arrow::Result<Samples> ReadVortex(const Setting& setting, std::span<const std::string> arguments) {
  // This also warms up.
  ARROW_RETURN_NOT_OK(Save(ReadOnce(setting, arguments), setting.scratch));
  Samples samples;
  for (int round = 0; round < setting.repeats; ++round) {
    const double wall = Now(kWall);
    const double cpu = Now(kCpu);
    ARROW_RETURN_NOT_OK(ReadOnce(setting, arguments));
    samples["wall"].push_back(Now(kWall) - wall);
    samples["cpu"].push_back(Now(kCpu) - cpu);
  }
  return samples;
}

}  // namespace varlake::bench
