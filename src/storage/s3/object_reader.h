#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>

#include "varlake/storage/s3/bucket.h"

namespace varlake::s3 {

/// Makes no request yet. Small reads are widened, ranges that it WillNeed() are merged and fetched
/// side by side, and Read() fetches ahead. A read fails if the object has changed since the first.
std::shared_ptr<arrow::io::RandomAccessFile> OpenObject(std::shared_ptr<const Bucket> bucket,
                                                        std::string key);

}  // namespace varlake::s3
