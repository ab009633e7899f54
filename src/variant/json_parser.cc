#include "varlake/variant/json_parser.h"

#include <simdjson.h>

#include <cmath>

#include "varlake/util/limits.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/json_number.h"
#include "varlake/variant/json_string.h"
#include "varlake/variant/known_shapes.h"

namespace varlake {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(JsonParser::kPadding >= simdjson::SIMDJSON_PADDING);

/// Distinct ones in a document. Each takes about 100 bytes while it is parsed.
constexpr uint32_t kMaxKeys = 1'000'000;

/// Fields and elements in a document. Each takes about 80 bytes on its way into a file.
constexpr uint32_t kMaxValues = 10'000'000;

bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

/// simdjson's tokens reach to the start of the next one.
std::string_view Trimmed(std::string_view token) {
  while (!token.empty() && IsSpace(token.back())) token.remove_suffix(1);
  return token;
}

std::string_view Explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "there is no value";
    case simdjson::UTF8_ERROR:
      return "the text is not valid UTF-8";
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a control character that is not escaped";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return "the text does not end with the bracket that closes its first one";
    case simdjson::TRAILING_CONTENT:
      return "more text follows the value";
    case simdjson::TAPE_ERROR:
    case simdjson::INCORRECT_TYPE:
      return "a comma, colon, quote or bracket is missing or out of place";
    default:
      return simdjson::error_message(error);
  }
}

}  // namespace

/// The walk returns false on an error and leaves it in `error_`, to keep Status off the hot path.
class JsonParser::Impl {
 public:
  explicit Impl(ParseJsonOptions options) : options_(options), builder_(options.key_order) {}

  Result<Variant> Parse(std::string_view json) {
    padded_.Clear();
    padded_.Append(json);
    padded_.AppendZeros(kPadding);
    return ParsePadded(padded_.view().substr(0, json.size()));
  }

  Result<Variant> ParsePadded(std::string_view json) {
    if (const auto known = shapes_.Encode(json, long_numbers())) {
      return Variant::Make(known->metadata, known->value);
    }
    const int64_t changes_before = CountChanges();
    Result<Variant> variant = ParseTokens(json);
    // A change can lie in a key, where a known shape would not count it again.
    if (variant.ok() && CountChanges() == changes_before) shapes_.Learn(json, *variant);
    return variant;
  }

  JsonChanges changes() const {
    JsonChanges changes = changes_;
    changes.dropped_fields = builder_.dropped_fields();
    return changes;
  }

  void ReadAsInput() { reads_input_ = true; }
  size_t error_offset() const { return error_offset_; }

 private:
  int64_t CountChanges() const {
    const auto [rounded_numbers, dropped_fields, lone_surrogates] = changes();
    return rounded_numbers + dropped_fields + lone_surrogates;
  }

  LongNumbers long_numbers() const {
    return reads_input_ ? LongNumbers::kDecimal : LongNumbers::kDouble;
  }

  Result<Variant> ParseTokens(std::string_view json) {
    if (json.size() > kMaxDocumentBytes) {
      return Status::Invalid("the document has ", json.size(), " bytes; the limit is ",
                             kMaxDocumentBytes >> 20, " MiB");
    }
    json_ = json;
    // simdjson would skip it. It belongs to the start of a file, not to a value.
    if (json.starts_with("\xEF\xBB\xBF")) {
      Fail(json.begin(), "a byte order mark stands before the value");
      return error_;
    }
    has_escapes_ = json.find('\\') != std::string_view::npos;
    builder_.Reset();
    values_ = 0;
    if (const auto error = parser_.iterate(json, json.size() + kPadding).get(document_)) {
      Fail(nullptr, Explain(error));
      return error_;
    }
    if (!WalkDocument()) return error_;
    Result<Variant> variant = Variant::Make(builder_.metadata(), builder_.value());
    if (variant.ok() && variant->metadata.size() > kMaxKeys) [[unlikely]] {
      FailTooManyKeys();
      return error_;
    }
    return variant;
  }

  bool WalkDocument() {
    std::string_view token;
    if (const auto error = document_.raw_json_token().get(token)) return Fail(error);
    if (token[0] != '{' && token[0] != '[') {
      if (token.end() != json_.end()) return Fail(token.end(), Explain(simdjson::TRAILING_CONTENT));
      return AppendScalar(Trimmed(token));
    }
    ondemand::value root;
    if (const auto error = document_.get_value().get(root)) return Fail(error);
    return Walk(root, 0) && (document_.at_end() || Fail(simdjson::TRAILING_CONTENT));
  }

  [[gnu::always_inline]] bool Walk(ondemand::value& value, int depth) {
    const std::string_view token = value.raw_json_token();
    const char first = token.empty() ? '\0' : token[0];
    if (first == '{') return WalkObject(value, depth);
    if (first == '[') return WalkArray(value, depth);
    // Left unconsumed, a string before a stray colon would be skipped as a key.
    if (first == '"' && value.get_raw_json_string().error()) return Fail(simdjson::TAPE_ERROR);
    return AppendScalar(Trimmed(token));
  }

  bool WalkObject(ondemand::value& value, int depth) {
    if (depth >= kMaxDepth) return FailTooDeep();
    ondemand::object object;
    if (const auto error = value.get_object().get(object)) return Fail(error);
    const VariantBuilder::Container container = builder_.BeginContainer();
    uint32_t fields = 0;
    for (auto entry : object) {
      if (++fields > kMaxKeys) return FailTooManyKeys();
      if (entry.error()) return Fail(entry.error());
      ondemand::field& field = entry.value_unsafe();
      std::string_view name = field.escaped_key();
      if (!Unescape(name)) return false;
      builder_.AddField(container, name);
      if (!Walk(field.value(), depth + 1)) return false;
    }
    values_ += fields;
    if (values_ > kMaxValues) return FailTooManyValues();
    error_ = builder_.EndObject(container, options_.duplicate_keys);
    return error_.ok();
  }

  bool WalkArray(ondemand::value& value, int depth) {
    if (depth >= kMaxDepth) return FailTooDeep();
    ondemand::array array;
    if (const auto error = value.get_array().get(array)) return Fail(error);
    const VariantBuilder::Container container = builder_.BeginContainer();
    for (auto element : array) {
      if (++values_ > kMaxValues) return FailTooManyValues();
      if (element.error()) return Fail(element.error());
      builder_.AddElement(container);
      if (!Walk(element.value_unsafe(), depth + 1)) return false;
    }
    builder_.EndArray(container);
    return true;
  }

  [[gnu::always_inline]] bool AppendScalar(std::string_view token) {
    if (token.size() >= 2 && token.front() == '"' && token.back() == '"') {
      std::string_view text = token.substr(1, token.size() - 2);
      if (!Unescape(text)) return false;
      WriteString(builder_.out(), text);
      return true;
    }
    if (token == "null") {
      WriteNull(builder_.out());
    } else if (token == "true" || token == "false") {
      WriteBoolean(builder_.out(), token[0] == 't');
    } else {
      const NumberOutcome outcome = WriteJsonNumber(builder_.out(), token, long_numbers());
      if (outcome == NumberOutcome::kInvalid) return AppendNonFinite(token);
      changes_.rounded_numbers += int{outcome == NumberOutcome::kRounded};
    }
    return true;
  }

  /// Points `text` at its meaning, which stays valid until the next call.
  bool Unescape(std::string_view& text) {
    return !has_escapes_ || text.find('\\') == std::string_view::npos || UnescapeSlowly(text);
  }

  [[gnu::noinline]] bool UnescapeSlowly(std::string_view& text) {
    unescaped_.Clear();
    const EscapeOutcome outcome = UnescapeJsonString(text, unescaped_);
    if (outcome == EscapeOutcome::kInvalid) {
      return Fail(text.begin() - 1, "a string holds an escape that JSON does not have");
    }
    changes_.lone_surrogates += int{outcome == EscapeOutcome::kLoneSurrogate};
    text = unescaped_.view();
    return true;
  }

  [[gnu::cold]] bool AppendNonFinite(std::string_view token) {
    if (!reads_input_ || (token != "NaN" && token != "Infinity" && token != "-Infinity")) {
      return Fail(token.begin(), "expected a value but found " + Quoted(token));
    }
    const double infinity = token[0] == '-' ? -HUGE_VAL : HUGE_VAL;
    WriteFixed(builder_.out(), VariantType::kDouble, token[0] == 'N' ? std::nan("") : infinity);
    return true;
  }

  [[gnu::cold]] bool FailTooDeep() {
    return Fail(nullptr, "it is nested deeper than " + std::to_string(kMaxDepth) + " levels");
  }

  [[gnu::cold]] bool FailTooManyKeys() {
    error_ = Status::Invalid("the document has more keys than the limit of ", kMaxKeys);
    return false;
  }

  [[gnu::cold]] bool FailTooManyValues() {
    error_ = Status::Invalid("the document has more values than the limit of ", kMaxValues);
    return false;
  }

  [[gnu::cold]] bool Fail(simdjson::error_code error) {
    const char* position = nullptr;
    const bool located = error != simdjson::INCOMPLETE_ARRAY_OR_OBJECT &&
                         document_.current_location().get(position) == simdjson::SUCCESS;
    return Fail(located ? position : nullptr, Explain(error));
  }

  [[gnu::cold]] bool Fail(const char* position, std::string_view cause) {
    error_offset_ = position != nullptr ? position - json_.data() : 0;
    const std::string where =
        position != nullptr ? " at byte " + std::to_string(position - json_.data() + 1) : "";
    error_ = Status::Invalid("invalid JSON", where, ": ", cause);
    return false;
  }

  ParseJsonOptions options_;
  KnownShapes shapes_;
  VariantBuilder builder_;
  ondemand::parser parser_;
  ondemand::document document_;
  std::string_view json_;
  bool has_escapes_ = false;
  uint32_t values_ = 0;
  ByteBuffer padded_;
  ByteBuffer unescaped_;
  JsonChanges changes_;
  bool reads_input_ = false;
  Status error_;
  size_t error_offset_ = 0;
};

JsonParser::JsonParser(ParseJsonOptions options) : impl_(std::make_unique<Impl>(options)) {}
JsonParser::~JsonParser() = default;

Result<Variant> JsonParser::Parse(std::string_view json) { return impl_->Parse(json); }
Result<Variant> JsonParser::ParsePadded(std::string_view json) { return impl_->ParsePadded(json); }
void JsonParser::ReadAsInput() { impl_->ReadAsInput(); }
size_t JsonParser::error_offset() const { return impl_->error_offset(); }
JsonChanges JsonParser::changes() const { return impl_->changes(); }

}  // namespace varlake
