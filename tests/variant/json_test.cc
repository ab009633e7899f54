#include <simdjson.h>

#include <random>
#include <regex>

#include "variant/variant_testing.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/utf8.h"

namespace varlake::test {
namespace {

TEST(JsonParser, RefusesMalformedText) {
  const std::string cases[] = {"",
                               " ",
                               "{",
                               "}",
                               "[",
                               "]",
                               "[}",
                               "{]",
                               "[[]",
                               "[]]",
                               "{}}",
                               "[[1]",
                               "[1]]",
                               "[{]}",
                               "[{}}]",
                               R"({"a":[})",
                               R"({"a":{})",
                               R"({"a":1]})",
                               "[1,]",
                               "[,1]",
                               "[,]",
                               "[1,,2]",
                               "[1 2]",
                               "[1:2]",
                               R"(["a":1])",
                               R"(["a" "b"])",
                               R"({"a":"b":1})",
                               R"({"a":})",
                               R"({"a"})",
                               R"({"a",1})",
                               R"({"a" 1})",
                               R"({"a"::1})",
                               R"({"a":1,})",
                               R"({,"a":1})",
                               R"({"a":1 "b":2})",
                               "{1:2}",
                               "{a:1}",
                               "{:1}",
                               "{[]:1}",
                               R"({"a"x:1})",
                               R"(["a"x])",
                               R"("a"x)",
                               R"("a""b")",
                               R"(")",
                               R"("a)",
                               R"("\")",
                               R"("\x")",
                               R"("\u12")",
                               R"("\u12G4")",
                               R"("\u+123")",
                               R"("\u-123")",
                               R"({"\q":1})",
                               "\"a\tb\"",
                               "\"\xFF\"",
                               "\"\xC0\x80\"",
                               "\"\xED\xA0\x80\"",
                               "01",
                               "-01",
                               "+1",
                               "1.",
                               ".5",
                               "1e",
                               "1e+",
                               "-",
                               "--1",
                               "1.2.3",
                               "0x1",
                               "[1x]",
                               "[-]",
                               "NaN",
                               "[Infinity]",
                               "tru",
                               "[truee]",
                               "nul",
                               "[Null]",
                               "1 2",
                               "1,",
                               "{} {}",
                               "[] x",
                               "'a'",
                               "/**/1",
                               "[1]//",
                               "\f1",
                               "\xEF\xBB\xBF{}",
                               std::string("[1\0]", 4),
                               std::string("1\0", 2)};
  JsonParser parser;
  for (const std::string& json : cases) {
    EXPECT_ERROR(parser.Parse(json), "invalid JSON") << json;
    // Nothing of the failed document may stay behind.
    EXPECT_EQ(ToHex(Unwrap(parser.Parse(R"({"k":1})")).value.bytes()), "02010000020c01") << json;
  }
}

TEST(JsonParser, ErrorsSayWhereAndWhy) {
  JsonParser parser;
  EXPECT_ERROR(parser.Parse("[1, tru]"), "at byte 5: expected a value but found 'tru'");
  EXPECT_ERROR(parser.Parse("12 x"), "at byte 4: more text follows");
  EXPECT_ERROR(parser.Parse(R"({"a":1,"a":2})"), "the key 'a' twice");
}

TEST(JsonParser, CountsWhatItChanges) {
  JsonParser parser({.duplicate_keys = DuplicateKeys::kLastWins});
  ASSERT_OK(parser.Parse(R"([1e2, 1.5, "\ud83d\ude00", 12345678901234567890123456789012345678])"));
  ASSERT_OK(parser.Parse(R"({"a":1e999,"a":1e-999,"a":1.23456789012345678901e0,"b":"\ud800"})"));
  EXPECT_EQ(parser.changes().rounded_numbers, 3);
  EXPECT_EQ(parser.changes().dropped_fields, 2);
  EXPECT_EQ(parser.changes().lone_surrogates, 1);
}

TEST(JsonParser, CountsEachNumberWhoseDigitsADoubleLoses) {
  JsonParser parser;
  ASSERT_OK(parser.Parse("[9007199254740992e0, -1.0000000000000001e-1, 3.0000000000000004E-1]"));
  EXPECT_EQ(parser.changes().rounded_numbers, 0);
  ASSERT_OK(parser.Parse("[9007199254740993e0, -1.0000000000000001e0]"));
  EXPECT_EQ(parser.changes().rounded_numbers, 2);
}

TEST(JsonParser, IgnoresWhatThePaddingHolds) {
  JsonParser parser;
  for (const std::string json : {"1", "1.5", "true", R"("a")", "[1]", R"({"a":1})"}) {
    for (const char filler : {'1', '"', ']', '}', ',', 'e', '\\'}) {
      const std::string padded = json + std::string(JsonParser::kPadding, filler);
      const Variant parsed = Unwrap(parser.ParsePadded({padded.data(), json.size()}));
      EXPECT_EQ(parsed.value.bytes(), FromJson(json).value);
    }
  }
}

TEST(JsonParser, GivesTheSameBytesWhateverItParsedBefore) {
  JsonParser parser;
  // Enough new keys for the parser to forget the ones that it remembers, several times.
  for (int i = 0; i < 400; ++i) {
    const std::string json =
        fmt::format(R"({{"z":1,"{}{}":{{"z":2}},"k{}":3}})", std::string(8000, 'x'), i, i % 7);
    const Variant parsed = Unwrap(parser.Parse(json));
    const Encoded fresh = FromJson(json);
    ASSERT_TRUE(parsed.metadata.bytes() == fresh.metadata && parsed.value.bytes() == fresh.value);
  }
}

std::string Mutated(std::string json, std::mt19937& random) {
  static const std::string pieces[] = {"{",     "}",      "[",    "]",  ",",  ":",   "\"", "\\",
                                       " ",     "\n",     "0",    "1",  "-",  ".",   "e",  "u",
                                       "\"k\"", "\"k\":", "null", "[]", "{}", "\xC3"};
  for (int edits = static_cast<int>(random() % 3); edits >= 0; --edits) {
    const size_t position = random() % (json.size() + 1);
    const size_t removed = random() % 3;
    json.replace(position, removed, random() % 3 == 0 ? "" : pieces[random() % std::size(pieces)]);
  }
  return json;
}

TEST(JsonParser, AcceptsWhatAValidatingParserAccepts) {
  // None is within a few edits of a surrogate escape, on which the two parsers differ by design.
  const std::string seeds[] = {R"({"a":[1,-2.5,{"b":"x\n\u0041"}],"c":{"d":null,"e":[]},"f":true})",
                               R"([[1e2,"é"],{"a":"b","c":"d"},false])",
                               R"({"a":"b"})",
                               "[1]",
                               R"("s")",
                               "-10.5"};
  const std::regex huge_exponent("e[0-9]{3}");
  JsonParser ours({.duplicate_keys = DuplicateKeys::kLastWins});
  simdjson::dom::parser reference;
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  int accepted = 0;
  for (int round = 0; round < 40000; ++round) {
    const std::string json = Mutated(seeds[round % std::size(seeds)], random);
    const bool ok = ours.Parse(json).ok();
    const simdjson::error_code error = reference.parse(json).error();
    if (ok && error == simdjson::NUMBER_ERROR && std::regex_search(json, huge_exponent)) continue;
    ASSERT_EQ(ok, error == simdjson::SUCCESS) << json;
    accepted += int{ok};
  }
  EXPECT_GT(accepted, 2000);
}

std::string AsJsonString(std::string_view text) {
  ByteBuffer out;
  WriteJsonString(out, text);
  return std::string(out.view());
}

TEST(JsonWriter, EscapesAtEveryPosition) {
  const std::pair<std::string, std::string> cases[] = {{"\"", "\\\""},
                                                       {"\\", "\\\\"},
                                                       {"\n", "\\n"},
                                                       {std::string(1, '\0'), "\\u0000"},
                                                       {"\x1F", "\\u001F"},
                                                       {" ", " "},
                                                       {"!#[]\x7F", "!#[]\x7F"},
                                                       {"é😀", "é😀"},
                                                       {"\x80", "\uFFFD"},
                                                       {"é\xE2\x82\t", "é\uFFFD\\t"}};
  for (const auto& [raw, escaped] : cases) {
    for (size_t before = 0; before < 18; ++before) {
      for (size_t after = 0; after < 18; ++after) {
        const auto framed = [&](const std::string& middle) {
          return std::string(before, 'a') + middle + std::string(after, 'b');
        };
        ASSERT_EQ(AsJsonString(framed(raw)), '"' + framed(escaped) + '"');
      }
    }
  }
}

TEST(JsonWriter, PadsBase64) {
  const std::pair<std::string, std::string> cases[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foo\xFF", "Zm9v/w=="}};
  for (const auto& [bytes, text] : cases) {
    ByteBuffer out;
    FormatBase64(out, bytes);
    EXPECT_EQ(out.view(), text);
  }
}

TEST(JsonWriter, KeepsZerosInsideAFraction) {
  EXPECT_EQ(Unwrap(ToJson({Primitive(VariantType::kTime, 10010, 8)})), R"("00:00:00.01001")");
  EXPECT_EQ(Unwrap(ToJson({Primitive(VariantType::kTimestampNanos, INT64_MIN, 8)})),
            R"("1677-09-21 00:12:43.145224192+00:00")");
}

TEST(JsonWriter, PrintsFloatingPointAsJavaDoes) {
  EXPECT_EQ(Unwrap(ToJson(FromJson("[1e-3,9.99e-4,1e-323,2e-323,1234567.5e0,-1.25e100]"))),
            "[0.001,9.99E-4,9.9E-324,2.0E-323,1234567.5,-1.25E100]");
  EXPECT_EQ(Get(FromJson("[1e-45,1e-3,9999999,3.4028235e38]"), "$", "array<float>"),
            "[1.4E-45, 0.001, 9999999.0, 3.4028235E38]");
}

TEST(Utf8, AgreesWithSimdjsonOnEveryKindOfSequence) {
  const std::string edges = FromHex("417f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff");
  for (const char first : edges) {
    for (const char second : edges) {
      for (const std::string tail : {"", "\x80", "\xBF\x80", "\x80z", "\x80\x80\x80"}) {
        const std::string text = std::string{first, second} + tail;
        ASSERT_EQ(IsValidUtf8(text), simdjson::validate_utf8(text)) << ToHex(text);
        ASSERT_TRUE(simdjson::validate_utf8(AsJsonString(text))) << ToHex(text);
      }
    }
  }
}

}  // namespace
}  // namespace varlake::test
