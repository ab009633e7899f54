#include "varlake/storage/disk_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <optional>

#include "varlake/storage/failures.h"
#include "varlake/storage/random_token.h"
#include "varlake/storage/ticker.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

namespace chrono = std::chrono;
namespace fs = std::filesystem;

constexpr std::string_view kOwnerPrefix = "varlake ";

/// Java takes a lock file for dead by its age, at the earliest after a minute.
constexpr chrono::seconds kRefreshPeriod(10);

/// Java holds the lock only to begin or publish a commit, and never refreshes it.
constexpr chrono::minutes kLongestJavaHold(10);

/// Java fills the file at once, and ours is born whole. But a power loss can leave either empty.
constexpr chrono::seconds kLongestEmpty(5);

struct LockFile {
  bool operator==(const LockFile&) const = default;

  std::string start;
  chrono::sys_seconds modified;
};

Result<std::optional<LockFile>> ReadLockFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (file.number() < 0 && errno == ENOENT) return std::nullopt;
  struct stat facts{};
  if (file.number() < 0 || fstat(file.number(), &facts) != 0) return ErrnoError("read", path);
  std::string start(64, '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.Read(start.data(), std::ssize(start)));
  start.resize(size);
  return LockFile{std::move(start), chrono::sys_seconds(chrono::seconds(facts.st_mtime))};
}

Status Pause() {
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  std::this_thread::sleep_for(chrono::milliseconds(5));
  return Status::OK();
}

Result<Descriptor> Flock(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(auto file, Descriptor::Open(path, O_RDWR | O_CREAT));
  // Nothing wakes a thread that waits in flock(), so one that may be stopped polls.
  const int mode = CurrentStopToken().stop_possible() ? LOCK_EX | LOCK_NB : LOCK_EX;
  while (flock(file.number(), mode) != 0) {
    if (errno != EINTR && errno != EWOULDBLOCK) return ErrnoError("lock", path);
    ARROW_RETURN_NOT_OK(Pause());
  }
  return file;
}

std::string FolderOf(const std::string& path) { return fs::path(path).parent_path(); }

/// A holder may have died with a commit that all can see, but that a loss of power would undo.
Status SyncFileSystem(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto folder, Descriptor::Open(FolderOf(path), O_RDONLY));
  return syncfs(folder.number()) == 0 ? Status::OK() : ErrnoError("sync", folder.path());
}

/// With the flock held, so that a lock file of Varlake's is a dead process's.
Status WaitUntilAbsent(const std::string& path) {
  std::optional<LockFile> watched;
  auto watched_since = chrono::steady_clock::now();
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto file, ReadLockFile(path));
    if (!file) return Status::OK();
    if (std::exchange(watched, file) != file) watched_since = chrono::steady_clock::now();
    // After the clock was put back, only the time for which we have watched it grows.
    const auto age = std::max<chrono::nanoseconds>(chrono::system_clock::now() - file->modified,
                                                   chrono::steady_clock::now() - watched_since);
    if (file->start.starts_with(kOwnerPrefix) ||
        age > (file->start.empty() ? kLongestEmpty : kLongestJavaHold)) {
      ARROW_RETURN_NOT_OK(SyncFileSystem(path));
      if (unlink(path.c_str()) != 0 && errno != ENOENT) return ErrnoError("remove", path);
    } else {
      ARROW_RETURN_NOT_OK(Pause());
    }
  }
}

void RemoveDrafts(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    if (it->path().native().ends_with(DiskLock::kDraftSuffix)) unlink(it->path().c_str());
  }
}

Status LinkWhenAbsent(const Descriptor& draft, const std::string& path) {
  while (true) {
    ARROW_RETURN_NOT_OK(WaitUntilAbsent(path));
    futimens(draft.number(), nullptr);
    if (link(draft.path().c_str(), path.c_str()) == 0) return Status::OK();
    if (errno != EEXIST) return ErrnoError("create", path);
    ARROW_RETURN_NOT_OK(Pause());
  }
}

}  // namespace

Result<std::shared_ptr<DiskLock>> DiskLock::Take(const LockPaths& paths) {
  ARROW_ASSIGN_OR_RAISE(Descriptor flocked, Flock(paths.own));
  const std::string owner = std::string(kOwnerPrefix) + RandomToken() + "\n";
  RemoveDrafts(FolderOf(paths.own));
  const std::string draft = paths.own + std::string(kDraftSuffix);
  ARROW_ASSIGN_OR_RAISE(Descriptor file, Descriptor::Open(draft, O_WRONLY | O_CREAT | O_EXCL));
  Status status = file.WriteAt(0, owner);
  if (status.ok()) status = LinkWhenAbsent(file, paths.file);
  unlink(draft.c_str());
  ARROW_RETURN_NOT_OK(status);
  return std::make_shared<DiskLock>(std::move(flocked), std::move(file), paths.file, owner);
}

DiskLock::DiskLock(Descriptor flocked, Descriptor file, std::string path, std::string owner)
    : flocked_(std::move(flocked)),
      file_(std::move(file)),
      path_(std::move(path)),
      owner_(std::move(owner)),
      keeper_(StartTicker(kRefreshPeriod, [this] { futimens(file_.number(), nullptr); })) {}

DiskLock::~DiskLock() {
  if (Confirm().ok()) unlink(path_.c_str());
}

std::string DiskLock::folder() const { return FolderOf(flocked_.path()); }

Status DiskLock::Confirm() const {
  ARROW_ASSIGN_OR_RAISE(const auto file, ReadLockFile(path_));
  if (file && file->start == owner_) return Status::OK();
  return AsOvertaken(
      Status::IOError("another writer took the lock ", path_, ", so nothing was committed"));
}

}  // namespace varlake
