#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "varlake/hudi/log_format.h"
#include "varlake/storage/storage.h"

namespace varlake::hudi {

/// A block as it lies in its file, whether or not it counts.
struct StoredBlock {
  int64_t start = 0;
  int64_t end = 0;
  /// Why the bytes from `start` to the next block are no block. Empty if they are one.
  std::string damage;
  BlockType type = BlockType::kCommand;
  /// Of a damaged block, what could be read.
  std::map<HeaderKey, std::string> header;
  int64_t content_offset = 0;
  int64_t content_size = 0;

  std::string_view Header(HeaderKey key) const {
    const auto found = header.find(key);
    return found == header.end() ? std::string_view() : found->second;
  }
};

/// Reads the two ends of each block. After damage it searches on for the next magic. An empty file
/// counts as one damaged block. Only a failure of the storage is an error.
Result<std::vector<StoredBlock>> ScanLogFile(Storage& storage, const std::string& path);

}  // namespace varlake::hudi
