#include <arrow/array.h>
#include <arrow/buffer.h>
#include <zstd.h>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"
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
  ARROW_ASSIGN_OR_RAISE(BufferPtr out, arrow::AllocateBuffer(frame.size));
  const size_t size =
      ZSTD_decompress_usingDDict(context.get(), out->mutable_data(), frame.size,
                                 frame.bytes->data(), frame.bytes->size(), frame.dictionary.get());
  if (ZSTD_isError(size) != 0) {
    return Status::Invalid("a zstd frame is damaged: ", ZSTD_getErrorName(size));
  }
  if (std::cmp_not_equal(size, frame.size)) return Status::Invalid("a zstd frame is too short");
  return out;
}

/// Squeezes out the length that stands before each value.
Made Strings(const lazy::TypePtr& type, const BufferPtr& bytes, int64_t count) {
  ByteBuffer offsets;
  auto* ends = reinterpret_cast<int32_t*>(offsets.Extend((count + 1) * sizeof(int32_t)));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr packed, arrow::AllocateBuffer(bytes->size()));
  char* out = packed->mutable_data_as<char>();
  std::string_view rest(*bytes);
  int32_t end = ends[0] = 0;
  for (int64_t i = 1; i <= count; ++i) {
    if (rest.size() < kLengthBytes || Load<uint32_t>(rest.data()) > rest.size() - kLengthBytes) {
      return Status::Invalid("a value runs beyond its zstd frame");
    }
    const size_t size = Load<uint32_t>(rest.data());
    rest.remove_prefix(kLengthBytes);
    // A move of fixed size has no branch on the length, and what it copies too much is overwritten.
    constexpr size_t kShort = 32;
    if (size <= kShort && rest.size() >= kShort) {
      std::memcpy(out + end, rest.data(), kShort);
    } else {
      std::memcpy(out + end, rest.data(), size);
    }
    rest.remove_prefix(size);
    ends[i] = end += static_cast<int32_t>(size);
  }
  ARROW_ASSIGN_OR_RAISE(auto starts, lazy::FromArrow(std::make_shared<arrow::Int32Array>(
                                         count + 1, offsets.Finish())));
  return lazy::VarBinary(type, std::move(starts), arrow::SliceBuffer(packed, 0, end), nullptr,
                         count);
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
  std::vector<LazyArrayPtr> pages;
  for (size_t i = 0; i < frames.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, in.node().Buffer(first_frame + i));
    ARROW_ASSIGN_OR_RAISE(Frame frame, DescribeFrame(in, frames[i], std::move(bytes)));
    frame.dictionary = dictionary;
    pages.push_back(Page(in.type(), frame.values, [frame, type = in.type()](int64_t count) -> Made {
      ARROW_ASSIGN_OR_RAISE(const BufferPtr plain, Decompress(frame));
      if (!arrow::is_primitive(type->id())) return Strings(type, plain, count);
      return lazy::FromArrow(
          arrow::MakeArray(arrow::ArrayData::Make(type, frame.values, {nullptr, plain}, 0)));
    }));
  }
  return FromPages(in, std::move(pages));
}

}  // namespace varlake::vortex
