#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "varlake/ingest/extent.h"
#include "varlake/ingest/inputs.h"
#include "varlake/variant/path.h"

namespace varlake {

class WrapperCheck;

/// One document's text, or text that stands where a document should.
struct Frame {
  enum class Fault : uint8_t {
    kNone,       ///< The parser will tell.
    kUnclosed,   ///< The array or wrapper around the documents does not end properly.
    kNoRecords,  ///< A wrapper lacks the path, or is no JSON.
    kTwice,      ///< A wrapper has the path twice, which FramingOptions::strict forbids.
    /// These two are the damaged parts of a wrapper whose records are streamed.
    kBeforeRecords,
    kAfterRecords,
  };

  size_t begin = 0;
  size_t size = 0;
  int64_t line = 0;
  bool starts_line = false;
  Fault fault = Fault::kNone;
};

struct FramingOptions {
  /// The path to the documents in each top-level value.
  std::optional<VariantPath> records;
  /// The input's name says that each line is a document.
  bool named_as_lines = false;
  /// An array is a document, whatever else the input has.
  bool keeps_arrays = false;
  bool strict = false;
};

/// Finds the documents in JSON text of any framing, which it is given piece by piece.
class Framer {
 public:
  /// The state of a cursor between top-level documents, among which an array is one like any other.
  static constexpr int64_t kPlain = 1;

  /// `options` must outlive it.
  Framer(const FramingOptions& options, const InputCursor& start);

  /// The next document from `at` on, or nothing if there is none, or if only more text can tell.
  /// Moves `at` over what it is done with, which need not be shown to it again.
  std::optional<Frame> Next(std::string_view text, size_t& at, TextEnd end);

  /// Whether what follows `at` can be cut at any top-level boundary, without Next().
  bool IsPlain(std::string_view text, size_t& at, TextEnd end);
  /// For whole lines that were cut so.
  void SkipLines(int64_t count);

  /// While the source is silent, a whole document is not held back to see whether damage follows.
  void set_source_is_silent(bool is_silent) { source_is_silent_ = is_silent; }

  /// The fields on the way to records that later ones have overwritten since the last call.
  int64_t TakeOverwritten() { return std::exchange(overwritten_, 0); }

  int64_t line() const { return line_; }
  int64_t state() const { return state_; }
  bool is_enclosed() const { return Is(kInArray | kInRecords | kInWrapper); }
  bool is_in_wrapper() const { return Is(kInRecords | kInWrapper); }
  bool has_wrappers() const { return options_.records && !options_.records->empty(); }
  /// The text ended as the first lines of a dump do: in an array, after a comma and a newline.
  bool ended_as_excerpt() const { return ended_as_excerpt_; }

 private:
  enum Flag : uint8_t {
    kDecided = kPlain,
    kUnwraps = 2,  ///< The elements of top-level arrays are the documents, or the wrappers.
    kInArray = 4,
    kInRecords = 8,
    kInWrapper = 16,  ///< After its records.
  };

  bool Is(int flags) const { return (state_ & flags) != 0; }

  /// Skips to the next value. False if there is none yet, or the framing is still unknown.
  bool Approach(std::string_view text, size_t& at, TextEnd end);
  void SkipSeparators(std::string_view text, size_t& at);
  std::optional<bool> Unwraps(std::string_view text, TextEnd end) const;
  bool Waits(TextEnd end) const { return end == TextEnd::kMore && !source_is_silent_; }
  Extent MeasureDocument(std::string_view text, TextEnd end);
  /// These extend a closed value over damage which shows that it was only a part of something.
  Extent WithRemains(std::string_view text, Extent value, TextEnd end) const;
  Extent WithRestOfLine(std::string_view text, Extent value, TextEnd end);

  /// These give false if they need more text, and set `frame` if they meet one.
  bool TakeDocument(std::string_view text, size_t& at, TextEnd end, std::optional<Frame>& frame);
  bool EnterWrapper(std::string_view text, size_t& at, TextEnd end, std::optional<Frame>& frame);
  bool LeaveWrapper(std::string_view text, size_t& at, TextEnd end, std::optional<Frame>& frame);

  /// For one that is all there. Gives it back if it is bad, or else its record if that is an
  /// object.
  std::optional<Frame> EnterWholeWrapper(std::string_view text, size_t& at, Extent wrapper);
  std::optional<Frame> Finish(size_t at);
  Frame Take(std::string_view text, size_t& at, Extent extent,
             Frame::Fault fault = Frame::Fault::kNone);

  const FramingOptions& options_;
  /// Null without wrappers.
  std::shared_ptr<WrapperCheck> check_;
  int64_t overwritten_ = 0;
  int64_t line_;
  int64_t state_;
  size_t indent_ = 0;
  bool at_line_start_ = true;
  bool after_comma_ = false;
  /// The rest of this line has been looked over for damage, as far as it will be.
  bool line_is_checked_ = false;
  bool source_is_silent_ = false;
  bool ended_as_excerpt_ = false;
};

}  // namespace varlake
