#include "varlake/ingest/text_cutter.h"

#include <algorithm>

#include "varlake/ingest/file_lines.h"
#include "varlake/ingest/lines.h"
#include "varlake/util/limits.h"
#include "varlake/util/stopping.h"
#include "varlake/variant/json_parser.h"

namespace varlake {
namespace {

class TextCutter : public Cutter {
 public:
  TextCutter(ByteSourcePtr source, int64_t position, const InputCursor& start,
             FramingOptions framing, const ReadOptions& options)
      : source_(std::move(source)),
        options_(options),
        framing_(std::move(framing)),
        framer_(framing_, start),
        to_skip_(start.offset - position),
        file_lines_(source_->file()) {
    cursor_ = start;
    cursor_.finished = false;
  }

  Result<bool> Next(InputChunk& chunk, std::optional<int64_t> most_documents,
                    Deadline deadline) override {
    chunk.frames.clear();
    chunk.rows = nullptr;
    if (framer_.is_in_wrapper() && !framer_.has_wrappers()) {
      return Status::Invalid("an earlier run stopped within a wrapper; give the same --records");
    }
    if (!most_documents && CutFileLines(chunk)) return true;
    Settle();
    for (bool on_time = true; on_time && !at_end_;) {
      if (is_starved_) {
        ARROW_ASSIGN_OR_RAISE(on_time, AtEndOfText(Fill(deadline)));
      }
      ARROW_ASSIGN_OR_RAISE(const TextEnd end, AtEndOfText(End()));
      framer_.set_source_is_silent(!on_time);
      chunk.start = cursor_;
      is_starved_ = true;
      size_t size = most_documents ? 0 : CutLines(end, chunk.start);
      has_lines_ = size != 0;
      if (!has_lines_) size = CutFrames(end, most_documents.value_or(INT64_MAX), chunk.frames);
      HandOver(size, chunk.text);
      if (is_starved_ && end != TextEnd::kMore && (!has_lines_ || text_.empty())) {
        ARROW_RETURN_NOT_OK(Finish(end));
      }
      if (has_lines_ || !chunk.frames.empty()) return true;
      if (text_.size() > kMaxDocumentBytes) {
        return Status::Invalid("the document is longer than the limit of ", kMaxDocumentBytes >> 20,
                               " MiB; if it wraps many, name their array with --records");
      }
    }
    return false;
  }

  Status Peek(InputChunk& chunk, int64_t least, int64_t most, Deadline deadline) override {
    constexpr size_t kMostBytes = size_t{8} << 20;
    if (framer_.is_in_wrapper() && !framer_.has_wrappers()) return Status::OK();
    size_t size = 0;
    for (bool goes_on = true; goes_on;) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      const Deadline until = std::min(deadline, Deadline::clock::now() + kLongestPipeWait);
      ARROW_ASSIGN_OR_RAISE(const bool on_time, Fill(until));
      Framer framer = framer_;
      framer.set_source_is_silent(!on_time);
      chunk.frames.clear();
      for (size = 0; std::ssize(chunk.frames) < most;) {
        const auto frame = framer.Next(text_.view(), size, End().ValueOr(TextEnd::kMore));
        if (!frame) break;
        chunk.frames.push_back(*frame);
      }
      goes_on = source_->is_open() && text_.size() < kMostBytes &&
                std::ssize(chunk.frames) < (on_time ? most : std::min(least, most)) &&
                (on_time || until != deadline);
    }
    is_starved_ = false;
    if (chunk.frames.empty()) return Status::OK();
    chunk.text.Append(text_.view().substr(0, size));
    Pad(chunk.text);
    return Status::OK();
  }

  int64_t TakeOverwritten() override { return framer_.TakeOverwritten(); }

  void Settle() override {
    const std::optional<int64_t> line = file_lines_.TakeLine();
    if (!line) return;
    framer_.SkipLines(*line - framer_.line());
    cursor_.line = *line;
  }

 private:
  /// As CutLines() would, but it leaves the reading to the chunk's own thread.
  bool CutFileLines(InputChunk& chunk) {
    if (!has_lines_ || source_->file() == nullptr || !source_->is_open()) return false;
    chunk.start = cursor_;
    const size_t size = file_lines_.Cut(chunk, text_.size(), options_.chunk_bytes);
    if (size == 0) return false;
    source_->Skip(size - text_.size());
    text_.Clear();
    is_starved_ = true;
    cursor_.offset += static_cast<int64_t>(size);
    return true;
  }

  /// False if the deadline came first.
  Result<bool> Fill(Deadline deadline) {
    // Doubling, since a long document is measured anew each time.
    const size_t wanted =
        std::min(std::max(options_.chunk_bytes, 2 * text_.size()), kMaxDocumentBytes + 1);
    text_.Reserve(wanted + JsonParser::kPadding - text_.size());
    while (text_.size() < wanted) {
      const size_t known = text_.size();
      const size_t room = to_skip_ > 0 ? std::min<size_t>(wanted, to_skip_) : wanted - known;
      const Result<size_t> count = source_->Read(text_.Extend(room), room, deadline);
      text_.Truncate(known + (to_skip_ > 0 ? 0 : count.ValueOr(0)));
      ARROW_RETURN_NOT_OK(count.status());
      if (to_skip_ > 0) to_skip_ -= static_cast<int64_t>(*count);
      if (*count == 0) return !source_->is_open();
    }
    return true;
  }

  /// An error is reported with the cursor's line. One of the source lies behind all that it gave.
  template <typename T>
  Result<T> AtEndOfText(Result<T> result) {
    if (!result.ok()) cursor_.line += CountLines(text_.view());
    return result;
  }

  Result<TextEnd> End() const {
    if (source_->is_open()) return TextEnd::kMore;
    if (to_skip_ > 0) return Status::Invalid("the input is shorter than what was taken from it");
    if (options_.may_grow) return TextEnd::kForNow;
    if (source_->state() == ByteSource::State::kEnded) return TextEnd::kAll;
    return Status::IOError("Truncated compressed stream");
  }

  /// The bytes of whole top-level documents that can be found without looking at them.
  size_t CutLines(TextEnd end, InputCursor& start) {
    size_t at = 0;
    const bool is_plain = framer_.IsPlain(text_.view(), at, end);
    if (at != 0) {
      ByteBuffer separators;
      HandOver(at, separators);
      start = cursor_;
    }
    if (!is_plain) return 0;
    const size_t size = end == TextEnd::kAll ? text_.size() : FindLastBoundary(text_.view());
    if (size != 0) framer_.SkipLines(CountLines(text_.view().substr(0, size)));
    return size;
  }

  size_t CutFrames(TextEnd end, int64_t most, std::vector<Frame>& frames) {
    size_t at = 0;
    while (const std::optional<Frame> frame = framer_.Next(text_.view(), at, end)) {
      frames.push_back(*frame);
      if (std::ssize(frames) < most) continue;
      is_starved_ = false;
      break;
    }
    return at;
  }

  /// Moves the first `size` bytes into `out`, by copying the others.
  void HandOver(size_t size, ByteBuffer& out) {
    cursor_ = {cursor_.offset + static_cast<int64_t>(size), framer_.line(), framer_.state()};
    out.Clear();
    if (size != 0) {
      std::swap(out, text_);
      text_.Append(out.view().substr(size));
      out.Truncate(size);
    }
    Pad(out);
  }

  Status Finish(TextEnd end) {
    at_end_ = true;
    cursor_.finished =
        text_.empty() && !framer_.is_enclosed() && source_->state() == ByteSource::State::kEnded;
    if (end == TextEnd::kForNow && !cursor_.finished) {
      warning_ = "it is cut short, and what is missing is left for a later run";
    } else if (framer_.ended_as_excerpt()) {
      warning_ = "the array is not closed, so this may be only the start of a dump";
      if (options_.strict) return Status::Invalid(warning_);
    }
    return Status::OK();
  }

  ByteSourcePtr source_;
  const ReadOptions& options_;
  const FramingOptions framing_;
  Framer framer_;
  int64_t to_skip_;
  FileLines file_lines_;
  /// The last chunk was cut between lines.
  bool has_lines_ = false;
  /// From the cursor on.
  ByteBuffer text_;
  /// No further chunk can be cut from `text_`.
  bool is_starved_ = true;
};

}  // namespace

std::unique_ptr<Cutter> CutText(ByteSourcePtr text, int64_t position, const InputCursor& start,
                                FramingOptions framing, const ReadOptions& options) {
  return std::make_unique<TextCutter>(std::move(text), position, start, std::move(framing),
                                      options);
}

}  // namespace varlake
