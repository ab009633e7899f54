#include "varlake/vortex/arrays/decoder.h"

#include <arrow/type.h>

namespace varlake::vortex {

Result<Decoder> Decoder::Make(ArrayNode node, Request request) {
  ARROW_ASSIGN_OR_RAISE(ProtoMessage metadata, ProtoMessage::Parse(node.metadata()));
  return Decoder(std::move(node), std::move(request), std::move(metadata));
}

lazy::TypePtr Decoder::type() const {
  if (request_.as_views && dtype().kind == DType::Kind::kBinary) return arrow::binary_view();
  return ArrowType(dtype());
}

Result<int> Decoder::Small(uint32_t field, int most, std::string_view what) const {
  const uint64_t number = metadata_.Varint(field);
  if (number > static_cast<uint64_t>(most)) return Status::Invalid("the ", what, " is ", number);
  return static_cast<int>(number);
}

Result<ArrayNode> Decoder::NextNode(DTypePtr dtype, int64_t length) {
  return node_.Child(next_child_++, std::move(dtype), length);
}

Made Decoder::Next(DTypePtr dtype, int64_t length) {
  ARROW_ASSIGN_OR_RAISE(const ArrayNode child, NextNode(std::move(dtype), length));
  return Decode(child, {.is_fetched = request_.is_fetched});
}

Made Decoder::NextValues(int64_t length) {
  ARROW_ASSIGN_OR_RAISE(const ArrayNode child, NextNode(node_.dtype(), length));
  return Decode(child, request_);
}

Made Decoder::NextOfPType(uint64_t ptype, int64_t length, bool nullable) {
  ARROW_ASSIGN_OR_RAISE(const PType type, PTypeFromNumber(ptype));
  if (!IsInteger(type)) return Status::Invalid("a child holds floats in the place of integers");
  return Next(SharedType(type, nullable), length);
}

Made Decoder::NextIntegers(uint32_t ptype_field, int64_t length, bool nullable) {
  return NextOfPType(metadata_.Varint(ptype_field), length, nullable);
}

Result<lazy::Patches> Decoder::NextPatches(uint32_t field, const DTypePtr& values) {
  const std::optional<std::string_view> bytes = metadata_.FindBytes(field);
  if (!bytes) return lazy::Patches{};
  ARROW_ASSIGN_OR_RAISE(const auto stored, ProtoMessage::Parse(*bytes));
  ARROW_ASSIGN_OR_RAISE(const int64_t count, CheckedCount(stored.Varint(1)));
  if (count > length()) return Status::Invalid(count, " patches for ", length(), " rows");
  lazy::Patches patches{.offset = stored.Varint(2)};
  ARROW_ASSIGN_OR_RAISE(patches.indices, NextOfPType(stored.Varint(3), count, false));
  ARROW_ASSIGN_OR_RAISE(patches.values, values ? Next(values, count) : NextValues(count));
  // Where each block's patches begin. A search finds that too, and need not trust it. Releases
  // differ in whether sparse and ALP-RD, whose patches come last, keep such a child.
  if (stored.FindVarint(5) && children_left() > 0) ++next_child_;
  return patches;
}

Made Decoder::NextValidity(int64_t others) {
  if (children_left() <= others) return nullptr;
  if (!dtype().nullable) return Status::Invalid("a type that is not nullable has a validity");
  return Next(SharedType(DType::Kind::kBool), length());
}

Made Decoder::WithValidity(Made values) {
  ARROW_RETURN_NOT_OK(values.status());
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, NextValidity());
  if (validity == nullptr) return values;
  return lazy::Masked(*std::move(values), std::move(validity));
}

Status Decoder::Finish() const {
  if (children_left() == 0) return Status::OK();
  return Status::Invalid(node_.child_count(), " children where ", next_child_, " belong");
}

}  // namespace varlake::vortex
