#include "varlake/expr/like.h"

#include <arrow/array/util.h>

#include <algorithm>
#include <string>

#include "varlake/util/characters.h"
#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

size_t NextCharacter(std::string_view text, size_t at) {
  do {
    ++at;
  } while (at < text.size() && ContinuesCharacter(text[at]));
  return at;
}

/// A part of a pattern with no `%`: literal pieces with one `_` between each two.
class Segment {
 public:
  void AddByte(char byte) {
    pieces_.back() += byte;
    characters_ += !ContinuesCharacter(byte);
  }
  void AddWildcard() {
    pieces_.emplace_back();
    ++characters_;
  }
  const std::string& prefix() const { return pieces_[0]; }

  /// The end of a match that starts at `at`.
  size_t MatchAt(std::string_view text, size_t at) const {
    for (const std::string& piece : pieces_) {
      if (&piece != pieces_.data()) {
        if (at == text.size()) return kNoMatch;
        at = NextCharacter(text, at);
      }
      if (!text.substr(at).starts_with(piece)) return kNoMatch;
      at += piece.size();
    }
    return at;
  }

  /// The end of the first match at or after `from`.
  size_t Find(std::string_view text, size_t from) const {
    for (size_t at = text.find(prefix(), from); at != kNoMatch;
         at = text.find(prefix(), NextCharacter(text, at))) {
      if (const size_t end = MatchAt(text, at); end != kNoMatch) return end;
    }
    return kNoMatch;
  }

  bool MatchesEnd(std::string_view text) const {
    size_t at = text.size();
    for (size_t left = characters_; left > 0 && at > 0;) left -= !ContinuesCharacter(text[--at]);
    return MatchAt(text, at) == text.size();
  }

 private:
  std::vector<std::string> pieces_{1};
  size_t characters_ = 0;
};

/// The segments between the `%` signs.
Result<std::vector<Segment>> ParsePattern(std::string_view pattern) {
  std::vector<Segment> segments(1);
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') {
      segments.emplace_back();
    } else if (pattern[i] == '_') {
      segments.back().AddWildcard();
    } else {
      if (pattern[i] == '\\') {
        ++i;
        if (pattern.find_first_of("%_\\", i) != i) {
          return Status::Invalid("in a pattern a backslash must come before %, _ or a backslash");
        }
      }
      segments.back().AddByte(pattern[i]);
    }
  }
  return segments;
}

class Like final : public Condition {
 public:
  Like(NodePtr value, std::vector<Segment> segments)
      : Condition({std::move(value)}), segments_(std::move(segments)) {}

  Result<Truths> TestEachRow(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells values, operands()[0]->EvaluateToCompare(input));
    Truths truths(values.length(), Truth::kNull);
    for (int64_t row = 0; row < values.length(); ++row) {
      ARROW_ASSIGN_OR_RAISE(const Atom value, AtomAt(values, row));
      if (value.kind == Atom::Kind::kText) truths[row] = TruthOf(Matches(value.bytes));
    }
    return truths;
  }

  Possible PossibleIn(const Statistics& statistics) const override {
    const Bounds bounds = operands()[0]->BoundsIn(statistics);
    if (bounds.all_null) return {false, false};
    const std::string_view prefix = segments_[0].prefix();
    const auto is = [&](const std::optional<Atom>& bound, Order order) {
      return bound && bound->kind == Atom::Kind::kText &&
             OrderOf(bound->bytes.substr(0, prefix.size()), prefix) == order;
    };
    return {.may_be_true = !is(bounds.min, Order::kGreater) && !is(bounds.max, Order::kLess)};
  }

 private:
  /// The earliest match of each segment leaves the most for the rest, so nothing backtracks.
  bool Matches(std::string_view text) const {
    size_t at = segments_[0].MatchAt(text, 0);
    if (segments_.size() == 1) return at == text.size();
    for (size_t i = 1; i + 1 < segments_.size() && at != kNoMatch; ++i) {
      at = segments_[i].Find(text, at);
    }
    return at != kNoMatch && segments_.back().MatchesEnd(text.substr(at));
  }

  std::vector<Segment> segments_;
};

}  // namespace

Result<NodePtr> MakeLike(const NodePtr& value, const NodePtr& pattern) {
  const CellType type = value->type();
  if (type != CellType::kText && type != CellType::kVariant && type != CellType::kNull) {
    return Status::Invalid("like needs a string, not ", TypeToString(*value->field()),
                           "; cast it with ::string");
  }
  const Cells* text = pattern->literal();
  if (text != nullptr && text->IsNull(0)) {
    ARROW_ASSIGN_OR_RAISE(auto null, arrow::MakeArrayOfNull(arrow::boolean(), 1));
    return MakeLiteral(arrow::field("", arrow::boolean()), std::move(null));
  }
  if (text == nullptr || text->type() != CellType::kText) {
    return Status::Invalid("the pattern of like must be a string literal");
  }
  ARROW_ASSIGN_OR_RAISE(auto segments, ParsePattern(text->Bytes(0)));
  return std::make_shared<Like>(value, std::move(segments));
}

}  // namespace varlake::expr
