#include <arrow/array.h>
#include <arrow/buffer.h>
#include <zstd.h>

#include <algorithm>
#include <ranges>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/text.h"
#include "varlake/util/bytes.h"
#include "varlake/util/take_bytes.h"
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

Status Decompress(const Frame& frame, uint8_t* out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (context == nullptr) return Status::OutOfMemory("cannot start zstd");
  const size_t size =
      ZSTD_decompress_usingDDict(context.get(), out, frame.size, frame.bytes->data(),
                                 frame.bytes->size(), frame.dictionary.get());
  if (ZSTD_isError(size) != 0) {
    return Status::Invalid("a zstd frame is damaged: ", ZSTD_getErrorName(size));
  }
  if (std::cmp_not_equal(size, frame.size)) return Status::Invalid("a zstd frame is too short");
  return Status::OK();
}

/// Strings, each after its length.
class ZstdStrings final : public LazyArray {
 public:
  ZstdStrings(lazy::TypePtr type, std::vector<Frame> frames, PageStarts starts)
      : LazyArray(Encoding::kOther, std::move(type), starts.total()),
        frames_(std::move(frames)),
        starts_(std::move(starts)) {}

 private:
  static Result<DecodedPage> Decode(const Frame& frame) {
    DecodedPage page{.starts = std::vector<uint32_t>(frame.values + 1)};
    ARROW_ASSIGN_OR_RAISE(page.bytes, lazy::Allocate(frame.size));
    ARROW_RETURN_NOT_OK(Decompress(frame, page.bytes->mutable_data()));
    const uint8_t* bytes = page.bytes->data();
    int64_t end = 0;
    for (uint32_t& start : std::span(page.starts).subspan(1)) {
      // At the very end, this reads the buffer's slack.
      end += kLengthBytes + Load<uint32_t>(bytes + end);
      if (end > frame.size) return Status::Invalid("a value runs beyond its zstd frame");
      start = static_cast<uint32_t>(end);
    }
    return page;
  }

  Result<DecodedPagePtr> Open(size_t number) const {
    if (DecodedPagePtr kept = recent_.Find(number)) return kept;
    ARROW_ASSIGN_OR_RAISE(DecodedPage page, Decode(frames_[number]));
    return recent_.Keep(number, std::move(page));
  }

  static int64_t SizeOf(const DecodedPage& page, int64_t first, int64_t count) {
    return page.starts[first + count] - page.starts[first] - count * kLengthBytes;
  }

  /// Both buffers have slack.
  template <typename Rows>
  static void Append(const DecodedPage& page, const Rows& rows, char* out,
                     std::vector<int64_t>& offsets) {
    const char* values = page.bytes->data_as<char>() + kLengthBytes;
    int64_t end = offsets.back();
    offsets.resize(offsets.size() + rows.size());
    for (auto next = offsets.end() - std::ssize(rows); const int64_t row : rows) {
      const int64_t size = SizeOf(page, row, 1);
      CopyWithSlack(out + end, values + page.starts[row], size);
      *next++ = end += size;
    }
  }

  Result<ArrayPtr> Finish(std::span<const int64_t> offsets, const BufferPtr& bytes) const {
    ARROW_RETURN_NOT_OK(lazy::CheckUtf8(*type(), offsets, bytes, nullptr));
    return lazy::MakeText(type(), offsets, bytes, nullptr);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    const std::vector<PageStarts::Part> parts = starts_.PartsOf(offset, length);
    int64_t room = 0;
    for (const auto [number, first, count, is_whole] : parts) {
      // The size of a whole frame is known, so that each can be decoded and copied in its turn.
      ARROW_ASSIGN_OR_RAISE(const DecodedPagePtr cut, is_whole ? nullptr : Open(number));
      room += is_whole ? frames_[number].size - count * kLengthBytes : SizeOf(*cut, first, count);
    }
    if (room > INT32_MAX) return Status::CapacityError("the strings of one batch exceed 2 GiB");
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, lazy::Allocate(room));
    char* out = bytes->mutable_data_as<char>();
    std::vector<int64_t> offsets = {0};
    offsets.reserve(length + 1);
    for (const auto [number, first, count, is_whole] : parts) {
      ARROW_ASSIGN_OR_RAISE(const DecodedPagePtr page, Open(number));
      Append(*page, std::views::iota(first, first + count), out, offsets);
    }
    return Finish(offsets, bytes);
  }

  Result<ArrayPtr> DoTake(lazy::Rows rows) const override {
    return starts_.Take(rows, [&](size_t number, lazy::Rows some) -> Result<ArrayPtr> {
      ARROW_ASSIGN_OR_RAISE(const DecodedPagePtr page, Open(number));
      int64_t room = 0;
      for (const int64_t row : some) room += SizeOf(*page, row, 1);
      ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, lazy::Allocate(room));
      std::vector<int64_t> offsets = {0};
      Append(*page, some, bytes->mutable_data_as<char>(), offsets);
      return Finish(offsets, bytes);
    });
  }

  std::vector<Frame> frames_;
  PageStarts starts_;
  mutable RecentPages recent_;
};

Made Strings(const lazy::TypePtr& type, std::vector<Frame> frames) {
  PageStarts starts;
  for (const Frame& frame : frames) starts.Add(frame.values);
  return std::make_shared<ZstdStrings>(type, std::move(frames), std::move(starts));
}

Made Numbers(const lazy::TypePtr& type, const std::vector<Frame>& frames) {
  std::vector<NumberPage> pages;
  pages.reserve(frames.size());
  for (const Frame& frame : frames) {
    pages.push_back({frame.values,
                     [frame](int64_t /*count*/, uint8_t* out) { return Decompress(frame, out); }});
  }
  return PagedNumbers(type, std::move(pages));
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
