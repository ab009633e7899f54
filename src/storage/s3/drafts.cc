#include "varlake/storage/s3/drafts.h"

#include <tuple>

#include "varlake/storage/random_token.h"
#include "varlake/storage/s3/listing.h"
#include "varlake/storage/s3/object_writer.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/storage/s3/signature.h"

namespace varlake::s3 {
namespace {

std::string_view ParentOf(std::string_view key) { return key.substr(0, key.rfind('/')); }

}  // namespace

Drafts::Drafts(std::shared_ptr<const Bucket> bucket, std::string_view lease_key)
    : bucket_(std::move(bucket)),
      meta_folder_(std::string(ParentOf(ParentOf(lease_key))) + "/"),
      folder_(std::string(ParentOf(lease_key)) + "/drafts/") {}

Result<std::string> Drafts::Add(const std::string& target, std::string_view content,
                                const Permit& permit) const {
  if (!target.starts_with(meta_folder_)) {
    return Status::Invalid(bucket_->UrlOf(target), " is not within ", meta_folder_);
  }
  std::string name = RandomToken() + "/" + EncodePath(target.substr(meta_folder_.size()));
  ARROW_RETURN_NOT_OK(PutIfAbsent(*bucket_, KeyOf(name), content, permit));
  return name;
}

Result<bool> Drafts::Place(std::string_view name) const {
  const std::string target = DecodeKey(name.substr(name.find('/') + 1));
  // The name may come from the lease, and a server may resolve such steps.
  if ((std::string(name) + target).find("..") != std::string::npos) {
    return Status::Invalid(bucket_->UrlOf(meta_folder_), ": the lock names a commit outside the ",
                           "table; if no writer runs, remove the lock");
  }
  const Request copy = bucket_->Copying(KeyOf(name), meta_folder_ + target);
  ARROW_ASSIGN_OR_RAISE(const Response response, bucket_->Send(copy));
  if (response.is_absent()) return false;
  if (!response.ok()) return bucket_->Refusal(copy, response);
  // The commit stands, and a draft that no lease names is never copied.
  std::ignore = Remove(name);
  return true;
}

Status Drafts::Remove(std::string_view name) const {
  return RemoveObject(*bucket_, KeyOf(name), nullptr);
}

Status Drafts::RemoveAll(const Permit& permit) const {
  ARROW_ASSIGN_OR_RAISE(const auto drafts, ListObjects(*bucket_, folder_, Reach::kAll));
  if (!drafts.empty()) ARROW_RETURN_NOT_OK(permit());
  for (const FileEntry& draft : drafts) ARROW_RETURN_NOT_OK(Remove(draft.name));
  return Status::OK();
}

std::string Drafts::KeyOf(std::string_view name) const {
  return folder_ + std::string(name.substr(0, name.find('/')));
}

}  // namespace varlake::s3
