#include "varlake/c_api.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include "table/table_fixture.h"

namespace varlake::test {
namespace {

using ::testing::HasSubstr;
using List = std::vector<const char*>;

Lines LinesOf(ArrowArrayStream& stream) {
  return Unwrap(JsonLinesOf(*Unwrap(arrow::ImportRecordBatchReader(&stream))));
}

class CApi : public ::testing::Test {
 protected:
  VarlakeStatus Write(const Lines& documents, List options) {
    options.push_back(nullptr);
    const std::string input = table_.Input(documents);
    return varlake_write(path_.c_str(), List{input.c_str(), nullptr}.data(), options.data(),
                         &summary_);
  }

  const TestTable table_;
  const std::string path_ = table_.path();
  const List sources_ = {path_.c_str(), nullptr};
  VarlakeWriteSummary summary_{};
  ArrowArrayStream stream_{};
};

TEST_F(CApi, RunsATablesLife) {
  ASSERT_EQ(Write({R"({"id":1,"n":5})", R"({"id":2,"n":6})"}, {"key", "id"}), VARLAKE_OK);
  EXPECT_EQ(summary_.inserted, 2);
  const std::string first = summary_.instant;
  ASSERT_EQ(varlake_delete(path_.c_str(), "data:n = 5", nullptr, &summary_), VARLAKE_OK);
  EXPECT_EQ(summary_.deleted, 1);

  const List since = {"since", first.c_str(), nullptr};
  ASSERT_EQ(varlake_changes(path_.c_str(), since.data(), &stream_), VARLAKE_OK);
  EXPECT_THAT(LinesOf(stream_), ::testing::ElementsAre(HasSubstr(R"("op":"d")")));
  EXPECT_EQ(varlake_compact(path_.c_str(), nullptr), VARLAKE_OK);
  EXPECT_EQ(varlake_cluster(path_.c_str(), "data:n", nullptr), VARLAKE_OK);
  EXPECT_EQ(varlake_clean(path_.c_str(), List{"retain_commits", "1", nullptr}.data()), VARLAKE_OK);
  EXPECT_EQ(table_.DataFiles().size(), 1);
  ASSERT_EQ(varlake_history(path_.c_str(), nullptr, &stream_), VARLAKE_OK);
  EXPECT_EQ(LinesOf(stream_).size(), 5);
  ASSERT_EQ(varlake_scan(sources_.data(), nullptr, &stream_), VARLAKE_OK);
  EXPECT_EQ(LinesOf(stream_), Lines{R"({"id":2,"data":{"id":2,"n":6}})"});
}

TEST_F(CApi, WritesAStreamAndReleasesItWhateverHappens) {
  ASSERT_EQ(Write({R"({"id":1,"n":[5]})"}, {}), VARLAKE_OK);
  const TestTable copy;
  for (const auto& [name, status] : {std::pair{"kye", VARLAKE_USAGE}, {"key", VARLAKE_OK}}) {
    ASSERT_EQ(varlake_scan(sources_.data(), nullptr, &stream_), VARLAKE_OK);
    const List options = {name, "id", nullptr};
    EXPECT_EQ(varlake_write_stream(copy.path().c_str(), &stream_, options.data(), nullptr), status);
    EXPECT_EQ(stream_.release, nullptr);
  }
  EXPECT_EQ(copy.Rows(), Lines{R"({"id":1,"data":{"id":1,"n":[5]}})"});
}

TEST_F(CApi, SaysWhatWentWrong) {
  const struct {
    List options;
    const char* message;
  } cases[] = {
      {{"kye", "id"}, "did you mean 'key'"},
      {{"key"}, "has no value"},
      {{"key", "a", "key", "b"}, "one value"},
      {{"type", "fast"}, "one of 'mor', 'cow', not 'fast'"},
      {{"threads", "2x"}, "whole number"},
      {{"threads", "-1"}, "whole number"},
      {{"auto_clean", "yes"}, "'true'"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Write({"{}"}, c.options), VARLAKE_USAGE);
    EXPECT_THAT(varlake_message(), HasSubstr(c.message));
  }
  EXPECT_EQ(Write({"{}", "{oops"}, {}), VARLAKE_DATA);
  EXPECT_EQ(varlake_scan(sources_.data(), nullptr, &stream_), VARLAKE_NOT_FOUND);
  EXPECT_EQ(varlake_scan(nullptr, nullptr, &stream_), VARLAKE_USAGE);
  EXPECT_EQ(Write({R"({"a":1,"a":2})"}, {}), VARLAKE_OK);
  EXPECT_THAT(varlake_message(), HasSubstr("same key"));
}

}  // namespace
}  // namespace varlake::test
