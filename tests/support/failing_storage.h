#pragma once

#include <functional>
#include <memory>
#include <string>

#include "varlake/storage/storage.h"

namespace varlake::test {

/// Local storage whose changes fail from some step on. The first to fail may still take effect.
class FailingStorage : public Storage {
 public:
  enum class Fault : uint8_t { kOnceBefore, kOnceAfter, kForGood };

  FailingStorage(int step, Fault fault) : steps_left_(step), fault_(fault) {}
  bool fired() const { return steps_left_ < 0; }

  Result<std::optional<FileEntry>> Stat(const std::string& path) override {
    if (fired() && fault_ == Fault::kForGood) return Status::IOError("injected");
    return local_->Stat(path);
  }
  Result<std::vector<FileEntry>> List(const std::string& path) override {
    return local_->List(path);
  }
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override {
    return local_->OpenForRead(path);
  }
  Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) override {
    return local_->OpenStream(path);
  }
  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override {
    return local_->Lock(paths);
  }
  Status Touch(const std::string& path, std::string_view content) override {
    return Step([&] { return local_->Touch(path, content); });
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    std::shared_ptr<arrow::io::OutputStream> file;
    ARROW_RETURN_NOT_OK(Step([&] { return local_->Create(path).Value(&file); }));
    return file;
  }
  Status Publish(const std::string& path, std::string_view content) override {
    return Step([&] { return local_->Publish(path, content); });
  }
  Status Replace(const std::string& from, const std::string& to) override {
    return Step([&] { return local_->Replace(from, to); });
  }
  Status CreateFolders(const std::string& path) override {
    return Step([&] { return local_->CreateFolders(path); });
  }
  Status Remove(const std::string& path) override {
    return Step([&] { return local_->Remove(path); });
  }

 private:
  Status Step(const std::function<Status()>& change) {
    const bool fails = --steps_left_ == -1 || (fired() && fault_ == Fault::kForGood);
    if (!fails || fault_ == Fault::kOnceAfter) ARROW_RETURN_NOT_OK(change());
    return fails ? Status::IOError("injected") : Status::OK();
  }

  std::shared_ptr<Storage> local_ = LocalStorage();
  int steps_left_;
  Fault fault_;
};

}  // namespace varlake::test
