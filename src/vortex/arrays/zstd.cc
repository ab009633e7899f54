#include <arrow/array.h>
#include <arrow/buffer.h>
#include <zstd.h>

#include <algorithm>
#include <ranges>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/text.h"
#include "varlake/util/bytes.h"
#include "varlake/util/parallel.h"
#include "varlake/vortex/arrays/pages.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kLengthBytes = sizeof(uint32_t);

/// No frame expands further: a block of 128 KiB takes at least four bytes.
constexpr uint64_t kBestRatio = 32 << 10;

struct Frame {
  std::shared_ptr<ZSTD_DDict> dictionary;
  BufferPtr bytes;
  int64_t size = 0;
  int64_t values = 0;
};

Result<BufferPtr> Decompress(const Frame& frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (context == nullptr) return Status::OutOfMemory("cannot start zstd");
  ARROW_ASSIGN_OR_RAISE(BufferPtr out, lazy::Allocate(frame.size));
  const size_t size =
      ZSTD_decompress_usingDDict(context.get(), out->mutable_data(), frame.size,
                                 frame.bytes->data(), frame.bytes->size(), frame.dictionary.get());
  if (ZSTD_isError(size) != 0) {
    return Status::Invalid("a zstd frame is damaged: ", ZSTD_getErrorName(size));
  }
  if (std::cmp_not_equal(size, frame.size)) return Status::Invalid("a zstd frame is too short");
  return out;
}

/// Strings, each after its length. A frame is decompressed once, when a row of it is first needed.
class ZstdStrings final : public LazyArray {
 public:
  ZstdStrings(lazy::TypePtr type, std::vector<Frame> frames, std::vector<int64_t> first_rows)
      : LazyArray(Encoding::kOther, std::move(type), first_rows.back()),
        frames_(std::move(frames)),
        first_rows_(std::move(first_rows)),
        opened_(frames_.size()) {}

 private:
  struct Opened {
    BufferPtr bytes;
    /// Of each value's length, and then the end.
    std::vector<uint32_t> starts;
  };

  static Result<Opened> Open(const Frame& frame) {
    Opened opened{.starts = std::vector<uint32_t>(frame.values + 1)};
    ARROW_ASSIGN_OR_RAISE(opened.bytes, Decompress(frame));
    const uint8_t* bytes = opened.bytes->data();
    int64_t end = 0;
    for (uint32_t& start : std::span(opened.starts).subspan(1)) {
      // At the very end, this reads the buffer's slack.
      end += kLengthBytes + Load<uint32_t>(bytes + end);
      if (end > frame.size) return Status::Invalid("a value runs beyond its zstd frame");
      start = static_cast<uint32_t>(end);
    }
    return opened;
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Copy(std::views::iota(offset, offset + length));
  }

  Result<ArrayPtr> DoTake(lazy::Rows rows) const override { return Copy(rows); }

  /// Calls `visit` with the place and size of each of some ascending rows.
  template <typename Rows, typename Visit>
  Status VisitValues(const Rows& rows, Visit visit) const {
    for (auto next = rows.begin(); next != rows.end();) {
      const size_t i = std::ranges::upper_bound(first_rows_, *next) - first_rows_.begin() - 1;
      ARROW_ASSIGN_OR_RAISE(const Opened* frame, opened_[i].Get([&] { return Open(frames_[i]); }));
      const uint8_t* values = frame->bytes->data() + kLengthBytes;
      const uint32_t* starts = frame->starts.data();
      const int64_t first = first_rows_[i];
      for (const auto end = std::ranges::lower_bound(rows, first_rows_[i + 1]); next != end;
           ++next) {
        const uint32_t* start = starts + (*next - first);
        visit(values + start[0], start[1] - start[0] - kLengthBytes);
      }
    }
    return Status::OK();
  }

  template <typename Rows>
  Result<ArrayPtr> Copy(const Rows& rows) const {
    std::vector<int64_t> offsets(rows.size() + 1);
    ARROW_RETURN_NOT_OK(VisitValues(
        rows, [end = int64_t{0}, next = &offsets[1]](
                  const uint8_t* /*value*/, int64_t size) mutable { *next++ = end += size; }));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, lazy::Allocate(offsets.back()));
    ARROW_RETURN_NOT_OK(VisitValues(
        rows, [out = bytes->mutable_data()](const uint8_t* value, int64_t size) mutable {
          // Moves of a fixed size need no call, and both buffers have slack for the excess.
          constexpr int64_t kStep = 32;
          for (int64_t done = 0; done < size; done += kStep)
            std::memcpy(out + done, value + done, kStep);
          out += size;
        }));
    ARROW_RETURN_NOT_OK(lazy::CheckUtf8(*type(), offsets, bytes, nullptr));
    return lazy::MakeText(type(), offsets, bytes, nullptr);
  }

  std::vector<Frame> frames_;
  std::vector<int64_t> first_rows_;
  mutable std::vector<Lazy<Opened>> opened_;
};

Made Strings(const lazy::TypePtr& type, std::vector<Frame> frames) {
  std::vector<int64_t> first_rows = {0};
  for (const Frame& frame : frames) first_rows.push_back(first_rows.back() + frame.values);
  return std::make_shared<ZstdStrings>(type, std::move(frames), std::move(first_rows));
}

Made Numbers(const lazy::TypePtr& type, const std::vector<Frame>& frames) {
  std::vector<LazyArrayPtr> pages;
  pages.reserve(frames.size());
  for (const Frame& frame : frames) {
    pages.push_back(Page(type, frame.values, [frame, type](int64_t /*count*/) -> Made {
      ARROW_ASSIGN_OR_RAISE(BufferPtr values, Decompress(frame));
      return lazy::FromArrow(lazy::MakeFlat(type, frame.values, nullptr, std::move(values)));
    }));
  }
  return lazy::Chunked(type, std::move(pages));
}

Result<Frame> DescribeFrame(const Decoder& in, std::string_view metadata, BufferPtr bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto info, ProtoMessage::Parse(metadata));
  const uint64_t size = info.Varint(1);
  if (size > INT32_MAX || size > kBestRatio * bytes->size()) {
    return Status::Invalid("a frame of ", bytes->size(), " bytes claims to hold ", size);
  }
  const bool is_number = in.dtype().kind == DType::Kind::kPrimitive;
  const uint64_t width = is_number ? ByteWidth(in.dtype().ptype) : kLengthBytes;
  // The first releases, which had only numbers, left out the count.
  const uint64_t values = info.Varint(2) == 0 && is_number ? size / width : info.Varint(2);
  if (values > size / width || (is_number && values * width != size)) {
    return Status::Invalid("a frame of ", size, " bytes claims ", values, " values");
  }
  return Frame{.bytes = std::move(bytes),
               .size = static_cast<int64_t>(size),
               .values = static_cast<int64_t>(values)};
}

}  // namespace

Made DecodeZstd(Decoder& in) {
  const std::vector<std::string_view> frames = in.metadata().RepeatedBytes(2);
  const int first_frame = in.metadata().Varint(1) != 0 ? 1 : 0;
  if (in.node().buffer_count() != first_frame + std::ssize(frames)) {
    return Status::Invalid(in.node().buffer_count(), " buffers for ", frames.size(), " frames");
  }
  std::shared_ptr<ZSTD_DDict> dictionary;
  if (first_frame != 0) {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, in.node().Buffer(0));
    dictionary.reset(ZSTD_createDDict(bytes->data(), bytes->size()), ZSTD_freeDDict);
    if (dictionary == nullptr) return Status::Invalid("the dictionary is damaged");
  }
  std::vector<Frame> described(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, in.node().Buffer(first_frame + i));
    ARROW_ASSIGN_OR_RAISE(described[i], DescribeFrame(in, frames[i], std::move(bytes)));
    described[i].dictionary = dictionary;
  }
  if (in.dtype().kind == DType::Kind::kPrimitive)
    return OverValidRows(in, Numbers(in.type(), described));
  return OverValidRows(in, Strings(in.type(), std::move(described)));
}

}  // namespace varlake::vortex
