#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

// Parquet's split-block Bloom filters, for columns of text or 64-bit integers. Arrow's own class
// reads one whole, where a value needs 32 of its bytes.

namespace varlake {

class BloomFilterBuilder {
 public:
  static bool Supports(const arrow::DataType& type);

  Status Add(const std::shared_ptr<arrow::Array>& column);

  /// As stored, with its header. Empty if the values are few, or ascend so that bounds do as well.
  std::string Finish() const;

 private:
  std::vector<uint64_t> hashes_;
  bool ascends_ = true;
  int64_t last_number_ = INT64_MIN;
  std::string last_text_;
};

/// Fetches only the blocks that are asked about. Not thread-safe.
class BloomFilter {
 public:
  /// Nothing if there is no filter of a known kind at the offset.
  static std::optional<BloomFilter> Open(arrow::io::RandomAccessFile& file, int64_t offset);

  /// Without a read, if the block of this value has been fetched. A value is its bytes as PLAIN
  /// stores them, but without a length.
  std::optional<bool> Recall(std::string_view value) const;

  /// True also if the block cannot be read.
  bool MayHold(arrow::io::RandomAccessFile& file, std::string_view value);

  using Block = std::array<uint32_t, 8>;

 private:
  int64_t start_ = 0;
  uint64_t blocks_ = 0;
  std::map<uint64_t, Block> fetched_;
};

}  // namespace varlake
