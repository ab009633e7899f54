#include "varlake/vortex/arrays/segment.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "varlake/util/bytes.h"
#include "varlake/vortex/format.h"

namespace varlake::vortex {
namespace {

using TreePtr = std::shared_ptr<const ArrayTree>;

constexpr int64_t kLengthBytes = sizeof(uint32_t);

/// The bytes that the tree and its length take of a segment of `size` bytes that ends in `tail`.
Result<int64_t> TreeBytes(std::string_view tail, int64_t size) {
  if (size >= kLengthBytes) {
    const int64_t bytes = kLengthBytes + Load<uint32_t>(&tail[tail.size() - kLengthBytes]);
    if (bytes <= size) return bytes;
  }
  return Status::Invalid("a segment is too short for its array");
}

Result<TreePtr> ParseTail(std::string_view tail, int64_t tree_bytes, int64_t size) {
  return ArrayTree::Parse(tail.substr(tail.size() - tree_bytes, tree_bytes - kLengthBytes),
                          size - tree_bytes);
}

void Extend(const ArrayTree& tree, const fb::ArrayNode& node, int64_t& begin, int64_t& end) {
  for (int64_t i = 0; i < SizeOf(node.buffers()); ++i) {
    const size_t index = node.buffers()->Get(i);
    if (index >= tree.buffers.size()) continue;  // An error once it is asked for.
    begin = std::min(begin, tree.buffers[index].offset);
    end = std::max(end, tree.buffers[index].end());
  }
  for (int64_t i = 0; i < SizeOf(node.children()); ++i) {
    Extend(tree, *node.children()->Get(i), begin, end);
  }
}

}  // namespace

Result<TreePtr> ArrayTree::Parse(std::string_view flatbuffer, int64_t room) {
  auto tree = std::make_shared<ArrayTree>();
  ARROW_ASSIGN_OR_RAISE(tree->bytes, AlignedCopy(flatbuffer));
  ARROW_ASSIGN_OR_RAISE(const auto* array,
                        VerifiedRoot<fb::Array>(std::string_view(*tree->bytes), "an array"));
  tree->root = array->root();
  if (tree->root == nullptr) return Status::Invalid("an array has no root");
  int64_t end = 0;
  for (int64_t i = 0; i < SizeOf(array->buffers()); ++i) {
    const fb::Buffer& buffer = *array->buffers()->Get(i);
    if (buffer.compression() != 0) return Status::NotImplemented("a buffer is compressed");
    tree->buffers.push_back({end + buffer.padding(), buffer.length()});
    end = tree->buffers.back().end();
    if (end > room) return Status::Invalid("an array's buffers exceed its segment");
  }
  return tree;
}

Result<TreePtr> ArrayTree::OfSegment(std::string_view segment) {
  ARROW_ASSIGN_OR_RAISE(const int64_t tree_bytes, TreeBytes(segment, std::ssize(segment)));
  return ParseTail(segment, tree_bytes, std::ssize(segment));
}

Result<TreePtr> ArrayTree::Fetch(const Source& source, ByteRange segment) {
  const auto last = [&](int64_t bytes) { return source.Read({segment.end() - bytes, bytes}); };
  constexpr int64_t kUsualTree = 4096;
  ARROW_ASSIGN_OR_RAISE(BufferPtr tail, last(std::min(kUsualTree, segment.length)));
  ARROW_ASSIGN_OR_RAISE(const int64_t bytes, TreeBytes(std::string_view(*tail), segment.length));
  if (bytes > tail->size()) {
    ARROW_ASSIGN_OR_RAISE(tail, last(bytes));
  }
  return ParseTail(std::string_view(*tail), bytes, segment.length);
}

Status Segment::Cover(ByteRange range) {
  if (window_ != nullptr && range.offset >= window_offset_ &&
      range.end() <= window_offset_ + window_->size()) {
    return Status::OK();
  }
  // So that buffers are as aligned in memory as in the segment.
  constexpr int64_t kAlignment = 16;
  const int64_t begin = range.offset / kAlignment * kAlignment;
  ARROW_ASSIGN_OR_RAISE(window_, source_.Read({place_.offset + begin, range.end() - begin}));
  window_offset_ = begin;
  return Status::OK();
}

Result<BufferPtr> Segment::Buffer(uint32_t index) {
  if (index >= tree_->buffers.size()) {
    return Status::Invalid("there is no buffer ", index, " among ", tree_->buffers.size());
  }
  const ByteRange range = tree_->buffers[index];
  ARROW_RETURN_NOT_OK(Cover(range));
  return arrow::SliceBuffer(window_, range.offset - window_offset_, range.length);
}

Result<int64_t> Segment::FetchBeneath(const fb::ArrayNode& node) {
  int64_t begin = place_.length;
  int64_t end = 0;
  Extend(*tree_, node, begin, end);
  if (end < begin) return 0;
  ARROW_RETURN_NOT_OK(Cover({begin, end - begin}));
  return end - begin;
}

}  // namespace varlake::vortex
