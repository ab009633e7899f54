#include <arrow/record_batch.h>

#include <filesystem>

#include "fuzz/fuzz.h"
#include "varlake/expr/json_rows.h"
#include "varlake/hudi/archive.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/avro_block.h"
#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/clean.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/hudi/log_scanner.h"
#include "varlake/hudi/record_positions.h"
#include "varlake/hudi/service_plans.h"

namespace varlake::fuzz {
namespace {

namespace fs = std::filesystem;

Status Print(const Result<std::shared_ptr<arrow::RecordBatch>>& rows) {
  ARROW_RETURN_NOT_OK(rows.status());
  Require((*rows)->Validate());
  ByteBuffer text;
  return WriteJsonLines(text, *(*rows)->Slice(0, 100));
}

/// Each of its files is the input.
hudi::Timeline MakeTimeline() {
  const hudi::TableLocation table{LocalStorage(), ScratchFolder() + "/table"};
  fs::create_directories(table.MetaPath("timeline/history"));
  for (const char* name : {"hoodie.properties", "timeline/history/manifest_1",
                           "timeline/20240101000000001_20240101000000002.deltacommit",
                           "timeline/20240101000000003_20240101000000004.clean",
                           "timeline/20240101000000005.compaction.requested",
                           "timeline/20240101000000006.clean.requested"}) {
    fs::create_hard_link(AsFile(""), table.MetaPath(name));
  }
  Require(table.storage->Publish(table.MetaPath("timeline/history/_version_"), "1"));
  return *hudi::Timeline::Load(table, {.timeline_folder = "timeline"});
}

}  // namespace

/// A container file, or else a schema, a newline and the content of a data block.
Status FuzzAvro(std::string_view bytes) {
  if (hudi::IsAvroContainer(bytes)) return hudi::ReadAvroContainer(bytes).status();
  const std::string_view schema = TakePart(bytes, '\n');
  ARROW_UNUSED(hudi::AvroToArrowSchema(schema));
  ARROW_UNUSED(hudi::WithMetaFields(schema));
  return Print(hudi::DecodeAvroBlock(bytes, schema));
}

/// A log or change file, or the header of record positions.
Status FuzzLog(std::string_view bytes) {
  ARROW_UNUSED(hudi::DecodeRecordPositions(bytes, 3));
  const std::string path = AsFile(bytes);
  ARROW_ASSIGN_OR_RAISE(const auto blocks, hudi::ScanLogFile(*LocalStorage(), path));
  for (const hudi::StoredBlock& stored : blocks) {
    if (!stored.damage.empty()) continue;
    Require(stored.content_offset + stored.content_size <= std::ssize(bytes), "a block's place");
    const hudi::LogBlock block{.schema = std::string(stored.Header(hudi::HeaderKey::kSchema)),
                               .path = path,
                               .offset = stored.content_offset,
                               .length = stored.content_size};
    if (stored.type == hudi::BlockType::kDelete) {
      ARROW_UNUSED(hudi::ReadDeleteBlock(*LocalStorage(), block));
    } else if (stored.type != hudi::BlockType::kParquetData) {
      ARROW_UNUSED(Print(hudi::ReadAvroBlock(*LocalStorage(), block)));
    }
  }
  return Status::OK();
}

/// The bytes are tried as each kind of file under `.hoodie/`, and as each kind of name.
Status FuzzTimeline(std::string_view bytes) {
  ARROW_UNUSED(hudi::Instant::FromFileName(bytes));
  ARROW_UNUSED(hudi::BaseFileName::Parse(bytes));
  ARROW_UNUSED(hudi::LogFileName::Parse(bytes));
  ARROW_UNUSED(hudi::InstantTimeAfter(bytes, {}, hudi::TimeZone::kUtc));

  static const hudi::Timeline kTimeline = MakeTimeline();
  AsFile(bytes);
  // A copy would share what the last input left in its caches.
  ARROW_ASSIGN_OR_RAISE(const auto timeline,
                        hudi::Timeline::Load(kTimeline.table(), kTimeline.config()));
  ARROW_UNUSED(hudi::LoadTableConfig(timeline.table()));
  ARROW_UNUSED(timeline.WithArchive());
  ARROW_UNUSED(hudi::EarliestRetainedTime(timeline));
  ARROW_UNUSED(hudi::ReadCleanPlan(timeline, timeline.instants().back()));
  ARROW_UNUSED(hudi::GroupsInPendingCompactions(timeline));
  return timeline.ReadSchema().status();
}

}  // namespace varlake::fuzz
