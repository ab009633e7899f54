#include "varlake/ingest/decoding.h"

#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>

#include <array>

#include "varlake/util/byte_buffer.h"

namespace varlake {
namespace {

using namespace std::string_view_literals;

/// Turns the bytes of another source into others.
class Decoder : public ByteSource {
 public:
  explicit Decoder(ByteSourcePtr source) : source_(std::move(source)) {}

 protected:
  /// Adds to `unread_`. False if the source has nothing more for now, or for good.
  Result<bool> Refill(Deadline deadline) {
    constexpr size_t kStep = size_t{128} << 10;
    std::string kept(unread_);
    buffer_.Clear();
    buffer_.Append(kept);
    ARROW_ASSIGN_OR_RAISE(const size_t count,
                          source_->Read(buffer_.Extend(kStep), kStep, deadline));
    unread_ = buffer_.view().substr(0, kept.size() + count);
    return count != 0;
  }

  ByteSourcePtr source_;
  std::string_view unread_;

 private:
  ByteBuffer buffer_;
};

class Decompressor : public Decoder {
 public:
  Decompressor(ByteSourcePtr source, std::shared_ptr<arrow::util::Decompressor> codec)
      : Decoder(std::move(source)), codec_(std::move(codec)) {}

  Result<size_t> Read(char* out, size_t size, Deadline deadline) override {
    while (is_open()) {
      if (between_members_) ARROW_RETURN_NOT_OK(SkipPadding());
      if (between_members_ && !unread_.empty()) {
        ARROW_RETURN_NOT_OK(codec_->Reset());
        between_members_ = false;
      }
      if (!between_members_) {
        // Also with no input, since the codec may hold output back.
        ARROW_ASSIGN_OR_RAISE(const auto step, Step(out, size));
        unread_.remove_prefix(step.bytes_read);
        between_members_ = codec_->IsFinished();
        if (step.bytes_written != 0) return step.bytes_written;
        if (step.bytes_read != 0 || between_members_) continue;
      }
      ARROW_ASSIGN_OR_RAISE(const bool more, Refill(deadline));
      if (more) continue;
      if (source_->is_open()) break;
      state_ = between_members_ ? State::kEnded : State::kCutShort;
    }
    return 0;
  }

 private:
  /// Tapes and `dd` fill the last block with zeros. Anywhere else they stand for lost members.
  Status SkipPadding() {
    const size_t zeros = std::min(unread_.find_first_not_of('\0'), unread_.size());
    unread_.remove_prefix(zeros);
    is_padded_ |= zeros != 0;
    if (!is_padded_ || unread_.empty()) return Status::OK();
    return Status::IOError("the compressed stream is damaged: it has zeros between its members");
  }

  Result<arrow::util::Decompressor::DecompressResult> Step(char* out, size_t size) {
    auto step =
        codec_->Decompress(std::ssize(unread_), reinterpret_cast<const uint8_t*>(unread_.data()),
                           static_cast<int64_t>(size), reinterpret_cast<uint8_t*>(out));
    if (step.status().message().find("requires too much memory") == std::string::npos) return step;
    return Status::Invalid("this is compressed with a window above 128 MiB; pipe in ",
                           "'zstd -dc --long=31 FILE'");
  }

  std::shared_ptr<arrow::util::Decompressor> codec_;
  bool between_members_ = true;
  bool is_padded_ = false;
};

class Transcoder : public Decoder {
 public:
  Transcoder(ByteSourcePtr source, std::string_view encoding)
      : Decoder(std::move(source)),
        width_(encoding.starts_with("UTF-16") ? 2 : 4),
        is_big_endian_(encoding.ends_with("BE")) {}

  Result<size_t> Read(char* out, size_t size, Deadline deadline) override {
    while (converted_.empty() && is_open()) {
      ARROW_ASSIGN_OR_RAISE(const bool more, Refill(deadline));
      if (more) {
        ARROW_RETURN_NOT_OK(Convert());
      } else if (source_->is_open()) {
        break;
      } else {
        // Half a character at the end is left out. The text then ends as a cut one does.
        state_ = source_->state();
      }
    }
    const size_t count = converted_.copy(out, size);
    converted_.remove_prefix(count);
    return count;
  }

 private:
  uint32_t Unit(size_t index) const {
    uint32_t unit = 0;
    for (size_t i = 0; i < width_; ++i) {
      unit = unit << 8 |
             static_cast<uint8_t>(unread_[index * width_ + (is_big_endian_ ? i : width_ - 1 - i)]);
    }
    return unit;
  }

  /// Arrow converts the runs of sound characters.
  Status Convert() {
    text_.clear();
    std::u16string run;
    const auto flush = [&] {
      ARROW_ASSIGN_OR_RAISE(const std::string utf8, arrow::util::UTF16StringToUTF8(run));
      text_ += utf8;
      run.clear();
      return Status::OK();
    };
    for (; unread_.size() >= width_; unread_.remove_prefix(width_)) {
      const uint32_t unit = Unit(0);
      const bool leads = width_ == 2 && unit >> 10 == 0x36;
      if (leads && unread_.size() < 2 * width_) break;
      if (leads && Unit(1) >> 10 == 0x37) {
        run += {static_cast<char16_t>(unit), static_cast<char16_t>(Unit(1))};
        unread_.remove_prefix(width_);
      } else if (unit >> 11 == 0x1B || unit > 0x10FFFF) {
        ARROW_RETURN_NOT_OK(flush());
        text_ += '\xFF';
      } else if (unit > 0xFFFF) {
        run += {static_cast<char16_t>(0xD7C0 + (unit >> 10)),
                static_cast<char16_t>(0xDC00 | (unit & 0x3FF))};
      } else {
        run += static_cast<char16_t>(unit);
      }
    }
    ARROW_RETURN_NOT_OK(flush());
    converted_ = text_;
    return Status::OK();
  }

  size_t width_;
  bool is_big_endian_;
  std::string text_;
  std::string_view converted_;
};

}  // namespace

arrow::Compression::type CompressionOf(std::string_view start) {
  if (start.starts_with("\x1F\x8B"sv)) return arrow::Compression::GZIP;
  if (start.starts_with("BZh"sv)) return arrow::Compression::BZ2;
  if (start.starts_with("\x04\x22\x4D\x18"sv)) return arrow::Compression::LZ4_FRAME;
  // pzstd begins with a skippable frame.
  const bool skippable =
      start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18"sv;
  if (start.starts_with("\x28\xB5\x2F\xFD"sv) || skippable) return arrow::Compression::ZSTD;
  return arrow::Compression::UNCOMPRESSED;
}

Result<Content> ContentOf(std::string_view start) {
  if (start.starts_with("PAR1")) return Content::kParquet;
  if (start.starts_with("ARROW1")) return Content::kArrowFile;
  if (start.starts_with("\xFF\xFF\xFF\xFF"sv)) return Content::kArrowStream;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOthers = {{
      {"PK\x03\x04", "a zip archive; pipe in 'unzip -p FILE'"},
      {"\xFD\x37\x7A\x58\x5A", "compressed with xz; pipe in 'xz -dc FILE'"},
      {"Obj\x01", "an Avro file; convert it to JSON or Parquet"},
      {"VTXF", "a Vortex file; pipe in 'varlake scan FILE --output arrow'"},
  }};
  for (const auto& [signature, what] : kOthers) {
    if (start.starts_with(signature)) return Status::Invalid("this is ", what);
  }
  return Content::kText;
}

const char* WideEncodingOf(std::string_view start) {
  if (start.size() < 2) return nullptr;
  // Without a byte order mark the zeros tell, as JSON starts with an ASCII character.
  const bool little = start.starts_with("\xFF\xFE"sv) || (start[0] != 0 && start[1] == 0);
  if (little) return start.substr(2, 2) == "\0\0"sv ? "UTF-32LE" : "UTF-16LE";
  if (start.starts_with("\xFE\xFF"sv) || (start[0] == 0 && start[1] != 0)) return "UTF-16BE";
  const bool wide = start.size() >= 4 && start.starts_with("\0\0"sv) && start[3] != 0;
  return wide ? "UTF-32BE" : nullptr;
}

Result<ByteSourcePtr> Decompress(ByteSourcePtr source, arrow::Compression::type compression) {
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(compression));
  ARROW_ASSIGN_OR_RAISE(auto decompressor, codec->MakeDecompressor());
  return std::make_unique<Decompressor>(std::move(source), std::move(decompressor));
}

ByteSourcePtr ToUtf8(ByteSourcePtr source, const char* encoding) {
  return std::make_unique<Transcoder>(std::move(source), encoding);
}

}  // namespace varlake
