#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"
#include "varlake/util/string_interner.h"

struct ZSTD_CCtx_s;

namespace varlake {

/// Higher levels took twice the time on JSON events, and saved nothing.
inline constexpr int kZstdLevel = 1;

/// Compresses the pages of one row group with zstd. Not thread-safe.
class PageCompressor {
 public:
  PageCompressor();

  /// Where to encode the next page.
  ByteBuffer& StartPage() {
    page_.Clear();
    return page_;
  }

  /// Where in a data page each kind of levels ends.
  struct LevelEnds {
    size_t repetition = 0;
    size_t definition = 0;
  };

  Result<std::shared_ptr<arrow::Buffer>> Compress(LevelEnds ends);

  /// For a page of levels alone. The empty residuals of sibling fields all have the same one, so
  /// it is compressed once.
  Result<std::shared_ptr<arrow::Buffer>> CompressLevels();

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  ByteBuffer page_;
  ByteBuffer compressed_;
  /// Pages are kept end to end in slabs, since each has a size of its own.
  std::shared_ptr<arrow::Buffer> slab_;
  int64_t slab_used_ = 0;
  StringInterner level_pages_;
  std::vector<std::shared_ptr<arrow::Buffer>> compressed_level_pages_;
};

}  // namespace varlake
