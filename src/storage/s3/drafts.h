#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "varlake/storage/s3/bucket.h"

namespace varlake::s3 {

/// Commits that wait beside a Lease to be copied into place. A draft's name is a token, a slash and
/// the escaped path of that place within `.hoodie`.
class Drafts {
 public:
  Drafts(std::shared_ptr<const Bucket> bucket, std::string_view lease_key);

  /// Gives its name.
  Result<std::string> Add(const std::string& target, std::string_view content,
                          const Permit& permit) const;

  /// Copies it into place, and then removes it. False if it was gone.
  Result<bool> Place(std::string_view name) const;

  Status Remove(std::string_view name) const;

  /// Removes those that exist before `permit` is asked, and so none of a later holder's.
  Status RemoveAll(const Permit& permit) const;

 private:
  std::string KeyOf(std::string_view name) const;

  const std::shared_ptr<const Bucket> bucket_;
  /// Both end in a slash.
  const std::string meta_folder_;
  const std::string folder_;
};

}  // namespace varlake::s3
