#include "varlake/parquet/page_compressor.h"

#include <arrow/buffer.h>
#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_c_literalCompressionMode.
#include <zstd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "varlake/parquet/page_memory.h"

namespace varlake {
namespace {

/// Huffman coding alone, with a table for each part of the page. That is read several times as fast
/// as the many short matches in levels. Gives the size, or nothing if it cannot be done.
std::optional<size_t> CompressWithoutMatches(ZSTD_CCtx* context,
                                             std::span<const std::string_view> parts, size_t total,
                                             std::span<char> room) {
  if (ZSTD_isError(
          ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)) != 0) {
    return std::nullopt;
  }
  // At level 1 this is how far the search for a match skips ahead.
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
  ZSTD_CCtx_setPledgedSrcSize(context, total);
  ZSTD_outBuffer out{room.data(), room.size(), 0};
  const bool fits = std::ranges::all_of(parts, [&](const std::string_view& part) {
    ZSTD_inBuffer in{part.begin(), part.size(), 0};
    const auto step = &part == &parts.back() ? ZSTD_e_end : ZSTD_e_flush;
    return ZSTD_compressStream2(context, &out, &in, step) == 0;
  });
  ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, 0);
  return fits ? std::optional(out.pos) : std::nullopt;
}

}  // namespace

PageCompressor::PageCompressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kZstdLevel);
  // As zstd does for large inputs. Levels abound in shorter matches, which save next to nothing.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, 7);
}

Result<std::shared_ptr<arrow::Buffer>> PageCompressor::Compress(LevelEnds ends) {
  const size_t room = ZSTD_compressBound(page_.size());
  if (room > PageMemory::kLeastLimit) {
    return Status::CapacityError("a Parquet page would exceed the limit of ",
                                 PageMemory::kLeastLimit >> 20, " MiB");
  }
  compressed_.Clear();
  size_t size =
      ZSTD_compress2(context_.get(), compressed_.Extend(room), room, page_.data(), page_.size());
  if (ZSTD_isError(size) != 0) return Status::IOError("zstd: ", ZSTD_getErrorName(size));
  const char* bytes = compressed_.data();
  // Levels that repeat a pattern shrink far more by their matches.
  if (2 * ends.definition > page_.size() && 16 * size > page_.size()) {
    const std::string_view page = page_.view();
    const std::array parts = {page.substr(0, ends.repetition),
                              page.substr(ends.repetition, ends.definition - ends.repetition),
                              page.substr(ends.definition)};
    const std::span other(compressed_.Extend(room), room);
    const auto plain = CompressWithoutMatches(context_.get(), parts, page.size(), other);
    bytes = compressed_.data();
    if (plain && *plain <= size + size / 16) {
      bytes = other.data();
      size = *plain;
    }
  }

  constexpr int64_t kLargestSlab = int64_t{1} << 20;
  const auto needed = static_cast<int64_t>(size);
  if (slab_ == nullptr || needed > slab_->size() - slab_used_) {
    const int64_t next = slab_ == nullptr ? 4096 : std::min(4 * slab_->size(), kLargestSlab);
    ARROW_ASSIGN_OR_RAISE(slab_, arrow::AllocateBuffer(std::max(next, needed)));
    slab_used_ = 0;
  }
  std::memcpy(slab_->mutable_data() + slab_used_, bytes, size);
  return arrow::SliceBuffer(slab_, std::exchange(slab_used_, slab_used_ + needed), needed);
}

Result<std::shared_ptr<arrow::Buffer>> PageCompressor::CompressLevels() {
  if (const auto known = level_pages_.Find(page_.view())) return compressed_level_pages_[*known];
  ARROW_ASSIGN_OR_RAISE(auto compressed, Compress({}));
  level_pages_.Intern(page_.view());
  compressed_level_pages_.push_back(compressed);
  return compressed;
}

}  // namespace varlake
