#include "varlake/table/upkeep/retired_groups.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include "varlake/hudi/file_name.h"
#include "varlake/parquet/writer.h"
#include "varlake/shredding/unmarked_layout.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// These threads only wait for the disk, which serves their syncs together.
constexpr int kFilesAtOnce = 32;

Result<std::shared_ptr<arrow::Buffer>> FileWithoutRows(
    const std::shared_ptr<arrow::Schema>& schema) {
  ARROW_ASSIGN_OR_RAISE(Layouts layouts, ForcedLayouts({kUnmarked}, *schema));
  ARROW_ASSIGN_OR_RAISE(const auto plan, PlanParquetFile(schema, std::move(layouts)));
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create());
  ARROW_RETURN_NOT_OK(plan->NewWriter(out)->Finish());
  return out->Finish();
}

}  // namespace

Status RetireGroups(const Snapshot& table, std::string_view time,
                    const std::vector<hudi::FileGroupId>& groups) {
  if (groups.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto content, FileWithoutRows(table.schema));
  const hudi::TableLocation& location = table.timeline.table();
  return ParallelFor(std::ssize(groups), kFilesAtOnce, [&](int64_t i, int /*worker*/) {
    const auto& [partition, file_id] = groups[i];
    const hudi::BaseFileName name{file_id, std::string(time), hudi::kRetirementToken};
    const Status status = location.storage->Publish(
        location.Path(JoinPath(partition, name.ToString())), std::string_view(*content));
    return status.IsAlreadyExists() ? Status::OK() : status;
  });
}

}  // namespace varlake
