#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "varlake/storage/s3/bucket.h"
#include "varlake/storage/storage.h"

namespace varlake::s3 {

enum class Reach : uint8_t {
  kAnyOne,    ///< Just enough to tell whether there is anything.
  kChildren,  ///< Objects, and as folders the prefixes up to the next slash.
  kAll,       ///< Objects at any depth.
};

/// What starts with `prefix`, named by the rest of its key, from all pages. The object that some
/// tools make for a folder has the empty name.
Result<std::vector<FileEntry>> ListObjects(const Bucket& bucket, const std::string& prefix,
                                           Reach reach);

/// Removes all that starts with `prefix`, several at a time.
Status RemoveObjects(const Bucket& bucket, const std::string& prefix, const Permit& permit);

/// It may be absent.
Status RemoveObject(const Bucket& bucket, const std::string& key, const Permit& permit);

}  // namespace varlake::s3
