#include "varlake/parquet/page_compressor.h"

#include <arrow/buffer.h>
#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_c_literalCompressionMode.
#include <zstd.h>

#include <algorithm>
#include <limits>

namespace varlake {
namespace {

/// Pages up to this size are mostly levels and dictionary indices.
constexpr size_t kSmallPage = size_t{32} << 10;

/// Huffman coding alone, which is read several times as fast as many short matches are. Gives the
/// size, or zstd's error.
size_t CompressWithoutMatches(ZSTD_CCtx* context, std::string_view page, std::span<char> out) {
  size_t size = ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  if (ZSTD_isError(size) != 0) return size;
  // At level 1 this is how far the search for a match skips ahead.
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, kSmallPage);
  size = ZSTD_compress2(context, out.data(), out.size(), page.data(), page.size());
  ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, 0);
  return size;
}

}  // namespace

PageCompressor::PageCompressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (context_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kZstdLevel);
  // As zstd does for large inputs. Levels abound in shorter matches, which save next to nothing.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, 7);
}

Result<std::shared_ptr<arrow::Buffer>> PageCompressor::Compress() {
  const size_t room = ZSTD_compressBound(page_.size());
  if (room > std::numeric_limits<int32_t>::max()) {
    return Status::CapacityError("a Parquet page would exceed 2 GiB");
  }
  compressed_.Clear();
  size_t size =
      ZSTD_compress2(context_.get(), compressed_.Extend(room), room, page_.data(), page_.size());
  if (ZSTD_isError(size) != 0) return Status::IOError("zstd: ", ZSTD_getErrorName(size));
  const char* bytes = compressed_.data();
  if (page_.size() <= kSmallPage && 4 * size > page_.size()) {
    const std::span other(compressed_.Extend(room), room);
    const size_t plain = CompressWithoutMatches(context_.get(), page_.view(), other);
    const bool is_as_good = ZSTD_isError(plain) == 0 && plain <= size + size / 16;
    bytes = is_as_good ? other.data() : compressed_.data();
    if (is_as_good) size = plain;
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
  ARROW_ASSIGN_OR_RAISE(auto compressed, Compress());
  level_pages_.Intern(page_.view());
  compressed_level_pages_.push_back(compressed);
  return compressed;
}

}  // namespace varlake
