#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "varlake/ingest/inputs.h"
#include "varlake/storage/descriptor.h"
#include "varlake/util/byte_buffer.h"

namespace varlake {

/// Appends the JSON line that saves a rejected document.
void WriteReject(ByteBuffer& out, const std::string& input, InputPosition position,
                 std::string_view reason, std::string_view text);

/// Takes rejects in any order, and appends them in that of the input. Thread-safe.
class RejectsFile {
 public:
  /// What the file holds already may be the only copy, so it stays.
  static Result<std::unique_ptr<RejectsFile>> Open(const std::string& path);
  explicit RejectsFile(Descriptor file) : file_(std::move(file)) {}

  /// Once for each chunk from 0 on, with or without lines.
  Status Add(int64_t chunk, std::string_view lines);

  /// Makes the lines durable, and expects chunk 0 next.
  Status Sync();

 private:
  Descriptor file_;
  std::mutex mutex_;
  std::map<int64_t, std::string> early_;
  int64_t next_chunk_ = 0;
  bool is_dirty_ = false;
};

}  // namespace varlake
