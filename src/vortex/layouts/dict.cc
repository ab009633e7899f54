#include <algorithm>

#include "varlake/vortex/layouts/layout.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {
namespace {

class DictLayout final : public Layout {
 public:
  DictLayout(const StoredLayout& stored, LayoutPtr values, LayoutPtr codes)
      : Layout(stored.dtype, codes->num_rows()),
        shared_(stored.source->arrays),
        values_(std::move(values)),
        codes_(std::move(codes)) {}

  Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const override {
    if (target.typed_path != nullptr) return nullptr;
    const double bytes = EntryBytes(target) * static_cast<double>(values_->num_rows());
    const auto shared = shared_.Find(this, target.Fingerprint(), static_cast<int64_t>(bytes));
    pins.push_back({shared, rows.end() < num_rows_});
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr* values, shared->values.Get([&]() -> Made {
      std::vector<Pin> unused;
      ARROW_ASSIGN_OR_RAISE(LazyArrayPtr all, values_->Read(target, AllValues(), unused));
      return lazy::Cached(std::move(all));
    }));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes,
                          codes_->Read({.request = {.name = target.request.name}}, rows, pins));
    return lazy::Dictionary(std::move(codes), *values);
  }

  ValueRange RangeOf(const Target& target, RowRange /*rows*/) const override {
    if (values_->num_rows() == 0) return {};
    ValueRange range = values_->RangeOf(target, AllValues());
    range.none_null &= !codes_->dtype().nullable;
    return range;
  }

  void VisitChunks(const Target& target, RowRange rows, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    const double entry = EntryBytes(target);
    codes_->VisitChunks({}, rows, first_row, [&](const Chunk& codes) {
      visit({codes.rows, codes.bytes_per_row + entry, &TypeOf(target)});
    });
  }

 private:
  RowRange AllValues() const { return {0, values_->num_rows()}; }

  double EntryBytes(const Target& target) const {
    double bytes = 0;
    values_->VisitChunks(target, AllValues(), 0, [&](const Chunk& chunk) {
      bytes += chunk.bytes_per_row * static_cast<double>(chunk.rows.length);
    });
    // In a small dictionary, the segment's own overhead would count for more than the values.
    constexpr double kOverhead = 512;
    return std::max(bytes - kOverhead, 0.0) /
           static_cast<double>(std::max<int64_t>(values_->num_rows(), 1));
  }

  SharedArrays& shared_;
  LayoutPtr values_;
  LayoutPtr codes_;
};

}  // namespace

Result<LayoutPtr> OpenDict(const StoredLayout& stored, int64_t rows) {
  ARROW_RETURN_NOT_OK(stored.ExpectChildren(2));
  ARROW_ASSIGN_OR_RAISE(const auto metadata, ProtoMessage::Parse(stored.metadata()));
  ARROW_ASSIGN_OR_RAISE(const PType ptype, PTypeFromNumber(metadata.Varint(1)));
  const bool codes_nullable = stored.dtype->nullable && metadata.FindVarint(2) != 0U;
  ARROW_ASSIGN_OR_RAISE(LayoutPtr values, stored.OpenChild(0, stored.dtype, std::nullopt));
  ARROW_ASSIGN_OR_RAISE(LayoutPtr codes,
                        stored.OpenChild(1, SharedType(ptype, codes_nullable), rows));
  return std::make_unique<DictLayout>(stored, std::move(values), std::move(codes));
}

}  // namespace varlake::vortex
