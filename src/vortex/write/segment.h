#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/util/error.h"
#include "varlake/vortex/format.h"
#include "varlake/vortex/write/node.h"

namespace varlake::vortex {

/// One array, in the bytes that a flat layout points to.
struct WrittenSegment {
  static Result<WrittenSegment> Make(const Node& array, int64_t rows);

  std::shared_ptr<arrow::Buffer> bytes;
  /// The part of them that describes the array.
  std::string_view tree;
  int64_t rows = 0;
  /// In the file. At least 8.
  int alignment = 8;
};

flatbuffers::Offset<fb::Stats> AddStatistics(flatbuffers::FlatBufferBuilder& out,
                                             const StoredStatistics& statistics);

/// Null for no bytes.
flatbuffers::Offset<flatbuffers::Vector<uint8_t>> AddBytes(flatbuffers::FlatBufferBuilder& out,
                                                           std::string_view bytes);

inline std::string_view FinishedBytes(const flatbuffers::FlatBufferBuilder& out) {
  return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
}

}  // namespace varlake::vortex
