#include "varlake/expr/lexer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "varlake/expr/diagnostics.h"
#include "varlake/variant/json_string.h"
#include "varlake/variant/text_scan.h"
#include "varlake/variant/utf8.h"

namespace varlake::expr {
namespace {

using text_scan::IsDigit;

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool IsWordByte(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<uint8_t>(c) >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Result<Token> Next() {
    SkipWhile(IsSpace);
    Token token{.begin = at_};
    if (at_ < source_.size()) ARROW_RETURN_NOT_OK(Read(token));
    token.end = at_;
    return token;
  }

 private:
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  void SkipWhile(bool (*matches)(char)) {
    while (matches(Peek())) ++at_;
  }

  Status Read(Token& token) {
    if (Peek() == '\'' || Peek() == '"' || Peek() == '`') return ReadQuoted(token);
    if (StartsNumber()) {
      token.kind = Token::Kind::kNumber;
      SkipNumber();
    } else if (IsWordByte(Peek())) {
      token.kind = Token::Kind::kWord;
      SkipWhile(IsWordByte);
    } else {
      token.kind = Token::Kind::kSymbol;
      ARROW_RETURN_NOT_OK(SkipSymbol());
    }
    token.text = source_.substr(token.begin, at_ - token.begin);
    return Status::OK();
  }

  /// In `data:2024.1st` the digits are names, and the dot is a step.
  bool StartsNumber() const {
    const char before = at_ > 0 ? source_[at_ - 1] : ' ';
    if (IsDigit(Peek())) return before != '.' && before != ':';
    const bool follows_value =
        IsWordByte(before) || before == ']' || before == ')' || before == '`';
    return Peek() == '.' && IsDigit(Peek(1)) && !follows_value;
  }

  void SkipNumber() {
    SkipWhile(IsDigit);
    if (Peek() == '.') ++at_;
    SkipWhile(IsDigit);
    const bool has_sign = Peek(1) == '+' || Peek(1) == '-';
    if ((Peek() == 'e' || Peek() == 'E') && has_sign && IsDigit(Peek(2))) at_ += 2;
    SkipWhile(IsWordByte);
  }

  Status SkipSymbol() {
    static constexpr std::array<std::string_view, 7> kLongSymbols = {"<=>", "<=", ">=", "<>",
                                                                     "!=",  "==", "::"};
    for (const std::string_view symbol : kLongSymbols) {
      if (source_.substr(at_).starts_with(symbol)) {
        at_ += symbol.size();
        return Status::OK();
      }
    }
    if (std::string_view("()[],.:<>=+-*/%").find(Peek()) == std::string_view::npos) {
      return ErrorAt(source_, at_, "unexpected character " + Quoted(source_.substr(at_, 1)));
    }
    ++at_;
    return Status::OK();
  }

  Status ReadQuoted(Token& token) {
    const char quote = source_[at_++];
    token.kind = quote == '`' ? Token::Kind::kQuotedName : Token::Kind::kString;
    while (at_ < source_.size()) {
      const char c = source_[at_++];
      if (c == quote) {
        if (Peek() != quote) return Status::OK();
        token.text += source_[at_++];
      } else if (c == '\\' && quote != '`' && at_ < source_.size()) {
        ARROW_RETURN_NOT_OK(ReadEscape(token.text));
      } else {
        token.text += c;
      }
    }
    return ErrorAt(source_, token.begin, "this quote is never closed");
  }

  Status ReadEscape(std::string& text) {
    if (Peek() == 'u') return ReadUnicodeEscapes(text);
    static constexpr std::string_view kLetters = "0bnrtZ";
    static constexpr std::string_view kMeanings{"\0\b\n\r\t\x1A", kLetters.size()};
    const char c = source_[at_++];
    // These two keep their backslash, for LIKE.
    if (c == '%' || c == '_') text += '\\';
    const size_t known = kLetters.find(c);
    text += known == std::string_view::npos ? c : kMeanings[known];
    return Status::OK();
  }

  /// A run of them at once, since two may be one character.
  Status ReadUnicodeEscapes(std::string& text) {
    constexpr size_t kLength = 6;
    const size_t begin = --at_;
    while (Peek() == '\\' && Peek(1) == 'u') at_ = std::min(at_ + kLength, source_.size());
    ByteBuffer decoded;
    if (UnescapeJsonString(source_.substr(begin, at_ - begin), decoded) != EscapeOutcome::kExact) {
      return ErrorAt(source_, begin, "\\u needs four hexadecimal digits that name a character");
    }
    text += decoded.view();
    return Status::OK();
  }

  std::string_view source_;
  size_t at_ = 0;
};

}  // namespace

Result<std::vector<Token>> Tokenize(std::string_view source) {
  if (!IsValidUtf8(source)) return UsageError("the expression is not valid UTF-8");
  Lexer lexer(source);
  std::vector<Token> tokens;
  do {
    ARROW_ASSIGN_OR_RAISE(tokens.emplace_back(), lexer.Next());
  } while (tokens.back().kind != Token::Kind::kEnd);
  return tokens;
}

}  // namespace varlake::expr
