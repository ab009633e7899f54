#pragma once

#include <map>
#include <string>

#include "varlake/export.h"

namespace varlake {

/// Such as `endpoint_url`, `region`, `access_key_id` and `secret_access_key`; see docs/s3.md.
using StorageOptions = std::map<std::string, std::string>;

/// \brief While it lives, the `s3://` paths in this thread's calls are opened with `options`.
///
/// What they leave out comes from the usual AWS settings. A reader keeps the options that it was
/// opened with, but saves its cursor with those of the time. An inner scope replaces an outer one.
class VARLAKE_EXPORT StorageScope {
 public:
  explicit StorageScope(StorageOptions options);
  ~StorageScope();
  StorageScope(const StorageScope&) = delete;
  StorageScope& operator=(const StorageScope&) = delete;

 private:
  StorageOptions outer_;
};

}  // namespace varlake
