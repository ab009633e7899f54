#include "varlake/storage/s3/s3_storage.h"

#include <arrow/io/interfaces.h>

#include <algorithm>

#include "varlake/storage/held_lock.h"
#include "varlake/storage/s3/lease.h"
#include "varlake/storage/s3/listing.h"
#include "varlake/storage/s3/object_reader.h"
#include "varlake/storage/s3/object_writer.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/util/storage_options.h"

namespace varlake::s3 {
namespace {

std::string AsPrefix(const std::string& key) {
  return key.empty() || key.ends_with('/') ? key : key + '/';
}

class S3Storage : public Storage {
 public:
  explicit S3Storage(std::shared_ptr<const Bucket> bucket) : bucket_(std::move(bucket)) {}

  bool is_remote() const override { return true; }

  Result<std::optional<FileEntry>> Stat(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, KeyOf(path));
    FileEntry entry{.name = key.substr(key.rfind('/') + 1)};
    const Request head{.method = "HEAD", .key = key};
    Response response{{.status = 404}};
    if (key != AsPrefix(key)) {
      ARROW_ASSIGN_OR_RAISE(response, bucket_->Send(head));
      const auto size = ParseCount(response.Header("content-length"));
      entry.size = size.value_or(0);
      if (response.ok() && size) return entry;
    }
    // This also tells why a HEAD was refused, whose reply has no text.
    ARROW_ASSIGN_OR_RAISE(const auto inner, ListObjects(*bucket_, AsPrefix(key), Reach::kAnyOne));
    if (!inner.empty() || key.empty()) return FileEntry{.name = entry.name, .is_folder = true};
    if (!response.is_absent()) return bucket_->Refusal(head, response);
    return std::nullopt;
  }

  Result<std::vector<FileEntry>> List(const std::string& folder) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, KeyOf(folder));
    ARROW_ASSIGN_OR_RAISE(auto entries, ListObjects(*bucket_, AsPrefix(key), Reach::kChildren));
    std::erase_if(entries, [](const FileEntry& entry) { return entry.name.empty(); });
    std::ranges::sort(entries, {}, &FileEntry::name);
    return entries;
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(std::string key, ObjectKeyOf(path));
    return OpenObject(bucket_, std::move(key));
  }

  Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const std::string& path) override {
    return OpenForRead(path);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(std::string key, ObjectKeyOf(path));
    return CreateObject(bucket_, std::move(key), permit_);
  }

  Status Publish(const std::string& path, std::string_view content) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, ObjectKeyOf(path));
    return PutIfAbsent(*bucket_, key, content, permit_);
  }

  Status PublishIfLocked(const std::string& path, std::string_view content) override {
    const std::shared_ptr<Lease> lease = lease_->Get();
    if (lease == nullptr) return Status::Invalid("cannot commit ", path, " without the lock");
    ARROW_ASSIGN_OR_RAISE(const std::string key, ObjectKeyOf(path));
    return lease->Commit(key, content);
  }

  Status Touch(const std::string& path, std::string_view content) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, ObjectKeyOf(path));
    return bucket_->Demand({.method = "PUT", .key = key, .body = content, .permit = permit_})
        .status();
  }

  Status Replace(const std::string& from, const std::string& to) override {
    ARROW_ASSIGN_OR_RAISE(const std::string source, ObjectKeyOf(from));
    ARROW_ASSIGN_OR_RAISE(const std::string target, ObjectKeyOf(to));
    ARROW_RETURN_NOT_OK(bucket_->Demand(bucket_->Copying(source, target, permit_)));
    return RemoveObject(*bucket_, source, permit_);
  }

  Status CreateFolders(const std::string& /*folder*/) override { return Status::OK(); }

  Status Remove(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, ObjectKeyOf(path));
    return RemoveObject(*bucket_, key, permit_);
  }

  Status RemoveTree(const std::string& folder) override {
    ARROW_ASSIGN_OR_RAISE(const std::string key, ObjectKeyOf(folder));
    return RemoveObjects(*bucket_, AsPrefix(key), permit_);
  }

  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override {
    ARROW_ASSIGN_OR_RAISE(std::string key, ObjectKeyOf(paths.lease));
    ARROW_ASSIGN_OR_RAISE(auto lease, Lease::Take(bucket_, std::move(key)));
    return lease_->Hold(std::move(lease));
  }

 private:
  Result<std::string> KeyOf(const std::string& path) const {
    if (path == bucket_->root()) return "";
    const std::string root = bucket_->UrlOf("");
    if (!path.starts_with(root)) return Status::Invalid(path, " is not in ", bucket_->root());
    return path.substr(root.size());
  }

  /// A request without a key would be about the bucket.
  Result<std::string> ObjectKeyOf(const std::string& path) const {
    ARROW_ASSIGN_OR_RAISE(std::string key, KeyOf(path));
    if (key.empty()) return Status::IOError(path, " is a bucket, not a file");
    return key;
  }

  const std::shared_ptr<const Bucket> bucket_;
  const std::shared_ptr<HeldLock<Lease>> lease_ = std::make_shared<HeldLock<Lease>>();
  const Permit permit_ = [held = lease_] {
    const std::shared_ptr<Lease> lease = held->Get();
    return lease != nullptr ? lease->Check() : Status::OK();
  };
};

}  // namespace

Result<std::shared_ptr<Storage>> OpenStorage(std::string_view url) {
  const size_t name_start = url.find("//") + 2;
  const std::string_view root = url.substr(0, url.find('/', name_start));
  // Not quoted, since it may be "key:secret@bucket".
  if (!IsPlainName(root.substr(name_start))) {
    return UsageError("an S3 path must be s3://BUCKET/PATH, without credentials or a port");
  }
  ARROW_ASSIGN_OR_RAISE(Settings settings, Settings::From(CurrentStorageOptions()));
  return std::make_shared<S3Storage>(
      std::make_shared<Bucket>(std::string(root), std::move(settings)));
}

}  // namespace varlake::s3
