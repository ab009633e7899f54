#include "varlake/hudi/schema_history.h"

#include <arrow/buffer.h>

#include <map>

#include "varlake/hudi/datum.h"
#include "varlake/hudi/instant.h"

namespace varlake::hudi {
namespace {

/// Pairs the ids and paths of the columns in all versions of a schema.
class ColumnIdentities {
 public:
  Status Add(const Datum& type, const std::string& parent) {
    for (const Datum& field : type["fields"].items()) {
      const std::string path = (parent.empty() ? "" : parent + ".") + field["name"].text();
      const int64_t id = field["id"].integer();
      if (const std::string& other = paths_.try_emplace(id, path).first->second; other != path) {
        return Status::NotImplemented("schema-on-read has given one column the names ",
                                      Quoted(other), " and ", Quoted(path),
                                      "; renamed columns are not supported");
      }
      if (ids_.try_emplace(path, id).first->second != id) {
        return Status::NotImplemented("schema-on-read has given two columns the name ",
                                      Quoted(path), "; reused names are not supported");
      }
      ARROW_RETURN_NOT_OK(Add(field["type"], path));
    }
    for (const char* part : {"element", "key", "value"}) {
      if (!type[part].is_null()) ARROW_RETURN_NOT_OK(Add(type[part], parent + "." + part));
    }
    return Status::OK();
  }

 private:
  std::map<int64_t, std::string> paths_;
  std::map<std::string, int64_t> ids_;
};

}  // namespace

Status CheckSchemaHistory(const TableLocation& table) {
  const std::string folder = table.MetaPath(".schema");
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(folder));
  // Each file holds the whole history up to its time.
  std::string newest;
  for (const FileEntry& entry : entries) {
    const auto instant = Instant::FromFileName(entry.name);
    if (instant && instant->is_completed() && entry.size > 0) newest = JoinPath(folder, entry.name);
  }
  if (newest.empty()) return Status::OK();

  ARROW_ASSIGN_OR_RAISE(const auto content, table.storage->ReadAll(newest));
  ARROW_ASSIGN_OR_RAISE(const Datum history,
                        WithContext(ParseJson(std::string_view(*content)), newest));
  ColumnIdentities columns;
  for (const Datum& schema : history["schemas"].items()) {
    ARROW_RETURN_NOT_OK(WithContext(columns.Add(schema, ""), newest));
  }
  return Status::OK();
}

}  // namespace varlake::hudi
