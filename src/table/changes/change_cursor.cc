#include "varlake/table/changes/change_cursor.h"

#include <arrow/buffer.h>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/properties.h"
#include "varlake/hudi/text.h"
#include "varlake/util/not_found.h"

namespace varlake {
namespace {

constexpr const char* kVersionKey = "varlake.cursor.version";
constexpr const char* kVersion = "1";
constexpr const char* kTableKey = "table";
constexpr const char* kPositionKey = "position";
constexpr const char* kInstantKey = "last.instant";
constexpr const char* kCompletionKey = "last.completed";

Result<ChangeCursor> Parse(std::string_view text) {
  Result<hudi::Properties> parsed = hudi::ParseProperties(text);
  hudi::Properties values = parsed.ok() ? *std::move(parsed) : hudi::Properties();
  if (values.contains(kVersionKey) && values[kVersionKey] != kVersion) {
    return Status::NotImplemented("cursor version ", Quoted(values[kVersionKey]), " is unknown");
  }
  for (const char* key : {kVersionKey, kTableKey, kPositionKey, kInstantKey, kCompletionKey}) {
    if (!values.contains(key)) return Status::Invalid("this is not a cursor file");
  }
  ChangeCursor cursor{values[kPositionKey], values[kTableKey], values[kInstantKey],
                      values[kCompletionKey]};
  if ((!cursor.position.empty() && !hudi::IsDigits(cursor.position)) ||
      cursor.position < cursor.completion_time) {
    return Status::Invalid("the cursor's position ", Quoted(cursor.position), " is damaged");
  }
  return cursor;
}

}  // namespace

ChangeCursor ChangeCursor::At(const hudi::Timeline& timeline, std::string position) {
  ChangeCursor cursor{.position = std::move(position), .table_name = timeline.config().name};
  const auto writes = timeline.CompletedBy(cursor.position).CommittedWrites();
  if (!writes.empty()) {
    cursor.instant = writes.back()->time;
    cursor.completion_time = writes.back()->completed_at();
  }
  return cursor;
}

Result<std::optional<ChangeCursor>> ChangeCursor::Load(const std::string& path,
                                                       const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(path));
  if (!entry) {
    // Found out now, and not after all the rows have been delivered.
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    ARROW_ASSIGN_OR_RAISE(const auto parent, storage->Stat(folder.empty() ? "." : folder));
    if (!parent && !storage->is_remote()) {
      return NotFound(path, ": the cursor's folder does not exist");
    }
    return std::nullopt;
  }
  ARROW_ASSIGN_OR_RAISE(const auto content, storage->ReadAll(path));
  ARROW_ASSIGN_OR_RAISE(ChangeCursor cursor, WithContext(Parse(std::string_view(*content)), path));
  if (cursor.table_name != timeline.config().name) {
    return Status::Invalid(path, ": this cursor belongs to another table, ",
                           Quoted(cursor.table_name));
  }
  if (!cursor.instant.empty() &&
      timeline.CompletionTime(cursor.instant) != cursor.completion_time) {
    return Status::Invalid(path, ": this cursor belongs to another table, or the table was rolled ",
                           "back: ", timeline.table().base_path, " has no commit ", cursor.instant);
  }
  return cursor;
}

Status ChangeCursor::Save(const std::string& path) const {
  ARROW_ASSIGN_OR_RAISE(const std::string text,
                        hudi::FormatProperties({{kVersionKey, kVersion},
                                                {kTableKey, table_name},
                                                {kPositionKey, position},
                                                {kInstantKey, instant},
                                                {kCompletionKey, completion_time}}));
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  const std::string temporary = path + "." + hudi::NewFileId() + ".tmp";
  ARROW_RETURN_NOT_OK(storage->Publish(temporary, text));
  const Status status = storage->Replace(temporary, path);
  return status.ok() ? status : status & storage->Remove(temporary);
}

}  // namespace varlake
