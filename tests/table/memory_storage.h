#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "varlake/storage/storage.h"

namespace varlake::test {

/// A disk in memory that keeps just what Storage promises, and on which one operation goes wrong.
/// Paths are absolute.
class MemoryStorage : public Storage {
 public:
  enum class Fault : uint8_t {
    kOutage,      ///< From one change on, nothing works.
    kFullDisk,    ///< From one change on, nothing can be written, but files can be removed.
    kError,       ///< One operation fails, perhaps a read.
    kShortWrite,  ///< One write stores half of its bytes, and gives an error.
    kLostAnswer,  ///< One change takes effect, and yet gives an error.
  };

  /// What becomes of each file that was not synced. After any loss, discarded files are back.
  enum class Loss : uint8_t { kNone, kSecondHalf, kContent, kName };

  /// Bugs to plant, as if their maker had used Storage wrongly.
  enum class Bug : uint8_t {
    kNone,
    kLogsAreNotSynced,
    kCommitIsWrittenInPlace,
    kMarkersAreNotSynced,
    kShortWritesAreIgnored,
  };

  struct Operation {
    enum class Kind : uint8_t { kRead, kAppend, kCreate, kRemove };

    bool CanMeet(Fault fault) const;

    Kind kind;
    std::string path;
  };

  explicit MemoryStorage(Bug bug = Bug::kNone) : bug_(bug) {}

  /// The disk as the next process finds it.
  std::shared_ptr<MemoryStorage> After(Loss loss) const;

  /// Strikes the first operation that it can, from number `step` of operations() on.
  void Arm(Fault fault, size_t step);
  bool fired() const;

  std::vector<Operation> operations() const;
  std::set<std::string> Files() const;

  Result<std::optional<FileEntry>> Stat(const std::string& path) override;
  Result<std::vector<FileEntry>> List(const std::string& folder) override;
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override;
  Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) override;
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override;
  Status Publish(const std::string& path, std::string_view content) override;
  Status PublishIfLocked(const std::string& path, std::string_view content) override;
  Status Touch(const std::string& path, std::string_view content) override;
  Status Replace(const std::string& from, const std::string& to) override;
  Status CreateFolders(const std::string& folder) override;
  Status Remove(const std::string& path) override;
  Status Discard(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override;

 private:
  using Kind = Operation::Kind;
  struct Node {
    bool is_folder = false;
    bool is_synced = true;
    std::string content;
  };
  class Input;
  class Output;

  /// `half` is what a short write does instead of `whole`.
  Status Step(Operation operation, const std::function<Status()>& whole,
              const std::function<void()>& half = {});
  Status Add(const std::string& path, Node node);

  const Bug bug_;
  mutable std::mutex mutex_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Node> discarded_;
  std::vector<Operation> operations_;
  std::optional<Fault> fault_;
  size_t first_step_ = 0;
  bool fired_ = false;
};

}  // namespace varlake::test
