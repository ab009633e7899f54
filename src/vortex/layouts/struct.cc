#include "varlake/vortex/arrays/nested.h"
#include "varlake/vortex/layouts/layout.h"

namespace varlake::vortex {
namespace {

class StructLayout final : public Layout {
 public:
  StructLayout(DTypePtr dtype, int64_t rows, LayoutPtr validity, std::vector<LayoutPtr> fields)
      : Layout(std::move(dtype), rows),
        validity_(std::move(validity)),
        fields_(std::move(fields)) {}

  Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const override {
    LazyArrayPtr validity;
    if (validity_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(validity, validity_->Read({}, rows, pins));
    }
    if (!target.members.empty()) {
      ARROW_ASSIGN_OR_RAISE(LazyArrayPtr field,
                            fields_[target.members[0]]->Read(target.Inside(), rows, pins));
      if (field == nullptr || validity == nullptr) return field;
      return lazy::Masked(std::move(field), std::move(validity));
    }
    StructParts parts;
    for (size_t i = 0; i < fields_.size(); ++i) {
      std::optional<Request> request = target.request.ForField(dtype(), i);
      if (!request) continue;
      ARROW_RETURN_NOT_OK(
          parts.Add(dtype().names[i], dtype().children[i],
                    fields_[i]->Read({.request = std::move(*request)}, rows, pins)));
    }
    return std::move(parts).Finish(std::move(validity), rows.length);
  }

  ValueRange RangeOf(const Target& target, RowRange rows) const override {
    if (target.members.empty()) return {};
    ValueRange range = fields_[target.members[0]]->RangeOf(target.Inside(), rows);
    range.none_null &= validity_ == nullptr;
    return range;
  }

  void VisitChunks(const Target& target, RowRange rows, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    if (validity_ != nullptr) validity_->VisitChunks({}, rows, first_row, visit);
    if (!target.members.empty()) {
      fields_[target.members[0]]->VisitChunks(target.Inside(), rows, first_row, visit);
      return;
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (std::optional<Request> request = target.request.ForField(dtype(), i)) {
        fields_[i]->VisitChunks({.request = std::move(*request)}, rows, first_row, visit);
      }
    }
  }

 private:
  LayoutPtr validity_;
  std::vector<LayoutPtr> fields_;
};

}  // namespace

Result<LayoutPtr> OpenStruct(const StoredLayout& stored, int64_t rows) {
  const DType& type = *stored.dtype;
  if (type.kind != DType::Kind::kStruct) return Status::Invalid("a struct layout holds no struct");
  const int first_field = type.nullable ? 1 : 0;
  ARROW_RETURN_NOT_OK(stored.ExpectChildren(first_field + std::ssize(type.children)));
  LayoutPtr validity;
  if (type.nullable) {
    ARROW_ASSIGN_OR_RAISE(validity, stored.OpenChild(0, SharedType(DType::Kind::kBool), rows));
  }
  std::vector<LayoutPtr> fields(type.children.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(
        fields[i], WithContext(stored.OpenChild(first_field + i, ChildType(stored.dtype, i), rows),
                               "column ", Quoted(type.names[i])));
  }
  return std::make_unique<StructLayout>(stored.dtype, rows, std::move(validity), std::move(fields));
}

}  // namespace varlake::vortex
