#include "varlake/vortex/arrays/array_node.h"

#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include "varlake/vortex/format.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex {

Result<int64_t> CheckedCount(uint64_t count) {
  if (count > kMostRows) return Status::Invalid("a count of ", count, " cannot be right");
  return static_cast<int64_t>(count);
}

DTypePtr ChildType(const DTypePtr& parent, size_t index) {
  return {parent, &parent->children[index]};
}

DTypePtr SharedType(PType ptype, bool nullable) {
  return std::make_shared<const DType>(DType::Primitive(ptype, nullable));
}

DTypePtr SharedType(DType::Kind kind, bool nullable) {
  return std::make_shared<const DType>(DType::Of(kind, nullable));
}

Result<ArrayNode> ArrayNode::Make(Segment& segment, const fb::ArrayNode& stored, DTypePtr dtype,
                                  int64_t length) {
  const std::vector<std::string>& ids = segment.source().array_ids;
  if (stored.encoding() >= ids.size()) {
    return Status::Invalid("there is no encoding ", stored.encoding(), " among ", ids.size());
  }
  ArrayNode node;
  node.segment_ = &segment;
  node.stored_ = &stored;
  node.id_ = ids[stored.encoding()];
  node.dtype_ = std::move(dtype);
  ARROW_ASSIGN_OR_RAISE(node.length_, CheckedCount(length));
  return node;
}

std::string_view ArrayNode::metadata() const { return ViewOf(stored_->metadata()); }
int64_t ArrayNode::child_count() const { return SizeOf(stored_->children()); }
int64_t ArrayNode::buffer_count() const { return SizeOf(stored_->buffers()); }

Result<ArrayNode> ArrayNode::Child(int64_t index, DTypePtr dtype, int64_t length) const {
  if (index >= child_count()) return Status::Invalid("child ", index, " is missing");
  return Make(*segment_, *stored_->children()->Get(index), std::move(dtype), length);
}

Result<BufferPtr> ArrayNode::Buffer(int64_t index) const {
  if (index < 0 || index >= buffer_count()) return Status::Invalid("a buffer is missing");
  return segment_->Buffer(stored_->buffers()->Get(index));
}

std::optional<uint64_t> ArrayNode::NullCount() const {
  if (!dtype_->nullable) return 0;
  const fb::Stats* stats = stored_->stats();
  return stats != nullptr ? stats->null_count() : std::nullopt;
}

bool ArrayNode::IsAllNull() const {
  if (dtype_->kind == DType::Kind::kNull || NullCount() == static_cast<uint64_t>(length_)) {
    return true;
  }
  if (id_ != "vortex.constant") return false;
  const Result<BufferPtr> bytes = Buffer(0);
  if (!bytes.ok()) return false;
  const auto value = ScalarFromProto(std::string_view(**bytes), *dtype_);
  return value.ok() && !(*value)->is_valid;
}

ValueRange ArrayNode::Range() const {
  ValueRange range{.all_null = IsAllNull(), .none_null = NullCount() == 0U};
  if (const fb::Stats* stats = stored_->stats()) {
    range.min = ScalarFromProto(ViewOf(stats->min()), *dtype_).ValueOr(nullptr);
    range.max = ScalarFromProto(ViewOf(stats->max()), *dtype_).ValueOr(nullptr);
  }
  return range;
}

}  // namespace varlake::vortex
