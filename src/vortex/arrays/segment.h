#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "varlake/vortex/source.h"

namespace varlake::vortex {

namespace fb {
struct ArrayNode;
}

/// The end of a segment: the tree of its encodings, and where their buffers lie in it.
struct ArrayTree {
  /// `flatbuffer` is copied. The buffers must lie in the segment's first `room` bytes.
  static Result<std::shared_ptr<const ArrayTree>> Parse(std::string_view flatbuffer, int64_t room);
  static Result<std::shared_ptr<const ArrayTree>> OfSegment(std::string_view segment);
  /// Fetches little more than the tree itself.
  static Result<std::shared_ptr<const ArrayTree>> Fetch(const Source& source, ByteRange segment);

  BufferPtr bytes;
  const fb::ArrayNode* root = nullptr;
  std::vector<ByteRange> buffers;
};

/// One serialized array, whose buffers are fetched as they are needed. For one thread.
class Segment {
 public:
  /// `whole` is all its bytes, or null.
  Segment(const Source& source, ByteRange place, std::shared_ptr<const ArrayTree> tree,
          BufferPtr whole)
      : source_(source), place_(place), tree_(std::move(tree)), window_(std::move(whole)) {}

  const Source& source() const { return source_; }
  const fb::ArrayNode& root() const { return *tree_->root; }

  Result<BufferPtr> Buffer(uint32_t index);

  /// Fetches the buffers of a node and all beneath it in one read. Gives their extent in bytes.
  Result<int64_t> FetchBeneath(const fb::ArrayNode& node);

 private:
  Status Cover(ByteRange range);

  const Source& source_;
  ByteRange place_;
  std::shared_ptr<const ArrayTree> tree_;
  /// What was fetched last.
  BufferPtr window_;
  int64_t window_offset_ = 0;
};

}  // namespace varlake::vortex
