#include "varlake/ingest/framer.h"

#include <algorithm>

#include "varlake/ingest/records.h"

namespace varlake {
namespace {

using Kind = Extent::Kind;

constexpr size_t kNone = std::string_view::npos;
constexpr char kRecordSeparator = '\x1E';
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// Windows' `copy a+b` ends its output with Ctrl-Z, which between documents counts as space.
constexpr char kControlZ = '\x1A';
constexpr std::string_view kSpace = " \t\r\n\x1A";

/// An array or a wrapper is streamed once it has gone on for this long.
constexpr size_t kLookahead = size_t{8} << 20;

/// Text that is no object or array is one document to the end of its line, so that no part of a
/// line such as `7 days` or `1,2,3` passes for one.
Extent ToEndOfLine(std::string_view text, Extent known, TextEnd end) {
  size_t size = text.find_first_of("\n\x1E", known.size);
  if (size == kNone && end != TextEnd::kAll) return {};
  size = text.substr(0, size).find_last_not_of(kSpace) + 1;
  if (known.size == 0 && text[size - 1] == ',') --size;
  return {Kind::kClosed, size, known.spans_lines};
}

}  // namespace

std::optional<Frame> Framer::Next(std::string_view text, size_t& at, TextEnd end) {
  std::optional<Frame> frame;
  while (!frame) {
    if (!Approach(text, at, end)) return end == TextEnd::kAll ? Finish(at) : std::nullopt;
    const char first = text[at];
    bool done = true;
    if (Is(kInWrapper)) {
      done = LeaveWrapper(text, at, end, frame);
    } else if (first == ']' && is_enclosed()) {
      state_ ^= Is(kInRecords) ? kInRecords | kInWrapper : kInArray;
      Take(text, at, {.size = 1});
    } else if (first == '[' && Is(kUnwraps) && !is_enclosed()) {
      state_ |= kInArray;
      Take(text, at, {.size = 1});
    } else if (has_wrappers() && !Is(kInRecords)) {
      done = EnterWrapper(text, at, end, frame);
    } else {
      done = TakeDocument(text, at, end, frame);
    }
    if (!done) break;
  }
  return frame;
}

bool Framer::IsPlain(std::string_view text, size_t& at, TextEnd end) {
  return (Is(kDecided) || Approach(text, at, end)) && state_ == kPlain && !options_.records;
}

void Framer::SkipLines(int64_t count) {
  line_ += count;
  indent_ = 0;
  at_line_start_ = true;
}

bool Framer::Approach(std::string_view text, size_t& at, TextEnd end) {
  SkipSeparators(text, at);
  if (at == text.size()) return false;
  if (Is(kDecided)) return true;
  const std::optional<bool> unwraps = Unwraps(text.substr(at), end);
  if (unwraps) state_ |= *unwraps ? kDecided | kUnwraps : kDecided;
  return unwraps.has_value();
}

void Framer::SkipSeparators(std::string_view text, size_t& at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') {
      SkipLines(1);
    } else if (c == kRecordSeparator) {
      // Under RFC 7464 each record is a document, even if it is a lone array.
      if (!options_.records) state_ |= kDecided;
    } else if (c == ',') {
      after_comma_ = true;
    } else if (IsJsonSpace(c) || c == kControlZ) {
      indent_ += size_t{at_line_start_};
    } else if (c == kByteOrderMark[0] && text.substr(at).starts_with(kByteOrderMark)) {
      at += kByteOrderMark.size() - 1;
    } else {
      return;
    }
  }
}

std::optional<bool> Framer::Unwraps(std::string_view text, TextEnd end) const {
  if (options_.records) {
    return !has_wrappers() || std::holds_alternative<std::string>(options_.records->front());
  }
  if (end != TextEnd::kAll && kByteOrderMark.starts_with(text)) return std::nullopt;
  if (text[0] != '[') return false;
  const size_t newline = text.substr(0, kLookahead).find('\n');
  if (newline == kNone && text.size() < kLookahead && end == TextEnd::kMore) return std::nullopt;
  const Extent array =
      MeasureValue(text.substr(0, std::min(newline, kLookahead)), 0, TextEnd::kAll);
  if (array.kind != Kind::kClosed) return true;

  const size_t next = text.find_first_not_of(kSpace, array.size);
  if (next != kNone) {
    // Files that were joined keep their byte order marks.
    std::string_view rest = text.substr(next);
    if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
    return next < newline && rest.starts_with('[');
  }
  if (end == TextEnd::kMore) return std::nullopt;
  const char first_element = text[text.find_first_not_of(kSpace, 1)];
  return !options_.named_as_lines || first_element == '{';
}

Extent Framer::MeasureDocument(std::string_view text, TextEnd end) const {
  if (is_enclosed()) return MeasureValue(text, indent_, end);
  if (!IsOpener(text[0])) return ToEndOfLine(text, {}, end);
  const Extent value = MeasureValue(text, indent_, end);
  if (value.kind != Kind::kClosed) return value;
  const size_t next = text.find_first_not_of(" \t\r,\x1A", value.size);
  if (next == kNone) return end == TextEnd::kMore ? Extent{} : value;
  const bool is_alone = text[next] == '\n' || IsOpener(text[next]) ||
                        text[next] == kRecordSeparator || text[next] == kByteOrderMark[0];
  return is_alone ? value : ToEndOfLine(text, value, end);
}

bool Framer::TakeDocument(std::string_view text, size_t& at, TextEnd end,
                          std::optional<Frame>& frame) {
  const Extent extent = MeasureDocument(text.substr(at), end);
  if (extent.kind == Kind::kUnfinished) return false;
  frame = Take(text, at, extent);
  // The rest of its line, and of the text if no other value was found, has gone with it.
  const bool is_last = text.find_first_not_of(kSpace, at) == kNone;
  if (extent.kind == Kind::kBroken && (is_last || (Is(kInRecords) && !frame->starts_line))) {
    state_ &= kDecided | kUnwraps;
  }
  return true;
}

bool Framer::EnterWrapper(std::string_view text, size_t& at, TextEnd end,
                          std::optional<Frame>& frame) {
  // One of a usual size is first seen to close, so that a cut one is rejected whole.
  std::string_view rest = text.substr(at);
  Extent wrapper = MeasureDocument(rest, end);
  if (wrapper.kind == Kind::kUnfinished && rest.size() < kLookahead) return false;
  if (wrapper.kind != Kind::kUnfinished) rest = rest.substr(0, wrapper.size);
  const std::optional<size_t> found =
      wrapper.kind != Kind::kBroken ? FindRecords(rest, *options_.records) : std::nullopt;
  if (found && rest[*found] == '[') {
    Take(text, at, {.size = *found + 1, .spans_lines = true});
    state_ |= kInRecords;
    return true;
  }
  if (wrapper.kind == Kind::kUnfinished) return false;
  if (found && (rest[*found] == '{' || rest.substr(*found).starts_with("null"))) {
    Take(text, at, {.size = *found, .spans_lines = true});
    const Frame only = Take(text, at, MeasureValue(rest.substr(*found), indent_, TextEnd::kAll));
    if (rest[*found] == '{') frame = only;
    state_ |= kInWrapper;
    return true;
  }
  frame = Take(text, at, wrapper, Frame::Fault::kNoRecords);
  return true;
}

bool Framer::LeaveWrapper(std::string_view text, size_t& at, TextEnd end,
                          std::optional<Frame>& frame) {
  std::string open;
  for (const PathStep& step : *options_.records) {
    open += std::holds_alternative<std::string>(step) ? '{' : '[';
  }
  const Extent rest = MeasureRest(text.substr(at), std::move(open), end);
  if (rest.kind == Kind::kUnfinished) return false;
  const Frame tail = Take(text, at, rest, Frame::Fault::kUnclosed);
  if (rest.kind == Kind::kBroken) frame = tail;
  state_ &= ~kInWrapper;
  return true;
}

std::optional<Frame> Framer::Finish(size_t at) {
  if (!is_enclosed()) return std::nullopt;
  ended_as_excerpt_ = after_comma_ && at_line_start_ && !has_wrappers();
  state_ &= kDecided | kUnwraps;
  if (ended_as_excerpt_) return std::nullopt;
  return Frame{.begin = at,
               .line = std::max<int64_t>(1, line_ - int{at_line_start_}),
               .starts_line = true,
               .fault = Frame::Fault::kUnclosed};
}

Frame Framer::Take(std::string_view text, size_t& at, Extent extent, Frame::Fault fault) {
  const Frame frame{at, extent.size, line_, at_line_start_, fault};
  if (extent.spans_lines) line_ += std::ranges::count(text.substr(at, extent.size), '\n');
  at += extent.size;
  at_line_start_ = after_comma_ = false;
  return frame;
}

}  // namespace varlake
