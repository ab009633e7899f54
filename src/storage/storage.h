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
  /// A symbolic link. The rest describes what it leads to.
  bool is_link = false;
};

/// A lock has the form that Hudi's writers give it on each kind of storage.
struct LockPaths {
  /// On a disk: the file that Varlake's processes flock(), in a folder that exists.
  std::string own;
  /// On a disk: exists while the lock is held.
  std::string file;
  /// In an object store: says who holds the lock, and until when.
  std::string lease;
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

  /// For ranged reads, which may run concurrently. That it is absent may show only at the first.
  virtual Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) = 0;

  /// For reading once from start to end. Pipes work too, and "-" is standard input.
  virtual Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) = 0;

  /// Creates a file that must not exist (AlreadyExists). Once Close() succeeds, its content and
  /// its name survive a power loss. Others may see it while it is incomplete. An object store finds
  /// out only in Close() that it exists.
  virtual Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) = 0;

  /// Like Create(), but the file appears whole or not at all.
  virtual Status Publish(const std::string& path, std::string_view content) = 0;

  /// Publish() for the holder of this object's lock. If that is lost, the error IsOvertaken(). An
  /// error that IsOutcomeUnknown() means that the file may appear although it is absent now.
  virtual Status PublishIfLocked(const std::string& path, std::string_view content) {
    return Publish(path, content);
  }

  /// Writes a small file in place, for the sake of its time. Neither atomic nor durable.
  virtual Status Touch(const std::string& path, std::string_view content) = 0;

  /// Moves a file over another in one step, durably.
  virtual Status Replace(const std::string& from, const std::string& to) = 0;

  /// Creates a folder and its parents, durably. It may exist.
  virtual Status CreateFolders(const std::string& folder) = 0;

  /// Removes a file or an empty folder, durably. It may be absent.
  virtual Status Remove(const std::string& path) = 0;

  /// Remove() for a file that may as well come back after a power loss.
  virtual Status Discard(const std::string& path) { return Remove(path); }

  /// Waits for an exclusive lock. Where another Varlake process can take it over from a paused
  /// holder, this object then refuses all changes, with an error that IsOvertaken().
  virtual Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) = 0;

  /// Removes a folder and all beneath it, in any order. It may be absent.
  virtual Status RemoveTree(const std::string& folder);

  /// Whether each operation is a request, so that it pays to tell a file what it WillNeed().
  virtual bool is_remote() const { return false; }

  Result<std::shared_ptr<arrow::Buffer>> ReadAll(const std::string& path);
};

/// Whether a path starts as "s3://" does.
bool IsUrl(std::string_view path);

/// The storage that serves a path. A URL of a kind that is not supported is refused.
Result<std::shared_ptr<Storage>> StorageFor(std::string_view path);

std::shared_ptr<Storage> LocalStorage();

/// The form of Read() that gives a buffer, for a stream that implements the other.
Result<std::shared_ptr<arrow::Buffer>> ReadIntoBuffer(arrow::io::InputStream& stream, int64_t size);

/// "a" and "b" give "a/b". An empty part is left out.
std::string JoinPath(std::string_view folder, std::string_view name);

}  // namespace varlake
