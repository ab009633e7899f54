#include "varlake/vortex/layouts/layout.h"

#include "varlake/vortex/format.h"

namespace varlake::vortex {
namespace {

/// Fails only once it is read, so that the file's other columns can be.
class UnknownLayout final : public Layout {
 public:
  UnknownLayout(DTypePtr dtype, int64_t rows, std::string id)
      : Layout(std::move(dtype), rows), id_(std::move(id)) {}

  Made Read(const Target& /*target*/, RowRange /*rows*/,
            std::vector<Pin>& /*pins*/) const override {
    return Status::NotImplemented("the Vortex layout ", Quoted(id_), " is not supported");
  }
  ValueRange RangeOf(const Target& /*target*/, RowRange /*rows*/) const override { return {}; }
  void VisitChunks(const Target& /*target*/, RowRange /*rows*/, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    visit({.rows = {first_row, num_rows_}, .type = &dtype()});
  }

 private:
  std::string id_;
};

}  // namespace

Target Target::Inside() const { return {members.subspan(1), request, typed_path}; }

std::string Target::Fingerprint() const {
  std::string text = request.wanted->Fingerprint() + (request.shows_layout ? "!" : "");
  for (const size_t member : members) text.append(".").append(std::to_string(member));
  return typed_path != nullptr ? text + PathToString(*typed_path) : text;
}

const DType& Layout::TypeOf(const Target& target) const {
  const DType* type = dtype_.get();
  for (const size_t member : target.members) type = &type->children[member];
  return *type;
}

Result<LayoutPtr> StoredLayout::Open() const {
  if (layout->encoding() >= source->layout_ids.size()) {
    return Status::Invalid("there is no layout ", layout->encoding(), " among ",
                           source->layout_ids.size());
  }
  const std::string& id = source->layout_ids[layout->encoding()];
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, CheckedCount(layout->row_count()));
  if (id == "vortex.flat") return OpenFlat(*this, rows);
  if (id == "vortex.chunked") return OpenChunked(*this, rows);
  if (id == "vortex.struct") return OpenStruct(*this, rows);
  if (id == "vortex.dict") return OpenDict(*this, rows);
  if (id == "vortex.zoned") return OpenZoned(*this, rows);
  if (id == "vortex.stats") return OpenLegacyZoned(*this, rows);
  return std::make_unique<UnknownLayout>(dtype, rows, id);
}

std::string_view StoredLayout::metadata() const { return ViewOf(layout->metadata()); }
int64_t StoredLayout::child_count() const { return SizeOf(layout->children()); }

Status StoredLayout::ExpectChildren(int64_t count) const {
  if (child_count() == count) return Status::OK();
  return Status::Invalid("a layout has ", child_count(), " children where ", count, " belong");
}

Result<LayoutPtr> StoredLayout::OpenChild(int64_t index, DTypePtr type,
                                          std::optional<int64_t> rows) const {
  const StoredLayout stored{source, layout->children()->Get(index), std::move(type)};
  ARROW_ASSIGN_OR_RAISE(LayoutPtr child, stored.Open());
  if (rows && child->num_rows() != *rows) {
    return Status::Invalid("a layout has ", child->num_rows(), " rows where ", *rows, " belong");
  }
  return child;
}

}  // namespace varlake::vortex
