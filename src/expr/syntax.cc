#include "varlake/expr/syntax.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "varlake/expr/diagnostics.h"
#include "varlake/expr/lexer.h"
#include "varlake/util/characters.h"

namespace varlake::expr {
namespace {

using Kind = Syntax::Kind;
using Spellings = std::initializer_list<std::string_view>;

template <typename... Operands>
std::vector<Syntax> ListOf(Operands... operands) {
  std::vector<Syntax> list;
  (list.push_back(std::move(operands)), ...);
  return list;
}

/// Recursive descent, with one method per level of precedence from the loosest down.
class Parser {
 public:
  Parser(std::string_view source, std::vector<Token> tokens)
      : source_(source), tokens_(std::move(tokens)) {}

  Result<Syntax> WholeExpression() {
    ARROW_ASSIGN_OR_RAISE(Syntax value, Or());
    if (Peek().kind != Token::Kind::kEnd) return Expected("an operator or the end");
    return value;
  }

  Result<std::vector<SelectItem>> SelectList() {
    std::vector<SelectItem> items;
    do {
      ARROW_ASSIGN_OR_RAISE(items.emplace_back(), Item());
    } while (Take({","}));
    if (Peek().kind != Token::Kind::kEnd) return Expected("',' or the end");
    return items;
  }

 private:
  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Last() const { return tokens_[next_ - 1]; }
  const Token& Advance() { return tokens_[next_++]; }

  /// Whether a symbol or keyword comes next.
  bool Sees(Spellings wanted) const {
    const Token& token = Peek();
    return (token.kind == Token::Kind::kWord || token.kind == Token::Kind::kSymbol) &&
           std::ranges::find(wanted, Lowered(token.text)) != wanted.end();
  }
  bool Take(Spellings wanted) {
    if (!Sees(wanted)) return false;
    ++next_;
    return true;
  }
  bool SeesName() const {
    return Peek().kind == Token::Kind::kWord || Peek().kind == Token::Kind::kQuotedName;
  }
  bool SeesReservedWord() const {
    return Sees({"and", "as", "between", "in", "is", "like", "not", "or"});
  }

  Status Expected(std::string_view what) const {
    const Token& found = Peek();
    const std::string shown = found.kind == Token::Kind::kEnd
                                  ? "the end"
                                  : Quoted(source_.substr(found.begin, found.end - found.begin));
    return ErrorAt(source_, found.begin, "expected " + std::string(what) + " but found " + shown);
  }
  Status Expect(std::string_view wanted) {
    return Take({wanted}) ? Status::OK() : Expected(Quoted(wanted));
  }
  Status TooDeep(size_t position) const {
    return ErrorAt(source_, position,
                   "the expression nests deeper than " + std::to_string(kMaxExpressionDepth));
  }

  /// A node that ends with the last token taken, and starts at `focus` or its first operand.
  Result<Syntax> Make(Kind kind, const Token& focus, std::vector<Syntax> operands = {}) const {
    Syntax node{kind, focus.text, std::move(operands), focus.begin, Last().end, focus.begin};
    for (const Syntax& operand : node.operands) {
      node.begin = std::min(node.begin, operand.begin);
      node.height = std::max(node.height, operand.height + 1);
    }
    if (node.height > kMaxExpressionDepth) return TooDeep(focus.begin);
    return node;
  }

  Result<Syntax> Nested(Result<Syntax> (Parser::*level)()) {
    if (depth_ == kMaxExpressionDepth) return TooDeep(Peek().begin);
    ++depth_;
    auto inner = (this->*level)();
    --depth_;
    return inner;
  }

  Result<SelectItem> Item() {
    SelectItem item;
    if (Take({"*"})) {
      ARROW_ASSIGN_OR_RAISE(item.value, Make(Kind::kStar, Last()));
      return item;
    }
    ARROW_ASSIGN_OR_RAISE(item.value, Or());
    if (Take({"as"})) {
      if (!SeesName()) return Expected("a name");
      item.alias = Advance().text;
    } else if (SeesName() && !SeesReservedWord()) {
      item.alias = Advance().text;
    }
    return item;
  }

  /// Flat, so that a long chain is not a deep one.
  Result<Syntax> Junction(Kind kind, std::string_view word, Result<Syntax> (Parser::*level)()) {
    ARROW_ASSIGN_OR_RAISE(Syntax first, (this->*level)());
    if (!Sees({word})) return first;
    const Token& focus = Peek();
    auto operands = ListOf(std::move(first));
    while (Take({word})) {
      ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), (this->*level)());
    }
    return Make(kind, focus, std::move(operands));
  }

  Result<Syntax> Chain(Kind kind, Spellings symbols, Result<Syntax> (Parser::*level)()) {
    ARROW_ASSIGN_OR_RAISE(Syntax left, (this->*level)());
    while (Take(symbols)) {
      const Token& symbol = Last();
      ARROW_ASSIGN_OR_RAISE(Syntax right, (this->*level)());
      ARROW_ASSIGN_OR_RAISE(left, Make(kind, symbol, ListOf(std::move(left), std::move(right))));
    }
    return left;
  }

  Result<Syntax> Or() { return Junction(Kind::kOr, "or", &Parser::And); }
  Result<Syntax> And() { return Junction(Kind::kAnd, "and", &Parser::Not); }

  Result<Syntax> Not() {
    if (!Take({"not"})) return Predicate();
    const Token& word = Last();
    ARROW_ASSIGN_OR_RAISE(Syntax operand, Nested(&Parser::Not));
    return Make(Kind::kNot, word, ListOf(std::move(operand)));
  }

  Result<Syntax> Predicate() {
    ARROW_ASSIGN_OR_RAISE(Syntax value, Comparison());
    if (!Sees({"is", "not", "in", "between", "like"})) return value;
    const Token& word = Peek();
    const bool is = Take({"is"});
    const bool negated = Take({"not"});
    auto operands = ListOf(std::move(value));
    Kind kind = Kind::kIsNull;
    if (is) {
      ARROW_RETURN_NOT_OK(Expect("null"));
    } else {
      ARROW_ASSIGN_OR_RAISE(kind, PredicateOperands(operands));
    }
    ARROW_ASSIGN_OR_RAISE(Syntax predicate, Make(kind, word, std::move(operands)));
    if (!negated) return predicate;
    return Make(Kind::kNot, word, ListOf(std::move(predicate)));
  }

  Result<Kind> PredicateOperands(std::vector<Syntax>& operands) {
    if (Take({"in"})) {
      ARROW_RETURN_NOT_OK(Expect("("));
      ARROW_RETURN_NOT_OK(ListToParenthesis(operands));
      return Kind::kIn;
    }
    if (Take({"like"})) {
      ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Comparison());
      return Kind::kLike;
    }
    if (!Take({"between"})) return Expected("'in', 'between' or 'like'");
    ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Comparison());
    ARROW_RETURN_NOT_OK(Expect("and"));
    ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Comparison());
    return Kind::kBetween;
  }

  Status ListToParenthesis(std::vector<Syntax>& operands) {
    do {
      ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), Nested(&Parser::Or));
    } while (Take({","}));
    return Expect(")");
  }

  Result<Syntax> Comparison() {
    return Chain(Kind::kComparison, {"=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"},
                 &Parser::Sum);
  }
  Result<Syntax> Sum() { return Chain(Kind::kArithmetic, {"+", "-"}, &Parser::Product); }
  Result<Syntax> Product() { return Chain(Kind::kArithmetic, {"*", "/", "%"}, &Parser::Signed); }

  Result<Syntax> Signed() {
    if (SeesNumber() || !Take({"-"})) return Postfix();
    const Token& sign = Last();
    ARROW_ASSIGN_OR_RAISE(Syntax operand, Nested(&Parser::Signed));
    return Make(Kind::kNegate, sign, ListOf(std::move(operand)));
  }

  /// The sign is part of a number, or the smallest bigint could not be written.
  bool SeesNumber() const { return Peek(Sees({"-", "+"}) ? 1 : 0).kind == Token::Kind::kNumber; }

  Result<Syntax> Postfix() {
    ARROW_ASSIGN_OR_RAISE(Syntax value, Primary());
    while (Take({".", ":", "[", "::"})) {
      ARROW_ASSIGN_OR_RAISE(value, Step(Last(), std::move(value)));
    }
    return value;
  }

  Result<Syntax> Step(const Token& symbol, Syntax value) {
    if (symbol.text == "::") {
      ARROW_ASSIGN_OR_RAISE(const Token type, Type());
      return Make(Kind::kCast, type, ListOf(std::move(value)));
    }
    if (symbol.text == "[") {
      ARROW_ASSIGN_OR_RAISE(Syntax index, Nested(&Parser::Or));
      ARROW_RETURN_NOT_OK(Expect("]"));
      return Make(Kind::kIndex, symbol, ListOf(std::move(value), std::move(index)));
    }
    if (symbol.text == ":") {
      ARROW_ASSIGN_OR_RAISE(value, Make(Kind::kColon, symbol, ListOf(std::move(value))));
      if (Sees({"["})) return value;
    }
    if (!SeesName()) return Expected("a field name (put an unusual one in backticks)");
    return Make(Kind::kMember, Advance(), ListOf(std::move(value)));
  }

  /// A type's whole text as one token; ParseType() knows what is inside it.
  Result<Token> Type() {
    if (Peek().kind != Token::Kind::kWord) return Expected("a type");
    const bool nests = Sees({"array", "map", "struct"});
    const std::string_view open = nests ? "<" : "(";
    const std::string_view close = nests ? ">" : ")";
    Token type = Advance();
    if (nests) Take({"<>"});
    for (int depth = 0; depth > 0 || (Last().begin == type.begin && Sees({open})); ++next_) {
      if (Peek().kind == Token::Kind::kEnd) return Expected(Quoted(close));
      depth += int{Sees({open})} - int{Sees({close})};
    }
    type.text = source_.substr(type.begin, Last().end - type.begin);
    return type;
  }

  Result<Syntax> Primary() {
    if (SeesNumber()) {
      Token number = Advance();
      if (number.kind == Token::Kind::kSymbol) {
        number.text = (number.text == "-" ? "-" : "") + Advance().text;
      }
      return Make(Kind::kNumber, number);
    }
    if (Peek().kind == Token::Kind::kString) return Make(Kind::kString, Advance());
    if (Take({"true", "false", "null"})) return Make(Kind::kKeyword, Last());
    if (Take({"("})) {
      const size_t begin = Last().begin;
      ARROW_ASSIGN_OR_RAISE(Syntax inner, Nested(&Parser::Or));
      ARROW_RETURN_NOT_OK(Expect(")"));
      inner.begin = begin;
      inner.end = Last().end;
      return inner;
    }
    if (!SeesName() || SeesReservedWord()) return Expected("an expression");
    if (Peek(1).kind == Token::Kind::kString &&
        Take({"date", "timestamp", "timestamp_ltz", "timestamp_ntz"})) {
      const Token& type = Last();
      ARROW_ASSIGN_OR_RAISE(Syntax text, Make(Kind::kString, Advance()));
      return Make(Kind::kTypedString, type, ListOf(std::move(text)));
    }
    const Token& name = Advance();
    return Take({"("}) ? Call(name) : Make(Kind::kName, name);
  }

  Result<Syntax> Call(const Token& name) {
    const std::string function = Lowered(name.text);
    if (function == "cast") return Cast(Kind::kCast, name);
    if (function == "try_cast") return Cast(Kind::kTryCast, name);
    std::vector<Syntax> arguments;
    if (!Take({")"})) ARROW_RETURN_NOT_OK(ListToParenthesis(arguments));
    return Make(Kind::kCall, name, std::move(arguments));
  }

  Result<Syntax> Cast(Kind kind, const Token& name) {
    ARROW_ASSIGN_OR_RAISE(Syntax operand, Nested(&Parser::Or));
    ARROW_RETURN_NOT_OK(Expect("as"));
    ARROW_ASSIGN_OR_RAISE(const Token type, Type());
    ARROW_RETURN_NOT_OK(Expect(")"));
    ARROW_ASSIGN_OR_RAISE(Syntax cast, Make(kind, type, ListOf(std::move(operand))));
    cast.begin = name.begin;
    return cast;
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Result<Syntax> ParseExpression(std::string_view source) {
  ARROW_ASSIGN_OR_RAISE(auto tokens, Tokenize(source));
  return Parser(source, std::move(tokens)).WholeExpression();
}

Result<std::vector<SelectItem>> ParseSelectList(std::string_view source) {
  ARROW_ASSIGN_OR_RAISE(auto tokens, Tokenize(source));
  return Parser(source, std::move(tokens)).SelectList();
}

}  // namespace varlake::expr
