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

/// An array, a wrapper or a line of documents is streamed once it has gone on for this long.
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

Framer::Framer(const FramingOptions& options, const InputCursor& start)
    : options_(options), line_(start.line), state_(start.state) {
  if (has_wrappers()) check_ = std::make_shared<WrapperCheck>(*options.records);
}

std::optional<Frame> Framer::Next(std::string_view text, size_t& at, TextEnd end) {
  std::optional<Frame> frame;
  while (!frame) {
    const bool has_more = Is(kInWrapper) ? at < text.size() : Approach(text, at, end);
    if (!has_more) return end == TextEnd::kAll ? Finish(at) : std::nullopt;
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
  line_is_checked_ = false;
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
      line_is_checked_ = false;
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
  if (options_.keeps_arrays || text[0] != '[') return false;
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

Extent Framer::MeasureDocument(std::string_view text, TextEnd end) {
  Extent value{Kind::kClosed};
  if (IsOpener(text[0])) {
    value = MeasureValue(text, indent_, end);
  } else if (!StartsField(text).value_or(false)) {
    return is_enclosed() ? MeasureValue(text, indent_, end) : ToEndOfLine(text, {}, end);
  }
  // In JSON Lines, a line says nothing of the one before it.
  if (value.kind == Kind::kClosed && (is_enclosed() || value.spans_lines || value.size == 0)) {
    value = WithRemains(text, value, end);
  }
  return value.kind != Kind::kClosed || is_enclosed() ? value : WithRestOfLine(text, value, end);
}

Extent Framer::WithRemains(std::string_view text, Extent value, TextEnd end) const {
  const bool is_fragment = value.size == 0;
  do {
    size_t next = value.size;
    while (next < text.size() && (IsJsonSpace(text[next]) || text[next] == ',')) ++next;
    if (next == text.size()) return Waits(end) ? Extent{} : value;
    const char c = text[next];
    const auto goes_on = IsCloser(c) ? c == '}' || !is_enclosed() : StartsField(text.substr(next));
    if (!goes_on && Waits(end)) return {};
    if (!goes_on.value_or(false)) break;
    const Extent rest = MeasureRest(text.substr(next), c == ']' ? "[" : "{", indent_, end);
    value = {rest.kind, next + rest.size, !is_fragment || next != 0 || rest.spans_lines};
  } while (value.kind == Kind::kClosed && (value.spans_lines || is_enclosed()));
  return value;
}

Extent Framer::WithRestOfLine(std::string_view text, Extent value, TextEnd end) {
  for (size_t at = value.size;;) {
    const size_t next = text.find_first_not_of(" \t\r,\x1A", at);
    if (next == kNone && (at == value.size ? end == TextEnd::kMore : Waits(end))) return {};
    if (next == kNone || text[next] == '\n' || text[next] == kRecordSeparator ||
        text[next] == kByteOrderMark[0]) {
      break;
    }
    if (!IsOpener(text[next])) return ToEndOfLine(text, {.size = at, .spans_lines = true}, end);
    if (line_is_checked_ || value.spans_lines || next > kLookahead) break;

    const Extent other = MeasureValue(text.substr(next), indent_, end);
    if (other.kind == Kind::kUnfinished && Waits(end) && text.size() < kLookahead) return {};
    // Without a comma they are no elements of an array, so the input is merely cut short.
    if (other.kind == Kind::kBroken &&
        (text.find('\n', next) != kNone || text.substr(at, next - at).find(',') != kNone)) {
      return {Kind::kBroken, next + other.size, true};
    }
    if (other.kind != Kind::kClosed || other.spans_lines) break;
    at = next + other.size;
  }
  line_is_checked_ = true;
  return value;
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
  // One of a usual size is first seen to close, so that a damaged one is rejected whole.
  const std::string_view rest = text.substr(at);
  const Extent wrapper = MeasureDocument(rest, end);
  if (wrapper.kind != Kind::kUnfinished) {
    frame = EnterWholeWrapper(text, at, wrapper);
    return true;
  }
  if (rest.size() < kLookahead) return false;
  const auto [begin, overwritten] = FindRecords(rest, *options_.records);
  if (!begin || rest[*begin] != '[' || (overwritten != 0 && options_.strict)) return false;
  const bool is_sound = check_->Before(rest.substr(0, *begin)).ok();
  const Frame head =
      Take(text, at, {.size = *begin, .spans_lines = true}, Frame::Fault::kBeforeRecords);
  if (!is_sound) frame = head;
  Take(text, at, {.size = 1});
  overwritten_ += overwritten;
  state_ |= kInRecords;
  return true;
}

std::optional<Frame> Framer::EnterWholeWrapper(std::string_view text, size_t& at, Extent wrapper) {
  const std::string_view whole = text.substr(at, wrapper.size);
  const auto [begin, overwritten] =
      wrapper.kind == Kind::kClosed ? FindRecords(whole, *options_.records) : FoundRecords{};
  const std::string_view rest = whole.substr(begin.value_or(whole.size()));
  const bool has_records = begin && (IsOpener(rest[0]) || rest.starts_with("null"));
  const Extent records = has_records ? MeasureValue(rest, indent_, TextEnd::kAll) : Extent{};
  if (records.kind != Kind::kClosed || (rest[0] == 'n' && records.size != 4) ||
      !check_->Before(whole.substr(0, *begin)).ok() ||
      !check_->After(rest.substr(records.size)).ok()) {
    return Take(text, at, wrapper, Frame::Fault::kNoRecords);
  }
  if (overwritten != 0 && options_.strict) return Take(text, at, wrapper, Frame::Fault::kTwice);
  overwritten_ += overwritten;
  Take(text, at, {.size = *begin + size_t{rest[0] == '['}, .spans_lines = true});
  state_ |= rest[0] == '[' ? kInRecords : kInWrapper;
  if (rest[0] == '[') return std::nullopt;
  const Frame only = Take(text, at, records);
  return rest[0] == '{' ? std::optional(only) : std::nullopt;
}

bool Framer::LeaveWrapper(std::string_view text, size_t& at, TextEnd end,
                          std::optional<Frame>& frame) {
  const Extent rest = MeasureRest(text.substr(at), check_->brackets(), 0, end);
  if (rest.kind == Kind::kUnfinished) return false;
  const bool is_closed = rest.kind == Kind::kClosed;
  const bool is_sound = is_closed && check_->After(text.substr(at, rest.size)).ok();
  const Frame tail =
      Take(text, at, rest, is_closed ? Frame::Fault::kAfterRecords : Frame::Fault::kUnclosed);
  if (!is_sound) frame = tail;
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
  if (line_ != frame.line) line_is_checked_ = false;
  at += extent.size;
  at_line_start_ = after_comma_ = false;
  return frame;
}

}  // namespace varlake
