#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

struct FileEntry {
  std::string name;  ///< Without its folder.
  bool is_folder = false;
  int64_t size = 0;
};

/// Held until destroyed, or until the process ends.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

/// The only door to files, so that tests can stand in it. Errors name the path. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Nothing if the path does not exist.
  virtual Result<std::optional<FileEntry>> Stat(const std::string& path) = 0;

  /// A folder's entries by name. A folder that does not exist has none.
  virtual Result<std::vector<FileEntry>> List(const std::string& folder) = 0;

  /// For ranged reads, which may run concurrently.
  virtual Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) = 0;

  /// For reading once from start to end. Pipes work too, and "-" is standard input.
  virtual Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) = 0;

  /// Creates a file that must not exist (AlreadyExists). Once Close() succeeds, its content and
  /// its name survive a power loss. Others can see it while it is incomplete.
  virtual Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) = 0;

  /// Like Create(), but the file appears whole or not at all.
  virtual Status Publish(const std::string& path, std::string_view content) = 0;

  /// Moves a file over another in one step, durably.
  virtual Status Replace(const std::string& from, const std::string& to) = 0;

  /// Creates a folder and its parents, durably. It may exist.
  virtual Status CreateFolders(const std::string& folder) = 0;

  /// Removes a file or an empty folder, durably. It may be absent.
  virtual Status Remove(const std::string& path) = 0;

  /// Waits for the exclusive lock that goes by this file's name, creating the file if need be.
  virtual Result<std::unique_ptr<FileLock>> Lock(const std::string& path) = 0;

  /// Removes a folder and all beneath it, in any order. It may be absent.
  virtual Status RemoveTree(const std::string& folder);

  Result<std::shared_ptr<arrow::Buffer>> ReadAll(const std::string& path);
};

/// The storage that serves a path. A URL of a kind that is not supported is refused.
Result<std::shared_ptr<Storage>> StorageFor(std::string_view path);

std::shared_ptr<Storage> LocalStorage();

/// The form of Read() that gives a buffer, for a stream that implements the other.
Result<std::shared_ptr<arrow::Buffer>> ReadIntoBuffer(arrow::io::InputStream& stream, int64_t size);

/// "a" and "b" give "a/b". An empty part is left out.
std::string JoinPath(std::string_view folder, std::string_view name);

}  // namespace varlake
