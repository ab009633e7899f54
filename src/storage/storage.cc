#include "varlake/storage/storage.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "varlake/storage/s3/s3_storage.h"

namespace varlake {

Result<std::shared_ptr<arrow::Buffer>> Storage::ReadAll(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, OpenForRead(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  return WithContext(file->ReadAt(0, size), path);
}

Status Storage::RemoveTree(const std::string& folder) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, List(folder));
  for (const FileEntry& entry : entries) {
    const std::string path = JoinPath(folder, entry.name);
    ARROW_RETURN_NOT_OK(entry.is_folder ? RemoveTree(path) : Remove(path));
  }
  return Remove(folder);
}

bool IsUrl(std::string_view path) {
  const size_t scheme_end = path.find("://");
  return scheme_end != std::string_view::npos && scheme_end + 1 == path.find('/');
}

Result<std::shared_ptr<Storage>> StorageFor(std::string_view path) {
  if (path.starts_with("s3://") || path.starts_with("s3a://")) return s3::OpenStorage(path);
  if (IsUrl(path)) {
    // The rest may hold a password.
    return Status::NotImplemented("only local paths and s3:// are supported, not ",
                                  path.substr(0, path.find(':')), "://");
  }
  return LocalStorage();
}

Result<std::shared_ptr<arrow::Buffer>> ReadIntoBuffer(arrow::io::InputStream& stream,
                                                      int64_t size) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size));
  ARROW_ASSIGN_OR_RAISE(const int64_t count, stream.Read(size, buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(count));
  return buffer;
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !name.empty() && path.back() != '/') path += '/';
  return path.append(name);
}

}  // namespace varlake
