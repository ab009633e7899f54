#include "crafted.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>

#include "support/assertions.h"
#include "varlake/util/bytes.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/format.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex::crafted {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;

template <typename Root>
std::string Finished(Builder& out, Root root) {
  out.Finish(root);
  return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
}

/// Pads nothing, so that buffers come in every alignment.
class Assembler {
 public:
  std::string Assemble(const DType& root, const Layout& layout) {
    Builder layouts;
    const std::string layout_bytes = Finished(layouts, Add(layouts, layout));
    Builder footer;
    const auto array_ids = Ids(footer, array_ids_);
    const auto layout_ids = Ids(footer, layout_ids_);
    const std::string footer_bytes =
        Finished(footer, fb::CreateFooterDirect(footer, &array_ids, &layout_ids, &segments_));

    Builder script;
    const auto part = [&](const std::string& bytes) {
      file_ += bytes;
      return fb::CreateFooterPart(script, file_.size() - bytes.size(), bytes.size());
    };
    const auto dtype_part = part(DTypeToFlatBuffer(root));
    const auto layout_part = part(layout_bytes);
    const std::string script_bytes = Finished(
        script, fb::CreatePostscript(script, dtype_part, layout_part, 0, part(footer_bytes)));
    return file_ + script_bytes +
           Bytes<uint16_t>({kFormatVersion, static_cast<uint16_t>(script_bytes.size())}) + "VTXF";
  }

 private:
  static std::vector<flatbuffers::Offset<fb::Id>> Ids(Builder& out,
                                                      const std::vector<std::string>& names) {
    std::vector<flatbuffers::Offset<fb::Id>> ids;
    ids.reserve(names.size());
    for (const std::string& name : names) ids.push_back(fb::CreateIdDirect(out, name.c_str()));
    return ids;
  }

  flatbuffers::Offset<fb::ArrayNode> Add(Builder& out, const Node& node,
                                         std::vector<fb::Buffer>& buffers) {
    std::vector<uint16_t> indexes;
    for (const std::string& bytes : node.buffers) {
      indexes.push_back(buffers.size());
      buffers.emplace_back(0, 0, 0, bytes.size());
      file_ += bytes;
    }
    std::vector<flatbuffers::Offset<fb::ArrayNode>> children;
    children.reserve(node.children.size());
    for (const Node& child : node.children) children.push_back(Add(out, child, buffers));
    array_ids_.push_back(node.id);
    const std::vector<uint8_t> metadata(node.metadata.begin(), node.metadata.end());
    return fb::CreateArrayNodeDirect(out, array_ids_.size() - 1, &metadata, &children, &indexes);
  }

  flatbuffers::Offset<fb::Layout> Add(Builder& out, const Layout& layout) {
    std::vector<uint32_t> segments;
    if (!layout.array.id.empty()) {
      const size_t start = file_.size();
      Builder array;
      std::vector<fb::Buffer> buffers;
      const auto root = Add(array, layout.array, buffers);
      const std::string tree = Finished(array, fb::CreateArrayDirect(array, root, &buffers));
      file_ += tree + Bytes<uint32_t>({static_cast<uint32_t>(tree.size())});
      segments.push_back(segments_.size());
      segments_.emplace_back(start, file_.size() - start, 0, 0, 0);
    }
    std::vector<flatbuffers::Offset<fb::Layout>> children;
    children.reserve(layout.children.size());
    for (const Layout& child : layout.children) children.push_back(Add(out, child));
    layout_ids_.push_back(layout.id);
    const std::vector<uint8_t> metadata(layout.metadata.begin(), layout.metadata.end());
    return fb::CreateLayoutDirect(out, layout_ids_.size() - 1, layout.rows, &metadata, &children,
                                  &segments);
  }

  std::string file_ = "VTXF";
  std::vector<std::string> array_ids_;
  std::vector<std::string> layout_ids_;
  std::vector<fb::Segment> segments_;
};

}  // namespace

Layout Flat(uint64_t rows, Node array) {
  return {.id = "vortex.flat", .rows = rows, .array = std::move(array)};
}

std::string FileOf(const DType& root, const Layout& layout) {
  return Assembler().Assemble(root, layout);
}

Result<VortexFile> Open(const std::string& bytes) {
  return VortexFile::Open(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(bytes)));
}

Result<std::shared_ptr<arrow::Array>> ReadColumn(const std::string& bytes) {
  ARROW_ASSIGN_OR_RAISE(const VortexFile file, Open(bytes));
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr column, file.Column(0));
  ARROW_ASSIGN_OR_RAISE(auto values, column->Flatten());
  EXPECT_OK(values->ValidateFull());
  EXPECT_EQ(values->type()->ToString(), file.schema()->field(0)->type()->ToString());
  return values;
}

Node Bools(std::string_view digits) {
  std::vector<uint8_t> bits((digits.size() + 7) / 8);
  for (size_t i = 0; i < digits.size(); ++i)
    arrow::bit_util::SetBitTo(bits.data(), i, digits[i] == '1');
  return {"vortex.bool", "", {Bytes(bits)}};
}

Node Strings(const std::vector<std::string>& values) {
  std::string bytes;
  std::vector<uint8_t> offsets = {0};
  for (const std::string& value : values) offsets.push_back((bytes += value).size());
  return {"vortex.varbin", "", {bytes}, {Numbers(offsets)}};
}

Node Constant(const std::string& scalar) { return {"vortex.constant", "", {scalar}}; }

std::string Fields(const std::vector<std::pair<uint32_t, uint64_t>>& fields) {
  ProtoWriter out;
  for (const auto& [number, value] : fields) out.PresentVarint(number, value);
  return out.Finish();
}

std::string Field(uint32_t number, const std::string& bytes) {
  return ProtoWriter().Bytes(number, bytes).Finish();
}

std::string NullValue() { return Fields({{kNullArm, 0}}); }
std::string SignedValue(int64_t value) {
  return Fields({{kSignedArm, static_cast<uint64_t>(value) << 1 ^ value >> 63}});
}
std::string TextValue(const std::string& text) { return Field(kStringArm, text); }

Node With(Node node, Node child) {
  node.children.push_back(std::move(child));
  return node;
}

Node Sparse(const std::string& fill, const std::vector<uint8_t>& rows, Node values,
            uint64_t offset) {
  return {"vortex.sparse",
          Field(1, Fields({{1, rows.size()}, {2, offset}})),
          {fill},
          {Numbers(rows), std::move(values)}};
}

Node Chunked(const std::vector<uint64_t>& starts, std::vector<Node> chunks) {
  chunks.insert(chunks.begin(), Numbers(starts));
  return {"vortex.chunked", "", {}, std::move(chunks)};
}

std::string ListValue(const std::vector<std::string>& members) {
  std::string list;
  for (const std::string& member : members) list += Field(1, member);
  return Field(kListArm, list);
}

DType TypeOf(const std::shared_ptr<arrow::DataType>& type) {
  return test::Unwrap(DTypeFromArrow(arrow::Field("", type)));
}

}  // namespace varlake::vortex::crafted
