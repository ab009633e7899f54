#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "varlake/storage/s3/bucket.h"

namespace varlake::s3 {

/// Makes an object unless there is one (AlreadyExists). One that an earlier attempt of this call
/// has made counts as success.
Status PutIfAbsent(const Bucket& bucket, const std::string& key, std::string_view content,
                   const Permit& permit);

/// The same for a stream, which is uploaded in parts if it is long. The object appears at Close().
/// If `permit` has been withdrawn by then, it is removed again.
std::shared_ptr<arrow::io::OutputStream> CreateObject(std::shared_ptr<const Bucket> bucket,
                                                      std::string key, Permit permit);

}  // namespace varlake::s3
