#include <arrow/buffer.h>

#include "varlake/vortex/arrays/pages.h"
#include "varlake/vortex/pco/chunk.h"

namespace varlake::vortex {

Made DecodePco(Decoder& in) {
  const std::vector<std::string_view> chunks = in.metadata().RepeatedBytes(2);
  std::vector<NumberPage> pages;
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
      const auto decode = [=](int64_t count, uint8_t* out) {
        return pco::DecodePage(*chunk, std::string_view(*bytes), static_cast<int64_t>(size), count,
                               out);
      };
      pages.push_back({static_cast<int64_t>(size), decode, /*can_stop_early=*/true});
    }
  }
  if (std::cmp_not_equal(in.node().buffer_count(), chunks.size() + pages.size())) {
    return Status::Invalid(in.node().buffer_count(), " buffers for ", pages.size(), " pages");
  }
  return OverValidRows(in, PagedNumbers(in.type(), std::move(pages)));
}

}  // namespace varlake::vortex
