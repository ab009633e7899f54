#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "varlake/storage/storage.h"

namespace varlake::test {

/// A disk in memory that keeps just what Storage promises, and on which one operation goes wrong.
/// Paths are absolute.
class MemoryStorage : public Storage {
 public:
  enum class Fault : uint8_t {
    kPowerLoss,   ///< From one change on, nothing works.
    kFullDisk,    ///< From one change on, nothing can be written, but files can be removed.
    kError,       ///< One operation fails, perhaps a read.
    kLostAnswer,  ///< One change takes effect, and yet gives an error.
  };

  /// The disk after a restart, at which each file that was never closed has lost half its bytes.
  std::shared_ptr<MemoryStorage> Restarted() const;

  /// `step` counts from 0, through the operations that the fault can strike.
  void Arm(Fault fault, int step);
  bool fired() const;

  std::set<std::string> Files() const;

  Result<std::optional<FileEntry>> Stat(const std::string& path) override;
  Result<std::vector<FileEntry>> List(const std::string& folder) override;
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override;
  Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) override;
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override;
  Status Publish(const std::string& path, std::string_view content) override;
  Status Touch(const std::string& path, std::string_view content) override;
  Status Replace(const std::string& from, const std::string& to) override;
  Status CreateFolders(const std::string& folder) override;
  Status Remove(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override;

 private:
  enum class Kind : uint8_t { kRead, kWrite, kRemove };
  struct Node {
    bool is_folder = false;
    bool is_synced = true;
    std::string content;
  };
  class Output;

  Status Step(Kind kind, const std::function<Status()>& operation);
  Status Add(const std::string& path, Node node);

  mutable std::mutex mutex_;
  std::map<std::string, Node> nodes_;
  std::optional<Fault> fault_;
  int steps_left_ = 0;
};

}  // namespace varlake::test
