#include "varlake/vortex/layouts/layout.h"
#include "varlake/vortex/layouts/zone_table.h"

namespace varlake::vortex {
namespace {

/// Data with a zone table, which is read when the first filter asks.
class ZonedLayout final : public Layout {
 public:
  ZonedLayout(StoredLayout stored, LayoutPtr data, bool is_legacy)
      : Layout(stored.dtype, data->num_rows()),
        stored_(std::move(stored)),
        data_(std::move(data)),
        is_legacy_(is_legacy) {}

  Made Read(const Target& target, RowRange rows, std::vector<Pin>& pins) const override {
    return data_->Read(target, rows, pins);
  }

  ValueRange RangeOf(const Target& target, RowRange rows) const override {
    if (target.members.empty() && target.typed_path == nullptr &&
        dtype().kind != DType::Kind::kVariant) {
      const Result<ZoneTable*> zones = zones_.Get([&] { return ReadZones(); });
      if (zones.ok()) return (*zones)->RangeOf(rows);
    }
    return data_->RangeOf(target, rows);
  }

  void VisitChunks(const Target& target, RowRange rows, int64_t first_row,
                   const std::function<void(const Chunk&)>& visit) const override {
    data_->VisitChunks(target, rows, first_row, visit);
  }

 private:
  Result<ZoneTable> ReadZones() const {
    const auto parse = is_legacy_ ? ZoneColumns::OfLegacyBits : ZoneColumns::OfAggregates;
    std::optional<ZoneColumns> columns = parse(stored_.metadata(), dtype());
    if (!columns || columns->zone_length == 0) return Status::NotImplemented("unknown statistics");
    const int64_t length = columns->zone_length;
    const auto type = std::make_shared<const DType>(std::move(columns->type));
    ARROW_ASSIGN_OR_RAISE(const LayoutPtr table,
                          stored_.OpenChild(1, type, (num_rows_ + length - 1) / length));
    return ZoneTable::Read(*table, length, num_rows_);
  }

  StoredLayout stored_;
  LayoutPtr data_;
  bool is_legacy_;
  mutable Lazy<ZoneTable> zones_;
};

Result<LayoutPtr> Open(const StoredLayout& stored, int64_t rows, bool is_legacy) {
  ARROW_RETURN_NOT_OK(stored.ExpectChildren(2));
  ARROW_ASSIGN_OR_RAISE(LayoutPtr data, stored.OpenChild(0, stored.dtype, rows));
  return std::make_unique<ZonedLayout>(stored, std::move(data), is_legacy);
}

}  // namespace

Result<LayoutPtr> OpenZoned(const StoredLayout& stored, int64_t rows) {
  return Open(stored, rows, false);
}

Result<LayoutPtr> OpenLegacyZoned(const StoredLayout& stored, int64_t rows) {
  return Open(stored, rows, true);
}

}  // namespace varlake::vortex
