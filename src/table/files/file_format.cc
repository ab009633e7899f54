#include "varlake/table/files/file_format.h"

#include "varlake/parquet/writer.h"
#include "varlake/vortex/write/writer.h"

namespace varlake {
namespace {

/// They compress less, but fewer rows come with each.
constexpr int64_t kSmallPageBytes = int64_t{16} << 10;

}  // namespace

Result<std::unique_ptr<PlannedFile>> PlanFile(FileFormat format,
                                              std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts, const ExpectedReads& reads) {
  if (format == FileFormat::kVortex) return vortex::PlanFile(std::move(schema), std::move(layouts));
  ParquetTuning tuning{.searched_columns = reads.key_columns};
  if (reads.narrow_ranges) tuning.page_bytes = kSmallPageBytes;
  return PlanParquetFile(std::move(schema), std::move(layouts), std::move(tuning));
}

}  // namespace varlake
