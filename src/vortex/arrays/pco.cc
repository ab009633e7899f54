#include <arrow/array.h>
#include <arrow/buffer.h>

#include "varlake/vortex/arrays/pages.h"
#include "varlake/vortex/pco/chunk.h"

namespace varlake::vortex {
namespace {

LazyArrayPtr PcoPage(const std::shared_ptr<const pco::Chunk>& chunk, const BufferPtr& bytes,
                     int64_t size) {
  return Page(ArrowType(chunk->ptype), size, [chunk, bytes, size](int64_t count) -> Made {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr numbers,
                          pco::DecodePage(*chunk, std::string_view(*bytes), size, count));
    return lazy::FromArrow(arrow::MakeArray(
        arrow::ArrayData::Make(ArrowType(chunk->ptype), count, {nullptr, numbers}, 0)));
  });
}

}  // namespace

Made DecodePco(Decoder& in) {
  const std::vector<std::string_view> chunks = in.metadata().RepeatedBytes(2);
  std::vector<LazyArrayPtr> pages;
  for (size_t i = 0; i < chunks.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr head, in.node().Buffer(i));
    ARROW_ASSIGN_OR_RAISE(
        pco::Chunk parsed,
        pco::Chunk::Parse(in.metadata().Bytes(1), std::string_view(*head), in.dtype().ptype));
    const auto chunk = std::make_shared<const pco::Chunk>(std::move(parsed));
    ARROW_ASSIGN_OR_RAISE(const auto chunk_info, ProtoMessage::Parse(chunks[i]));
    for (const std::string_view page : chunk_info.RepeatedBytes(1)) {
      ARROW_ASSIGN_OR_RAISE(const auto page_info, ProtoMessage::Parse(page));
      const uint64_t size = page_info.Varint(1);
      if (size > pco::kMostPageValues) return Status::Invalid("a page claims ", size, " values");
      ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, in.node().Buffer(chunks.size() + pages.size()));
      pages.push_back(PcoPage(chunk, bytes, static_cast<int64_t>(size)));
    }
  }
  if (std::cmp_not_equal(in.node().buffer_count(), chunks.size() + pages.size())) {
    return Status::Invalid(in.node().buffer_count(), " buffers for ", pages.size(), " pages");
  }
  return OverValidRows(in, lazy::Chunked(in.type(), std::move(pages)));
}

}  // namespace varlake::vortex
