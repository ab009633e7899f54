#include "memory_storage.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

namespace varlake::test {

class MemoryStorage::Input : public arrow::io::RandomAccessFile {
 public:
  Input(MemoryStorage& storage, std::string path, std::string content)
      : storage_(storage), path_(std::move(path)), content_(std::move(content)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_RETURN_NOT_OK(storage_.Step({Kind::kRead, path_}, [] { return Status::OK(); }));
    const size_t count = content_.copy(static_cast<char*>(out), size, position_);
    position_ += count;
    return count;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadIntoBuffer(*this, size);
  }

  Status Seek(int64_t position) override {
    position_ = std::min<size_t>(position, content_.size());
    return Status::OK();
  }

  Result<int64_t> GetSize() override { return std::ssize(content_); }
  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  MemoryStorage& storage_;
  std::string path_;
  std::string content_;
  size_t position_ = 0;
};

/// What a failed write did not store is lost, even if later ones succeed.
class MemoryStorage::Output : public arrow::io::OutputStream {
 public:
  Output(MemoryStorage& storage, std::string path) : storage_(storage), path_(std::move(path)) {}

  /// As with a buffered file, only some writes reach the disk and so can fail.
  Status Write(const void* data, int64_t size) override {
    constexpr size_t kBufferBytes = size_t{64} << 10;
    pending_.append(static_cast<const char*>(data), size);
    const bool is_first = std::exchange(written_, written_ + size) == 0;
    return is_first || pending_.size() > kBufferBytes ? Flush() : Status::OK();
  }

  Status Flush() override {
    if (pending_.empty()) return Status::OK();
    const std::string bytes = std::exchange(pending_, {});
    const auto append = [&](size_t count) {
      storage_.nodes_[path_].content.append(bytes, 0, count);
      return Status::OK();
    };
    const Status status = storage_.Step(
        {Kind::kAppend, path_}, [&] { return append(bytes.size()); },
        [&] { ARROW_UNUSED(append(bytes.size() / 2)); });
    return storage_.bug_ == Bug::kShortWritesAreIgnored ? Status::OK() : status;
  }

  Status Close() override {
    if (std::exchange(closed_, true)) return Status::OK();
    ARROW_RETURN_NOT_OK(Flush());
    const bool is_marker = path_.ends_with(".marker.CREATE");
    const bool is_log = !is_marker && path_.find(".log.") != std::string::npos;
    return storage_.Step({Kind::kCreate, path_}, [&] {
      storage_.nodes_[path_].is_synced =
          !(is_marker && storage_.bug_ == Bug::kMarkersAreNotSynced) &&
          !(is_log && storage_.bug_ == Bug::kLogsAreNotSynced);
      return Status::OK();
    });
  }

  Result<int64_t> Tell() const override { return written_; }
  bool closed() const override { return closed_; }

 private:
  MemoryStorage& storage_;
  std::string path_;
  std::string pending_;
  int64_t written_ = 0;
  bool closed_ = false;
};

bool MemoryStorage::Operation::CanMeet(Fault fault) const {
  if (fault == Fault::kShortWrite) return kind == Kind::kAppend;
  if (fault == Fault::kFullDisk) return kind == Kind::kAppend || kind == Kind::kCreate;
  return fault == Fault::kError || kind != Kind::kRead;
}

std::shared_ptr<MemoryStorage> MemoryStorage::After(Loss loss) const {
  const std::scoped_lock lock(mutex_);
  auto copy = std::make_shared<MemoryStorage>(bug_);
  copy->nodes_ = nodes_;
  if (loss == Loss::kNone) return copy;
  if (loss == Loss::kName) {
    std::erase_if(copy->nodes_, [](const auto& entry) { return !entry.second.is_synced; });
  }
  for (auto& [path, node] : copy->nodes_) {
    if (std::exchange(node.is_synced, true)) continue;
    if (loss == Loss::kSecondHalf) node.content.resize(node.content.size() / 2);
    if (loss == Loss::kContent) std::ranges::fill(node.content, '\0');
  }
  copy->nodes_.insert(discarded_.begin(), discarded_.end());
  return copy;
}

void MemoryStorage::Arm(Fault fault, size_t step) {
  const std::scoped_lock lock(mutex_);
  fault_ = fault;
  first_step_ = step;
}

bool MemoryStorage::fired() const {
  const std::scoped_lock lock(mutex_);
  return fired_;
}

std::vector<MemoryStorage::Operation> MemoryStorage::operations() const {
  const std::scoped_lock lock(mutex_);
  return operations_;
}

std::set<std::string> MemoryStorage::Files() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> files;
  for (const auto& [path, node] : nodes_) {
    if (!node.is_folder) files.insert(path);
  }
  return files;
}

Status MemoryStorage::Step(Operation operation, const std::function<Status()>& whole,
                           const std::function<void()>& half) {
  const std::scoped_lock lock(mutex_);
  const bool is_open = fault_ && operations_.size() >= first_step_ && operation.CanMeet(*fault_);
  operations_.push_back(std::move(operation));
  const bool fails =
      fired_ ? fault_ == Fault::kOutage || (fault_ == Fault::kFullDisk && is_open) : is_open;
  if (!fails) return whole();
  fired_ = true;
  if (fault_ == Fault::kLostAnswer) ARROW_RETURN_NOT_OK(whole());
  if (fault_ == Fault::kShortWrite) half();
  return Status::IOError("injected");
}

Status MemoryStorage::Add(const std::string& path, Node node) {
  if (!nodes_.contains(path.substr(0, path.rfind('/'))))
    return Status::IOError(path, ": no folder");
  return nodes_.emplace(path, std::move(node)).second ? Status::OK() : Status::AlreadyExists(path);
}

Result<std::optional<FileEntry>> MemoryStorage::Stat(const std::string& path) {
  std::optional<FileEntry> entry;
  ARROW_RETURN_NOT_OK(Step({Kind::kRead, path}, [&] {
    if (const auto node = nodes_.find(path); node != nodes_.end()) {
      entry = {path.substr(path.rfind('/') + 1), node->second.is_folder,
               std::ssize(node->second.content)};
    }
    return Status::OK();
  }));
  return entry;
}

Result<std::vector<FileEntry>> MemoryStorage::List(const std::string& folder) {
  std::vector<FileEntry> entries;
  const std::string prefix = folder + "/";
  ARROW_RETURN_NOT_OK(Step({Kind::kRead, folder}, [&] {
    for (auto at = nodes_.lower_bound(prefix); at != nodes_.end() && at->first.starts_with(prefix);
         ++at) {
      const std::string name = at->first.substr(prefix.size());
      if (name.find('/') != std::string::npos) continue;
      entries.push_back({name, at->second.is_folder, std::ssize(at->second.content)});
    }
    return Status::OK();
  }));
  return entries;
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> MemoryStorage::OpenForRead(
    const std::string& path) {
  std::string content;
  ARROW_RETURN_NOT_OK(Step({Kind::kRead, path}, [&] {
    if (!nodes_.contains(path)) return Status::IOError(path, ": no such file");
    content = nodes_[path].content;
    return Status::OK();
  }));
  return std::make_shared<Input>(*this, path, std::move(content));
}

Result<std::shared_ptr<arrow::io::InputStream>> MemoryStorage::OpenStream(const std::string& path) {
  return OpenForRead(path);
}

Result<std::shared_ptr<arrow::io::OutputStream>> MemoryStorage::Create(const std::string& path) {
  ARROW_RETURN_NOT_OK(Step({Kind::kCreate, path}, [&] { return Add(path, {.is_synced = false}); }));
  return std::make_shared<Output>(*this, path);
}

Status MemoryStorage::Publish(const std::string& path, std::string_view content) {
  return Step({Kind::kCreate, path}, [&] { return Add(path, {.content = std::string(content)}); });
}

Status MemoryStorage::PublishIfLocked(const std::string& path, std::string_view content) {
  if (bug_ != Bug::kCommitIsWrittenInPlace) return Publish(path, content);
  ARROW_ASSIGN_OR_RAISE(const auto file, Create(path));
  ARROW_RETURN_NOT_OK(file->Write(content));
  return file->Close();
}

Status MemoryStorage::Touch(const std::string& path, std::string_view content) {
  return Step({Kind::kCreate, path}, [&] {
    nodes_.erase(path);
    return Add(path, {.is_synced = false, .content = std::string(content)});
  });
}

Status MemoryStorage::Replace(const std::string& from, const std::string& to) {
  return Step({Kind::kRemove, to}, [&] {
    if (!nodes_.contains(from)) return Status::IOError(from, ": no such file");
    nodes_[to] = std::move(nodes_.extract(from).mapped());
    return Status::OK();
  });
}

Status MemoryStorage::CreateFolders(const std::string& folder) {
  std::unique_lock lock(mutex_);
  const Kind kind = nodes_.contains(folder) ? Kind::kRead : Kind::kCreate;
  lock.unlock();
  return Step({kind, folder}, [&] {
    for (std::string path = folder; !path.empty(); path.resize(path.rfind('/'))) {
      nodes_.emplace(path, Node{.is_folder = true});
    }
    return Status::OK();
  });
}

Status MemoryStorage::Remove(const std::string& path) {
  return Step({Kind::kRemove, path}, [&] {
    const auto inner = nodes_.lower_bound(path + "/");
    if (inner != nodes_.end() && inner->first.starts_with(path + "/")) {
      return Status::IOError(path, " is not empty");
    }
    nodes_.erase(path);
    return Status::OK();
  });
}

Status MemoryStorage::Discard(const std::string& path) {
  return Step({Kind::kRemove, path}, [&] {
    discarded_.insert(nodes_.extract(path));
    return Status::OK();
  });
}

Result<std::unique_ptr<FileLock>> MemoryStorage::Lock(const LockPaths& paths) {
  ARROW_RETURN_NOT_OK(Step({Kind::kRead, paths.own}, [] { return Status::OK(); }));
  return std::make_unique<FileLock>();
}

}  // namespace varlake::test
