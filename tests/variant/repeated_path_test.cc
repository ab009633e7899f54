#include "varlake/variant/repeated_path.h"

#include <fmt/format.h>

#include "support/assertions.h"
#include "support/random_json.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

/// Where the value lies, or null.
const void* PlaceOf(const Result<std::optional<VariantValue>>& found) {
  return Unwrap(found) ? (*found)->bytes().data() : nullptr;
}

TEST(RepeatedPath, FindsWhatFindPathDoesWhateverCameBefore) {
  RandomJson random(1);
  JsonParser parser;
  int found = 0;
  for (int round = 0; round < 100; ++round) {
    const VariantPath path = Unwrap(ParseJsonPath(random.Path()));
    RepeatedPath repeated(path);
    for (int row = 0; row < 50; ++row) {
      const Variant document = Unwrap(parser.Parse(random.Document()));
      const void* expected = PlaceOf(FindPath(document.metadata, document.value, path));
      ASSERT_EQ(PlaceOf(repeated.Find(document)), expected) << PathToString(path);
      found += int{expected != nullptr};
    }
  }
  EXPECT_GT(found, 100);
}

TEST(RepeatedPath, FollowsALongNameThroughObjectsOfAnySize) {
  const VariantPath path = {"the name is longer than two words"};
  RepeatedPath repeated(path);
  JsonParser parser;
  for (const int others : {0, 3, 200, 200, 3, 63, 64, 0}) {
    std::string json = "{";
    for (int i = 0; i < others; ++i)
      json += fmt::format(R"("the name is longer than {:09}":0,)", i);
    json += fmt::format(R"("the name is longer than two words":{}}})", others + 1);
    const auto found = Unwrap(repeated.Find(Unwrap(parser.Parse(json))));
    EXPECT_EQ(found.value_or(VariantValue()).AsInt(), others + 1);
  }
}

}  // namespace
}  // namespace varlake::test
