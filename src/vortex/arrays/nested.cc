#include "varlake/vortex/arrays/nested.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include "varlake/variant/arrow_type.h"
#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

Made NextElements(Decoder& in, int64_t count) {
  ARROW_ASSIGN_OR_RAISE(const ArrayNode node, in.NextNode(ChildType(in.node().dtype(), 0), count));
  return Decode(node, in.request().ForElements());
}

Made Lists(Decoder& in, bool has_sizes) {
  ARROW_ASSIGN_OR_RAISE(const int64_t count, in.Count(1));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr elements, NextElements(in, count));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr offsets,
                        in.NextIntegers(2, in.length() + (has_sizes ? 0 : 1)));
  LazyArrayPtr sizes;
  if (has_sizes) {
    ARROW_ASSIGN_OR_RAISE(sizes, in.NextIntegers(3, in.length()));
  }
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity());
  const auto type = arrow::list(StoredField("item", in.dtype().children[0], *elements));
  return lazy::List(type, std::move(elements), std::move(offsets), std::move(sizes),
                    std::move(validity), in.length());
}

}  // namespace

std::shared_ptr<arrow::Field> StoredField(std::string name, const DType& type,
                                          const LazyArray& values) {
  if (type.kind != DType::Kind::kVariant) {
    return arrow::field(std::move(name), values.type(), type.nullable);
  }
  return VariantField(std::move(name), values.type())->WithNullable(type.nullable);
}

Status StructParts::Add(std::string name, const DType& type, Made values) {
  ARROW_RETURN_NOT_OK(std::move(values).Value(&values_.emplace_back()));
  fields_.push_back(StoredField(std::move(name), type, *values_.back()));
  return Status::OK();
}

Made StructParts::Finish(LazyArrayPtr validity, int64_t length) && {
  return lazy::Struct(arrow::struct_(fields_), std::move(values_), std::move(validity), length);
}

Made DecodeStruct(Decoder& in) {
  const DType& type = in.dtype();
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity(std::ssize(type.children)));
  StructParts parts;
  for (size_t i = 0; i < type.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const ArrayNode field,
                          in.NextNode(ChildType(in.node().dtype(), i), in.length()));
    const std::optional<Request> request = in.request().ForField(type, i);
    const bool is_residual = in.request().role == Role::kGroup && type.names[i] == "value";
    if (!request || (is_residual && !request->shows_layout && field.IsAllNull())) continue;
    ARROW_RETURN_NOT_OK(parts.Add(type.names[i], type.children[i], Decode(field, *request)));
  }
  return std::move(parts).Finish(std::move(validity), in.length());
}

Made DecodeList(Decoder& in) { return Lists(in, false); }
Made DecodeListView(Decoder& in) { return Lists(in, true); }

Made DecodeFixedSizeList(Decoder& in) {
  const int32_t size = in.dtype().list_size;
  if (size != 0 && in.length() > kMostRows / size) return Status::Invalid("too many elements");
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr elements, NextElements(in, in.length() * size));
  ARROW_ASSIGN_OR_RAISE(elements, AsDeclared(elements, in.dtype().children[0]));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity());
  return lazy::FixedSizeList(in.type(), std::move(elements), std::move(validity), in.length());
}

Made DecodeMap(Decoder& in) {
  DType entry = DType::Of(DType::Kind::kStruct);
  entry.names = {"key", "value"};
  entry.children = in.dtype().children;
  auto lists = std::make_shared<DType>(DType::Of(DType::Kind::kList, in.dtype().nullable));
  lists->children = {std::move(entry)};
  ARROW_ASSIGN_OR_RAISE(const ArrayNode child, in.NextNode(lists, in.length()));
  ARROW_ASSIGN_OR_RAISE(
      const LazyArrayPtr entries,
      Decode(child, {.name = in.request().name, .shows_layout = in.request().shows_layout}));
  const auto type = std::make_shared<arrow::MapType>(entries->type()->field(0)->WithName("entries"),
                                                     in.dtype().keys_sorted);
  return entries->Map(type, [type](const LazyArray::ArrayPtr& rows) -> Result<LazyArray::ArrayPtr> {
    const auto data = rows->data()->Copy();
    data->type = type;
    return arrow::MakeArray(data);
  });
}

}  // namespace varlake::vortex
