#include "varlake/hudi/heartbeat.h"

#include <tuple>

#include "varlake/hudi/text.h"
#include "varlake/storage/ticker.h"

namespace varlake::hudi {
namespace {

constexpr std::string_view kFolder = ".heartbeat";

/// Java looks only at the file's time, and leaves its own empty.
constexpr std::string_view kContent = "varlake\n";

/// By default Java beats once a minute, and gives up on a write after two.
constexpr std::chrono::seconds kPeriod(15);

}  // namespace

Result<std::unique_ptr<Heartbeat>> Heartbeat::Start(const TableLocation& table,
                                                    const std::string& instant_time) {
  const std::string path = JoinPath(table.MetaPath(kFolder), instant_time);
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(table.MetaPath(kFolder)));
  ARROW_RETURN_NOT_OK(table.storage->Touch(path, kContent));
  return std::make_unique<Heartbeat>(table.storage, path);
}

Status Heartbeat::Remove(const TableLocation& table, const std::string& instant_time) {
  return table.storage->Discard(JoinPath(table.MetaPath(kFolder), instant_time));
}

Status Heartbeat::RemoveLeftovers(const Timeline& timeline) {
  const TableLocation& table = timeline.table();
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.MetaPath(kFolder)));
  for (const FileEntry& entry : entries) {
    if (entry.is_folder || entry.size == 0 || !IsDigits(entry.name)) continue;
    const Instant* write = timeline.FindWrite(entry.name);
    if (write == nullptr || write->is_completed()) ARROW_RETURN_NOT_OK(Remove(table, entry.name));
  }
  return Status::OK();
}

Heartbeat::Heartbeat(std::shared_ptr<Storage> storage, std::string path)
    : storage_(std::move(storage)),
      path_(std::move(path)),
      beats_(StartTicker(kPeriod, [this] { std::ignore = storage_->Touch(path_, kContent); })) {}

Heartbeat::~Heartbeat() {
  beats_ = {};
  std::ignore = storage_->Discard(path_);
}

}  // namespace varlake::hudi
