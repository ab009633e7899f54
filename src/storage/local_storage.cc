#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/interfaces.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <functional>

#include "varlake/storage/background_sync.h"
#include "varlake/storage/descriptor.h"
#include "varlake/storage/disk_lock.h"
#include "varlake/storage/held_lock.h"
#include "varlake/storage/random_token.h"
#include "varlake/storage/storage.h"

namespace varlake {
namespace {

namespace fs = std::filesystem;

std::string ParentOf(const std::string& path) {
  fs::path named(path);
  if (!named.has_filename()) named = named.parent_path();
  return named.has_parent_path() ? named.parent_path().string() : ".";
}

/// A name is durable only once the folder that lists it is synced.
Status SyncName(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto folder,
                        Descriptor::Open(ParentOf(path), O_RDONLY | O_DIRECTORY));
  return folder.Sync();
}

class DurableOutput : public arrow::io::OutputStream {
 public:
  explicit DurableOutput(Descriptor file) : file_(std::move(file)) {}

  Status Write(const void* data, int64_t size) override {
    const std::string_view bytes(static_cast<const char*>(data), size);
    if (pending_.size() + bytes.size() > kBufferBytes) ARROW_RETURN_NOT_OK(Flush());
    if (bytes.size() > kBufferBytes) return WriteThrough(bytes);
    pending_.append(bytes);
    return Status::OK();
  }

  Status Flush() override {
    ARROW_RETURN_NOT_OK(WriteThrough(pending_));
    pending_.clear();
    return Status::OK();
  }

  Status Close() override {
    if (closed()) return Status::OK();
    ARROW_RETURN_NOT_OK(Flush());
    ARROW_RETURN_NOT_OK(background_.Finish());
    ARROW_RETURN_NOT_OK(file_.Sync());
    ARROW_RETURN_NOT_OK(file_.Close());
    return SyncName(file_.path());
  }

  Result<int64_t> Tell() const override { return written_ + std::ssize(pending_); }
  bool closed() const override { return file_.number() < 0; }

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;
  static constexpr int64_t kWriteBackBytes = int64_t{4} << 20;
  static constexpr int64_t kSyncBytes = int64_t{8} << 20;

  Status WriteThrough(std::string_view bytes) {
    ARROW_RETURN_NOT_OK(file_.WriteAt(written_, bytes));
    written_ += std::ssize(bytes);
#ifdef __linux__
    // Only a hint: the disk works while we do, which leaves little for Close() to wait for.
    if (written_ - written_back_ >= kWriteBackBytes) {
      sync_file_range(file_.number(), written_back_, written_ - written_back_,
                      SYNC_FILE_RANGE_WRITE);
      written_back_ = written_;
    }
#endif
    if (written_ - synced_ >= kSyncBytes) {
      background_.Request();
      synced_ = written_;
    }
    return Status::OK();
  }

  Descriptor file_;
  BackgroundSync background_{file_};
  std::string pending_;
  int64_t written_ = 0;
  int64_t written_back_ = 0;
  int64_t synced_ = 0;
};

/// Arrow's own file classes seek, which a pipe cannot.
class SequentialInput : public arrow::io::InputStream {
 public:
  explicit SequentialInput(Descriptor file) : file_(std::move(file)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t count, file_.Read(out, size));
    position_ += count;
    return count;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadIntoBuffer(*this, size);
  }

  Status Close() override { return file_.Close(); }
  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return file_.number() < 0; }

 private:
  Descriptor file_;
  int64_t position_ = 0;
};

class PosixStorage : public Storage {
 public:
  Result<std::optional<FileEntry>> Stat(const std::string& path) override {
    struct stat facts{};
    int failed = lstat(path.c_str(), &facts);
    const bool is_link = failed == 0 && S_ISLNK(facts.st_mode);
    if (is_link) failed = stat(path.c_str(), &facts);
    if (failed != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      return ErrnoError("examine", path);
    }
    return FileEntry{.name = fs::path(path).filename().string(),
                     .is_folder = S_ISDIR(facts.st_mode),
                     .size = facts.st_size,
                     .is_link = is_link};
  }

  Result<std::vector<FileEntry>> List(const std::string& folder) override {
    std::vector<FileEntry> entries;
    std::error_code error;
    for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
         it.increment(error)) {
      ARROW_ASSIGN_OR_RAISE(auto entry, Stat(it->path().string()));
      if (entry) entries.push_back(std::move(*entry));
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      return Status::IOError("cannot list ", folder, ": ", error.message());
    }
    std::ranges::sort(entries, {}, &FileEntry::name);
    return entries;
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override {
    const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (number < 0) return ErrnoError("open", path);
    return WithContext(arrow::io::ReadableFile::Open(number), path);
  }

  Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) override {
    if (path == "-") {
      return std::make_shared<SequentialInput>(Descriptor(dup(STDIN_FILENO), "standard input"));
    }
    ARROW_ASSIGN_OR_RAISE(auto file, Descriptor::Open(path, O_RDONLY));
    return std::make_shared<SequentialInput>(std::move(file));
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(auto file, Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL));
    return std::make_shared<DurableOutput>(std::move(file));
  }

  Status Publish(const std::string& path, std::string_view content) override {
    return PublishIf(path, content, [] { return Status::OK(); });
  }

  Status PublishIfLocked(const std::string& path, std::string_view content) override {
    const std::shared_ptr<DiskLock> lock = lock_.Get();
    return PublishIf(path, content,
                     [&] { return lock != nullptr ? lock->Confirm() : Status::OK(); });
  }

  Status Touch(const std::string& path, std::string_view content) override {
    ARROW_ASSIGN_OR_RAISE(const auto file, Descriptor::Open(path, O_WRONLY | O_CREAT));
    return file.WriteAt(0, content);
  }

  Status Replace(const std::string& from, const std::string& to) override {
    if (rename(from.c_str(), to.c_str()) != 0) return ErrnoError("create", to);
    return SyncName(to);
  }

  Status CreateFolders(const std::string& folder) override {
    ARROW_ASSIGN_OR_RAISE(const auto existing, Stat(folder));
    if (existing) {
      if (existing->is_folder) return Status::OK();
      return Status::IOError("cannot create the folder ", folder, ": a file has that name");
    }
    if (const std::string parent = ParentOf(folder); parent != folder) {
      ARROW_RETURN_NOT_OK(CreateFolders(parent));
    }
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) return ErrnoError("create", folder);
    return SyncName(folder);
  }

  Status Remove(const std::string& path) override {
    if (std::remove(path.c_str()) == 0) return SyncName(path);
    return errno == ENOENT ? Status::OK() : ErrnoError("remove", path);
  }

  /// One sync is enough: once the folder's name is gone, so is all that it held.
  Status RemoveTree(const std::string& folder) override {
    std::error_code error;
    const std::uintmax_t removed = fs::remove_all(folder, error);
    if (error) return Status::IOError("cannot remove ", folder, ": ", error.message());
    return removed != 0 ? SyncName(folder) : Status::OK();
  }

  Status Discard(const std::string& path) override {
    return unlink(path.c_str()) == 0 || errno == ENOENT ? Status::OK() : ErrnoError("remove", path);
  }

  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override {
    ARROW_ASSIGN_OR_RAISE(auto lock, DiskLock::Take(paths));
    return lock_.Hold(std::move(lock));
  }

 private:
  /// Under a lock the draft is made where the next holder will find it, should this one die.
  Status PublishIf(const std::string& path, std::string_view content,
                   const std::function<Status()>& allowed) const {
    const std::shared_ptr<DiskLock> lock = lock_.Get();
    const std::string name = "." + RandomToken() + std::string(DiskLock::kDraftSuffix);
    for (const std::string& folder : {lock != nullptr ? lock->folder() : "", ParentOf(path)}) {
      if (folder.empty()) continue;
      const std::string draft = JoinPath(folder, name);
      Status status = WriteDraft(draft, content);
      if (status.ok()) status = allowed();
      // Unlike rename(), link() never replaces a file.
      const bool has_failed = status.ok() && link(draft.c_str(), path.c_str()) != 0;
      const bool is_other_disk = has_failed && errno == EXDEV && folder != ParentOf(path);
      if (has_failed) status = ErrnoError("create", path);
      unlink(draft.c_str());
      if (is_other_disk) continue;
      ARROW_RETURN_NOT_OK(status);
      break;
    }
    return SyncName(path);
  }

  static Status WriteDraft(const std::string& path, std::string_view content) {
    ARROW_ASSIGN_OR_RAISE(auto file, Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL));
    ARROW_RETURN_NOT_OK(file.WriteAt(0, content));
    ARROW_RETURN_NOT_OK(file.Sync());
    return file.Close();
  }

  HeldLock<DiskLock> lock_;
};

}  // namespace

std::shared_ptr<Storage> LocalStorage() { return std::make_shared<PosixStorage>(); }

}  // namespace varlake
