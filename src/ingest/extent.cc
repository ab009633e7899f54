#include "varlake/ingest/extent.h"

#include <array>
#include <bit>

#include "varlake/util/bytes.h"
#include "varlake/util/limits.h"

namespace varlake {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr auto kIsStructural = [] {
  std::array<bool, 256> table{};
  for (const char c : std::string_view("\"{}[]\n")) table[static_cast<uint8_t>(c)] = true;
  return table;
}();

/// The top bit of the first byte that equals `c`, and perhaps of later ones.
constexpr uint64_t BytesEqualTo(uint64_t word, char c) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t differences = word ^ (kOnes * static_cast<uint8_t>(c));
  return (differences - kOnes) & ~differences & (kOnes << 7);
}

/// From within a string, its closing quote, or the newline or end of the text that cuts it short.
size_t FindStringEnd(std::string_view text, size_t at) {
  while (at < text.size()) {
    if (text.size() - at >= sizeof(uint64_t)) {
      const auto word = Load<uint64_t>(&text[at]);
      const uint64_t stops =
          BytesEqualTo(word, '"') | BytesEqualTo(word, '\\') | BytesEqualTo(word, '\n');
      at += std::countr_zero(stops) / 8;
      if (stops == 0) continue;
    }
    if (text[at] == '"' || text[at] == '\n') return at;
    at += text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n' ? 2 : 1;
  }
  return text.size();
}

class ContainerScan {
 public:
  ContainerScan(std::string_view text, std::string open, size_t indent)
      : text_(text), open_(std::move(open)), indent_(indent) {}

  Extent Run(TextEnd end) {
    for (size_t at = 0; at < text_.size();) {
      const char c = text_[at++];
      if (!kIsStructural[static_cast<uint8_t>(c)]) continue;
      if (c == '\n') {
        at = CrossLine(at - 1);
        if (is_broken_ && next_value_ != kNone) return Broken();
      } else if (c == '"') {
        at = FindStringEnd(text_, at);
        if (at < text_.size() && text_[at] == '\n') is_broken_ = true;
        if (at < text_.size() && text_[at] == '"') ++at;
      } else if (IsOpener(c)) {
        open_.push_back(c);
      } else if (is_broken_ || c != (open_.back() == '{' ? '}' : ']')) {
        is_broken_ = true;
      } else if (open_.pop_back(); open_.empty()) {
        return {Extent::Kind::kClosed, at, spans_lines_};
      }
    }
    const bool hopeless = text_.size() > kMaxDocumentBytes && next_value_ != kNone;
    return end == TextEnd::kAll || hopeless ? Broken() : Extent{};
  }

 private:
  Extent Broken() const {
    size_t size = std::min(next_value_, text_.size());
    while (size != 0 && IsJsonSpace(text_[size - 1])) --size;
    return {Extent::Kind::kBroken, size, spans_lines_};
  }

  /// Judges the tokens on either side of a newline, which is where a cut line shows. Gives the
  /// place of the second.
  size_t CrossLine(size_t newline) {
    size_t line_start = newline;
    size_t at = newline;
    for (; at < text_.size() && (IsJsonSpace(text_[at]) || text_[at] == '\x1E'); ++at) {
      if (text_[at] == '\n' || text_[at] == '\x1E') line_start = at + 1;
    }
    size_t before = newline;
    while (before != 0 && IsJsonSpace(text_[before - 1])) --before;
    if (!spans_lines_) is_pretty_ = before == 1;
    spans_lines_ = true;
    if (at == text_.size() || before == 0) return at;

    const char next = text_[at];
    const bool starts_value = is_pretty_ ? next == text_[0] : !IsCloser(next);
    if (next_value_ == kNone && starts_value && at - line_start <= indent_) next_value_ = newline;
    is_broken_ = is_broken_ || !MayFollow(text_[before - 1], next);
    return at;
  }

  bool MayFollow(char last, char next) const {
    if (open_.back() == '{' && (last == '{' || last == ',') && IsOpener(next)) return false;
    return IsOpener(last) || last == ',' || last == ':' || IsCloser(next) || next == ',' ||
           next == ':';
  }

  std::string_view text_;
  std::string open_;
  size_t indent_;
  /// The newline before which this value ends if it turns out to be broken.
  size_t next_value_ = kNone;
  bool is_broken_ = false;
  bool spans_lines_ = false;
  /// Its bracket is alone on the first line, so only such a bracket starts another value.
  bool is_pretty_ = false;
};

}  // namespace

Extent MeasureValue(std::string_view text, size_t indent, TextEnd end) {
  if (IsOpener(text[0])) return ContainerScan(text, "", indent).Run(end);
  size_t size = text.find_first_of(",:]}\r\n", text[0] == '"' ? FindStringEnd(text, 1) : 1);
  if (size == kNone && end != TextEnd::kAll) return {};
  size = std::min(size, text.size());
  while (IsJsonSpace(text[size - 1])) --size;
  return {Extent::Kind::kClosed, size};
}

Extent MeasureRest(std::string_view text, std::string open, size_t indent, TextEnd end) {
  return ContainerScan(text, std::move(open), indent).Run(end);
}

std::optional<bool> StartsField(std::string_view text) {
  if (text[0] != '"') return false;
  const size_t quote = FindStringEnd(text, 1);
  if (quote < text.size() && text[quote] == '\n') return false;
  const size_t next = text.find_first_not_of(" \t", quote + 1);
  return next != kNone ? std::optional(text[next] == ':') : std::nullopt;
}

}  // namespace varlake
