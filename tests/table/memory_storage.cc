#include "memory_storage.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

namespace varlake::test {

class MemoryStorage::Output : public arrow::io::OutputStream {
 public:
  Output(MemoryStorage& storage, std::string path) : storage_(storage), path_(std::move(path)) {}

  /// As with a buffered file, only the first write can fail by itself.
  Status Write(const void* data, int64_t size) override {
    const bool is_first = bytes_.empty();
    bytes_.append(static_cast<const char*>(data), size);
    return is_first ? Flush() : Status::OK();
  }

  Status Flush() override {
    return storage_.Step(Kind::kWrite, [&] {
      storage_.nodes_[path_].content = bytes_;
      return Status::OK();
    });
  }

  Status Close() override {
    if (std::exchange(closed_, true)) return Status::OK();
    return storage_.Step(Kind::kWrite, [&] {
      storage_.nodes_[path_] = {.content = bytes_};
      return Status::OK();
    });
  }

  Result<int64_t> Tell() const override { return std::ssize(bytes_); }
  bool closed() const override { return closed_; }

 private:
  MemoryStorage& storage_;
  std::string path_;
  std::string bytes_;
  bool closed_ = false;
};

std::shared_ptr<MemoryStorage> MemoryStorage::Restarted() const {
  const std::scoped_lock lock(mutex_);
  auto copy = std::make_shared<MemoryStorage>();
  copy->nodes_ = nodes_;
  for (auto& [path, node] : copy->nodes_) {
    if (!std::exchange(node.is_synced, true)) node.content.resize(node.content.size() / 2);
  }
  return copy;
}

void MemoryStorage::Arm(Fault fault, int step) {
  const std::scoped_lock lock(mutex_);
  fault_ = fault;
  steps_left_ = step;
}

bool MemoryStorage::fired() const {
  const std::scoped_lock lock(mutex_);
  return steps_left_ < 0;
}

std::set<std::string> MemoryStorage::Files() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> files;
  for (const auto& [path, node] : nodes_) {
    if (!node.is_folder) files.insert(path);
  }
  return files;
}

Status MemoryStorage::Step(Kind kind, const std::function<Status()>& operation) {
  const std::scoped_lock lock(mutex_);
  const bool counts = fault_ == Fault::kError || (fault_ && kind != Kind::kRead);
  const bool strikes = counts && --steps_left_ == -1;
  const bool lasts =
      fault_ == Fault::kPowerLoss || (fault_ == Fault::kFullDisk && kind == Kind::kWrite);
  if (!strikes && !(lasts && steps_left_ < 0)) return operation();
  if (fault_ == Fault::kLostAnswer) ARROW_RETURN_NOT_OK(operation());
  return Status::IOError("injected");
}

Status MemoryStorage::Add(const std::string& path, Node node) {
  if (!nodes_.contains(path.substr(0, path.rfind('/'))))
    return Status::IOError(path, ": no folder");
  return nodes_.emplace(path, std::move(node)).second ? Status::OK() : Status::AlreadyExists(path);
}

Result<std::optional<FileEntry>> MemoryStorage::Stat(const std::string& path) {
  std::optional<FileEntry> entry;
  ARROW_RETURN_NOT_OK(Step(Kind::kRead, [&] {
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
  ARROW_RETURN_NOT_OK(Step(Kind::kRead, [&] {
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
  ARROW_RETURN_NOT_OK(Step(Kind::kRead, [&] {
    if (!nodes_.contains(path)) return Status::IOError(path, ": no such file");
    content = nodes_[path].content;
    return Status::OK();
  }));
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(content)));
}

Result<std::shared_ptr<arrow::io::InputStream>> MemoryStorage::OpenStream(const std::string& path) {
  return OpenForRead(path);
}

Result<std::shared_ptr<arrow::io::OutputStream>> MemoryStorage::Create(const std::string& path) {
  ARROW_RETURN_NOT_OK(Step(Kind::kWrite, [&] { return Add(path, {.is_synced = false}); }));
  return std::make_shared<Output>(*this, path);
}

Status MemoryStorage::Publish(const std::string& path, std::string_view content) {
  return Step(Kind::kWrite, [&] { return Add(path, {.content = std::string(content)}); });
}

Status MemoryStorage::Touch(const std::string& path, std::string_view content) {
  return Step(Kind::kWrite, [&] {
    nodes_.erase(path);
    return Add(path, {.is_synced = false, .content = std::string(content)});
  });
}

Status MemoryStorage::Replace(const std::string& from, const std::string& to) {
  return Step(Kind::kRemove, [&] {
    if (!nodes_.contains(from)) return Status::IOError(from, ": no such file");
    nodes_[to] = std::move(nodes_.extract(from).mapped());
    return Status::OK();
  });
}

Status MemoryStorage::CreateFolders(const std::string& folder) {
  std::unique_lock lock(mutex_);
  const Kind kind = nodes_.contains(folder) ? Kind::kRead : Kind::kWrite;
  lock.unlock();
  return Step(kind, [&] {
    for (std::string path = folder; !path.empty(); path.resize(path.rfind('/'))) {
      nodes_.emplace(path, Node{.is_folder = true});
    }
    return Status::OK();
  });
}

Status MemoryStorage::Remove(const std::string& path) {
  return Step(Kind::kRemove, [&] {
    const auto inner = nodes_.lower_bound(path + "/");
    if (inner != nodes_.end() && inner->first.starts_with(path + "/")) {
      return Status::IOError(path, " is not empty");
    }
    nodes_.erase(path);
    return Status::OK();
  });
}

Result<std::unique_ptr<FileLock>> MemoryStorage::Lock(const LockPaths& /*paths*/) {
  ARROW_RETURN_NOT_OK(Step(Kind::kRead, [] { return Status::OK(); }));
  return std::make_unique<FileLock>();
}

}  // namespace varlake::test
