#include "varlake/hudi/rolled_back.h"

#include "varlake/hudi/text.h"

namespace varlake::hudi {
namespace {

std::string FolderOf(const TableLocation& table) {
  return table.MetaPath(".aux/varlake/rolled_back");
}

}  // namespace

Status RememberRollback(const TableLocation& table, const std::string& time) {
  if (!table.storage->is_remote()) return Status::OK();
  return table.storage->Touch(JoinPath(FolderOf(table), time), "");
}

Result<std::set<std::string>> RolledBackTimes(const TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(FolderOf(table)));
  std::set<std::string> times;
  for (const FileEntry& entry : entries) {
    if (IsDigits(entry.name)) times.insert(entry.name);
  }
  return times;
}

}  // namespace varlake::hudi
