#include "varlake/vortex/write/writer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <bit>

#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/signature.h"
#include "varlake/vortex/write/row_group.h"
#include "varlake/vortex/write/zone_map.h"

namespace varlake::vortex {
namespace {

using flatbuffers::FlatBufferBuilder;
using LayoutOffset = flatbuffers::Offset<fb::Layout>;

enum class LayoutId : uint8_t { kFlat, kChunked, kStruct, kZoned };
constexpr std::array kLayoutIds = {"vortex.flat", "vortex.chunked", "vortex.struct",
                                   "vortex.zoned"};

/// What the footer needs to know of a column, or of a member of a struct.
struct WrittenColumn {
  struct WrittenStripe {
    int64_t rows;
    LayoutOffset data;
    /// Written last, where a reader gets it with the footer.
    std::optional<WrittenSegment> zone_table;
  };

  explicit WrittenColumn(const Shape& column) : shape(column), statistics(column) {
    for (const Shape& child : shape.children) {
      if (is_struct()) members.emplace_back(child);
    }
  }

  bool is_struct() const { return shape.type.kind == DType::Kind::kStruct; }

  const Shape& shape;
  Statistics statistics;
  std::vector<WrittenStripe> stripes;
  std::vector<WrittenColumn> members;
};

auto AddIds(FlatBufferBuilder& out, std::span<const char* const> names) {
  std::vector<flatbuffers::Offset<fb::Id>> ids;
  for (const char* name : names) ids.push_back(fb::CreateIdDirect(out, name));
  return out.CreateVector(ids);
}

/// Writes row groups, then the zone maps and the footer.
class Writer final : public FileWriter {
 public:
  Writer(std::shared_ptr<const FilePlan> plan, std::shared_ptr<arrow::io::OutputStream> sink)
      : plan_(std::move(plan)), sink_(std::move(sink)), root_(plan_->root) {
    pending_.Append(kMagic);
  }

  Status Append(const EncodedRows& row_group) override {
    for (const Stripe& stripe : static_cast<const EncodedRowGroup&>(row_group).stripes) {
      rows_ += stripe.rows;
      ARROW_RETURN_NOT_OK(WriteStripe(stripe, root_));
    }
    return Status::OK();
  }

  Status Finish() override {
    ARROW_ASSIGN_OR_RAISE(const LayoutOffset root, FinishColumn(root_));
    layouts_.Finish(root);
    FlatBufferBuilder statistics;
    std::vector<flatbuffers::Offset<fb::Stats>> columns;
    columns.reserve(root_.members.size());
    for (const WrittenColumn& column : root_.members) {
      columns.push_back(AddStatistics(statistics, column.statistics.Stored()));
    }
    statistics.Finish(fb::CreateFileStatistics(statistics, statistics.CreateVector(columns)));
    FlatBufferBuilder footer;
    const auto array_ids = AddIds(footer, kWrittenArrayIds);
    const auto layout_ids = AddIds(footer, kLayoutIds);
    footer.Finish(
        fb::CreateFooter(footer, array_ids, layout_ids, footer.CreateVectorOfStructs(segments_)));

    FlatBufferBuilder postscript;
    const auto add_part = [&](std::string_view bytes) {
      const uint64_t offset = PadTo(8);
      pending_.Append(bytes);
      return fb::CreateFooterPart(postscript, offset, bytes.size(), /*alignment_exponent=*/3);
    };
    const auto dtype_part = add_part(DTypeToFlatBuffer(plan_->root.type));
    const auto layout_part = add_part(FinishedBytes(layouts_));
    const auto statistics_part = add_part(FinishedBytes(statistics));
    const auto footer_part = add_part(FinishedBytes(footer));
    postscript.Finish(
        fb::CreatePostscript(postscript, dtype_part, layout_part, statistics_part, footer_part));
    pending_.Append(FinishedBytes(postscript));
    pending_.AppendValue(kFormatVersion);
    pending_.AppendValue<uint16_t>(postscript.GetSize());
    pending_.Append(kMagic);
    return Flush();
  }

 private:
  /// Gives the position after the padding.
  uint64_t PadTo(int alignment) {
    pending_.AppendZeros(-(written_ + pending_.size()) % alignment);
    return written_ + pending_.size();
  }

  Status Flush() {
    ARROW_RETURN_NOT_OK(sink_->Write(pending_.view()));
    written_ += pending_.size();
    pending_.Clear();
    return Status::OK();
  }

  Result<LayoutOffset> WriteSegment(const WrittenSegment& segment, bool is_read_in_parts = false) {
    constexpr size_t kLeastWrite = size_t{64} << 10;
    const std::vector<uint32_t> index = {static_cast<uint32_t>(segments_.size())};
    const std::string_view bytes(*segment.bytes);
    segments_.emplace_back(PadTo(segment.alignment), bytes.size(),
                           std::countr_zero<uint32_t>(segment.alignment), 0, 0);
    if (pending_.size() + bytes.size() < kLeastWrite) {
      pending_.Append(bytes);
    } else {
      ARROW_RETURN_NOT_OK(Flush());
      ARROW_RETURN_NOT_OK(sink_->Write(bytes));
      written_ += bytes.size();
    }
    // With a copy of the tree in the footer, a reader can go straight to the buffers that it needs.
    const bool copies_tree = is_read_in_parts && 64 * segment.tree.size() < bytes.size();
    const auto metadata =
        AddBytes(layouts_, copies_tree ? ProtoWriter().Bytes(1, segment.tree).Finish() : "");
    return fb::CreateLayout(layouts_, static_cast<uint16_t>(LayoutId::kFlat), segment.rows,
                            metadata, 0, layouts_.CreateVector(index));
  }

  LayoutOffset Parent(LayoutId id, int64_t rows, const std::vector<LayoutOffset>& children,
                      std::string_view metadata = "") {
    if (id == LayoutId::kChunked && children.size() == 1) return children[0];
    const auto stored_metadata = AddBytes(layouts_, metadata);
    return fb::CreateLayout(layouts_, static_cast<uint16_t>(id), rows, stored_metadata,
                            layouts_.CreateVector(children));
  }

  Status WriteStripe(const Stripe& stripe, WrittenColumn& column) {
    std::vector<LayoutOffset> chunks;
    for (const WrittenSegment& chunk : stripe.chunks) {
      ARROW_ASSIGN_OR_RAISE(chunks.emplace_back(),
                            WriteSegment(chunk, column.shape.Has(DType::Kind::kVariant)));
    }
    if (!chunks.empty()) {
      column.stripes.push_back(
          {stripe.rows, Parent(LayoutId::kChunked, stripe.rows, chunks), stripe.zone_table});
    }
    column.statistics.Merge(stripe.statistics);
    for (size_t i = 0; i < stripe.members.size(); ++i) {
      ARROW_RETURN_NOT_OK(WriteStripe(stripe.members[i], column.members[i]));
    }
    return Status::OK();
  }

  /// Each stripe has its own zone map, since a stripe need not be of whole zones.
  Result<LayoutOffset> FinishStripes(const WrittenColumn& column) {
    std::vector<LayoutOffset> stripes;
    for (const auto& [rows, data, zone_table] : column.stripes) {
      stripes.push_back(data);
      if (!zone_table) continue;
      ARROW_ASSIGN_OR_RAISE(const LayoutOffset zones, WriteSegment(*zone_table));
      stripes.back() = Parent(LayoutId::kZoned, rows, {data, zones}, ZoneMapMetadata(column.shape));
    }
    return Parent(LayoutId::kChunked, rows_, stripes);
  }

  Result<LayoutOffset> FinishColumn(const WrittenColumn& column) {
    if (!column.is_struct()) return FinishStripes(column);
    std::vector<LayoutOffset> children;
    if (column.shape.type.nullable) {
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), FinishStripes(column));
    }
    for (const WrittenColumn& member : column.members) {
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), FinishColumn(member));
    }
    return Parent(LayoutId::kStruct, rows_, children);
  }

  std::shared_ptr<const FilePlan> plan_;
  std::shared_ptr<arrow::io::OutputStream> sink_;
  /// Small things wait here, to be written together.
  ByteBuffer pending_;
  uint64_t written_ = 0;
  int64_t rows_ = 0;
  WrittenColumn root_;
  FlatBufferBuilder layouts_;
  std::vector<fb::Segment> segments_;
};

}  // namespace

Result<std::unique_ptr<PlannedFile>> PlanFile(std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts) {
  const arrow::Field root("", arrow::struct_(ShreddedSchema(*schema, layouts)->fields()), false);
  ARROW_ASSIGN_OR_RAISE(Shape shape, Shape::Make(root));
  return PlannedFor<RowGroupEncoder, Writer>(std::make_shared<const FilePlan>(
      FilePlan{std::move(schema), std::move(layouts), std::move(shape)}));
}

}  // namespace varlake::vortex
