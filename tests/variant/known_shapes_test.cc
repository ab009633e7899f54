#include "varlake/variant/known_shapes.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/random_json.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

constexpr ParseJsonOptions kLastWins{.duplicate_keys = DuplicateKeys::kLastWins};

std::string Outcome(JsonParser& parser, std::string_view json) {
  const JsonChanges before = parser.changes();
  const Result<Variant> parsed = parser.Parse(json);
  if (!parsed.ok()) return parsed.status().message();
  const JsonChanges after = parser.changes();
  return fmt::format("{}|{}|{} {} {}", parsed->metadata.bytes(), parsed->value.bytes(),
                     after.rounded_numbers - before.rounded_numbers,
                     after.dropped_fields - before.dropped_fields,
                     after.lone_surrogates - before.lone_surrogates);
}

/// A parser that has seen nothing knows no shape, so it is the oracle.
void ExpectAsIfFirst(JsonParser& practised, std::string_view json) {
  JsonParser fresh(kLastWins);
  fresh.ReadAsInput();
  ASSERT_EQ(Outcome(practised, json), Outcome(fresh, json)) << json;
}

void Practise(JsonParser& parser, std::string_view json) {
  parser.ReadAsInput();
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(parser.Parse(json).ok()) << json;
}

std::string WithScalar(std::string_view shape, std::string_view scalar) {
  std::string json;
  for (const char& c : shape) json += c == '?' ? scalar : std::string_view(&c, 1);
  return json;
}

TEST(KnownShapes, TakesOtherScalarsOnceItHasSeenTheShapeOften) {
  JsonParser parser(kLastWins);
  KnownShapes shapes;
  const auto encode = [&](std::string json) {
    const size_t size = json.size();
    json.resize(size + JsonParser::kPadding, '"');
    return shapes.Encode({json.data(), size}, LongNumbers::kDouble);
  };
  const std::string model = R"({"b":1, "a":[2,{}],"c":{"z":3,"y":4}})";
  for (int i = 0; i < 100; ++i) {
    if (!encode(model)) shapes.Learn(model, *parser.Parse(model));
  }
  const std::string other = R"({"b":"é\n", "a":[-2.50,{}],"c":{"z":null,"y":1e3}})";
  const auto encoded = encode(other);
  ASSERT_TRUE(encoded);
  const Variant parsed = *parser.Parse(other);
  EXPECT_EQ(encoded->metadata, parsed.metadata.bytes());
  EXPECT_EQ(encoded->value, parsed.value.bytes());
  EXPECT_FALSE(encode(R"({"b":1, "a":[2,{}],"c":{"z":3,"x":4}})"));
}

TEST(KnownShapes, ChangeNoOutcomeForAnyScalar) {
  std::vector<std::string> scalars = {"0",
                                      "-0",
                                      "00",
                                      "01",
                                      "-",
                                      "+1",
                                      "1.",
                                      ".5",
                                      "1.50",
                                      "-0.00",
                                      "-01",
                                      "-.5",
                                      "1.2.3",
                                      "1.5e2",
                                      "0.0000000001",
                                      "-99999999.999999999",
                                      "-9223372036854775809",
                                      "1-",
                                      "1e",
                                      "1e5",
                                      "1E-400",
                                      "1e999",
                                      "127",
                                      "128",
                                      "999999999999999999",
                                      "9223372036854775808",
                                      "18446744073709551617",
                                      "1 2",
                                      "0x1",
                                      "1.2345678901234567890e5",
                                      std::string(40, '7'),
                                      "NaN",
                                      "-Infinity",
                                      "true",
                                      "truex",
                                      "tru",
                                      "false",
                                      "null",
                                      "nul",
                                      "e",
                                      "",
                                      " 1",
                                      "1 ",
                                      "[]",
                                      "{}",
                                      "[1]",
                                      R"("")",
                                      R"(")",
                                      R"("a)",
                                      R"("\")",
                                      R"("\\")",
                                      R"("\"")",
                                      R"("\x")",
                                      R"("\u12")",
                                      R"("\u00e9")",
                                      R"("\ud83d")",
                                      R"("\ud83d\ude42")",
                                      R"("a":1)",
                                      R"("a""b")",
                                      "\"\t\"",
                                      "\"\\\t\"",
                                      "\"\x7f\"",
                                      "\"日本\"",
                                      "\"\\é\"",
                                      "\"\xC3\"",
                                      "\"\xC0\x80\"",
                                      "\"\xED\xA0\x80\"",
                                      "\"\xF4\x90\x80\x80\"",
                                      "\xC3\xA9"};
  for (const size_t size : {15, 16, 17, 63, 64, 120, 250, 255, 256, 4000}) {
    scalars.push_back('"' + std::string(size, 'x') + '"');
  }
  std::string wide = "{";
  for (int key = 300; key > 0; --key) wide += fmt::format(R"("{}":{},)", key, key % 99 ? "0" : "?");
  wide.back() = '}';
  for (const std::string& shape :
       std::vector<std::string>{"[?]", "[?,?] ", R"({"a":?,"a":?})", R"({"k\ud800":?})", wide,
                                "\n{ \"\\\"é:\" : ? ,\r\n\"\":[[],?,[?]]}\r",
                                R"({"b":{"d":?,"c":[?,{"b":?}],"a":{}},"a":?})"}) {
    JsonParser parser(kLastWins);
    for (const std::string& scalar : scalars) {
      Practise(parser, WithScalar(shape, "1"));
      ExpectAsIfFirst(parser, WithScalar(shape, scalar));
    }
  }
}

TEST(KnownShapes, ChangeNoOutcomeForRandomAndDamagedDocuments) {
  constexpr std::string_view kBytes = "{}[],:\"\\ 0-.e\xC3\xA9\n";
  RandomJson random(7);
  JsonParser parser(kLastWins);
  for (int round = 0; round < 300; ++round) {
    const std::string json = random.Document();
    Practise(parser, json);
    ExpectAsIfFirst(parser, json);
    for (int damage = 0; damage < 12; ++damage) {
      std::string damaged = json;
      damaged.replace(random.Below(json.size() + 1), random.Below(2), random.Below(2),
                      kBytes[random.Below(kBytes.size())]);
      ExpectAsIfFirst(parser, damaged);
      ExpectAsIfFirst(parser, json.substr(0, random.Below(json.size())));
    }
  }
}

TEST(KnownShapes, StayRightWhenKeysAreDataAndAllIsForgotten) {
  JsonParser parser(kLastWins);
  for (int round = 0; round < 300; ++round) {
    const std::string json = fmt::format(R"({{"a":1,"{:x>8000}":[2]}})", round);
    Practise(parser, json);
    ExpectAsIfFirst(parser, json);
  }
}

}  // namespace
}  // namespace varlake::test
