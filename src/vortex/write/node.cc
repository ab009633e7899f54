#include "varlake/vortex/write/node.h"

#include <algorithm>

namespace varlake::vortex {

Node Node::With(ByteBuffer bytes, int alignment) && {
  buffers.push_back({std::move(bytes), alignment});
  return std::move(*this);
}

Node Node::With(std::string_view bytes, int alignment) && {
  ByteBuffer copy;
  copy.Append(bytes);
  return std::move(*this).With(std::move(copy), alignment);
}

Node Node::With(Node child) && {
  children.push_back(std::move(child));
  return std::move(*this);
}

double Node::Size() const {
  double size = kOverhead;
  for (const Buffer& buffer : buffers) size += static_cast<double>(buffer.bytes.size());
  for (const Node& child : children) size += child.Size();
  return size;
}

Node ConstantNode(std::string_view scalar) { return Node(ArrayId::kConstant).With(scalar); }

bool HasValidityOfFirstChild(ArrayId id) {
  using enum ArrayId;
  constexpr std::array kIds = {kMap, kExtension, kDictionary,    kZigZag,      kFrameOfReference,
                               kAlp, kAlpRd,     kDateTimeParts, kDecimalParts};
  return std::ranges::find(kIds, id) != kIds.end();
}

Node WithValidity(Node values, Node validity) {
  if (HasValidityOfFirstChild(values.id)) {
    values.children[0] = WithValidity(std::move(values.children[0]), std::move(validity));
    return values;
  }
  switch (values.id) {
    case ArrayId::kConstant:
    case ArrayId::kSparse:
    case ArrayId::kRunEnd:
    case ArrayId::kSequence:
      return Node(ArrayId::kMasked).With(std::move(values)).With(std::move(validity));
    case ArrayId::kStruct:
    case ArrayId::kVariant:
      values.children.insert(values.children.begin(), std::move(validity));
      return values;
    default:
      return std::move(values).With(std::move(validity));
  }
}

Node Cheapest(std::vector<Candidate> candidates) {
  constexpr double kWorthAnotherTry = 0.85;
  std::ranges::stable_sort(candidates, {}, &Candidate::size);
  std::optional<Node> best;
  for (const Candidate& candidate : candidates) {
    if (best && candidate.size > kWorthAnotherTry * best->Size()) break;
    std::optional<Node> node = candidate.encode();
    if (node && (!best || node->Size() < best->Size())) best = std::move(node);
  }
  return *std::move(best);
}

}  // namespace varlake::vortex
