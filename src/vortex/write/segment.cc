#include "varlake/vortex/write/segment.h"

#include <arrow/buffer.h>

#include <bit>

namespace varlake::vortex {
namespace {

struct Serializer {
  size_t PadTo(int alignment) {
    const size_t padding = -bytes.size() % alignment;
    bytes.AppendZeros(padding);
    strictest = std::max(strictest, alignment);
    return padding;
  }

  flatbuffers::Offset<fb::ArrayNode> Add(const Node& node) {
    std::vector<uint16_t> own;
    for (const auto& [content, alignment] : node.buffers) {
      own.push_back(buffers.size());
      buffers.emplace_back(PadTo(alignment), std::countr_zero<uint32_t>(alignment), 0,
                           content.size());
      bytes.Append(content.view());
    }
    std::vector<flatbuffers::Offset<fb::ArrayNode>> children;
    children.reserve(node.children.size());
    for (const Node& child : node.children) children.push_back(Add(child));
    const auto metadata = AddBytes(tree, node.metadata);
    const auto stored_children = children.empty() ? 0 : tree.CreateVector(children);
    const auto stored_buffers = own.empty() ? 0 : tree.CreateVector(own);
    const auto statistics = node.statistics ? AddStatistics(tree, *node.statistics) : 0;
    return fb::CreateArrayNode(tree, static_cast<uint16_t>(node.id), metadata, stored_children,
                               stored_buffers, statistics);
  }

  ByteBuffer bytes;
  flatbuffers::FlatBufferBuilder tree;
  std::vector<fb::Buffer> buffers;
  int strictest = 1;
};

}  // namespace

flatbuffers::Offset<flatbuffers::Vector<uint8_t>> AddBytes(flatbuffers::FlatBufferBuilder& out,
                                                           std::string_view bytes) {
  if (bytes.empty()) return 0;
  return out.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

flatbuffers::Offset<fb::Stats> AddStatistics(flatbuffers::FlatBufferBuilder& out,
                                             const StoredStatistics& statistics) {
  const auto min = AddBytes(out, statistics.min);
  const auto max = AddBytes(out, statistics.max);
  constexpr auto kUnknown = flatbuffers::nullopt;
  return fb::CreateStats(out, min, statistics.min_is_exact, max, statistics.max_is_exact, 0,
                         kUnknown, kUnknown, kUnknown, statistics.null_count, kUnknown,
                         statistics.nan_count);
}

Result<WrittenSegment> WrittenSegment::Make(const Node& array, int64_t rows) {
  Serializer out;
  out.bytes.Reserve(static_cast<size_t>(array.Size()) + 1024);
  const auto root = out.Add(array);
  out.tree.Finish(fb::CreateArray(out.tree, root, out.tree.CreateVectorOfStructs(out.buffers)));
  out.PadTo(8);
  out.bytes.Append(FinishedBytes(out.tree));
  out.bytes.AppendValue<uint32_t>(out.tree.GetSize());
  if (out.buffers.size() > UINT16_MAX || out.bytes.size() > UINT32_MAX) {
    return Status::CapacityError("a Vortex array holds at most 4 GiB in 65,535 buffers");
  }
  const auto bytes = out.bytes.Finish();
  const size_t tree_start = bytes->size() - sizeof(uint32_t) - out.tree.GetSize();
  return WrittenSegment{.bytes = bytes,
                        .tree = std::string_view(*bytes).substr(tree_start, out.tree.GetSize()),
                        .rows = rows,
                        .alignment = out.strictest};
}

}  // namespace varlake::vortex
