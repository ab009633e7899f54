#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <fmt/format.h>

#include "fixtures.h"
#include "varlake/hudi/byte_reader.h"
#include "varlake/hudi/log_writer.h"
#include "varlake/hudi/partition.h"

namespace varlake::hudi {
namespace {

using test::FromHex;
using ::testing::ElementsAre;

/// A block laid out by hand, with headers that the writer never makes.
std::string Block(int32_t type, const std::map<int32_t, std::string>& header,
                  const std::string& content) {
  std::string rest;
  for (const int32_t number : {1, type, static_cast<int32_t>(header.size())}) {
    AppendBigEndian(number, rest);
  }
  for (const auto& [key, value] : header) {
    AppendBigEndian(key, rest);
    AppendBigEndian<int32_t>(value.size(), rest);
    rest += value;
  }
  AppendBigEndian<int64_t>(content.size(), rest);
  rest += content + std::string(4, '\0');
  std::string block = "#HUDI#";
  AppendBigEndian<int64_t>(rest.size() + 8, block);
  block += rest;
  AppendBigEndian<int64_t>(block.size(), block);
  return block;
}

std::string Data(const std::string& time, const std::string& content) {
  return Block(5, {{0, time}, {2, "schema"}}, content);
}

TEST(LogWriter, FramesAParquetBlock) {
  const auto log = Unwrap(arrow::io::BufferOutputStream::Create());
  const arrow::BufferVector parts = {arrow::Buffer::FromString("PAR"),
                                     arrow::Buffer::FromString("1")};
  ASSERT_OK(AppendParquetBlock(*log, {"10", "schema"}, parts));
  EXPECT_EQ(Unwrap(log->Finish())->ToString(), Data("10", "PAR1"));
}

TEST(LogWriter, KeepsUnconditionalDeletesInABlockOfTheirOwn) {
  const auto log = Unwrap(arrow::io::BufferOutputStream::Create());
  const std::vector<DeletedKey> deletes = {{"always"}, {"if older", arrow::MakeScalar(1.5)}};
  ASSERT_OK(AppendDeleteBlock(*log, {"10", "schema"}, "p", deletes));
  const auto block_of = [](const DeletedKey& entry) {
    return Block(1, {{0, "10"}, {2, "schema"}}, Unwrap(EncodeDeletes({&entry, 1}, "p")));
  };
  EXPECT_EQ(Unwrap(log->Finish())->ToString(), block_of(deletes[1]) + block_of(deletes[0]));
}

TEST(DeleteBlock, HoldsEachKindOfOrderingValue) {
  const auto one = arrow::MakeScalar(int64_t{1});
  const auto text = arrow::MakeScalar("a");
  const auto parse = [](const auto& type, std::string_view value) {
    return Unwrap(arrow::Scalar::Parse(type, value));
  };
  const std::pair<std::shared_ptr<arrow::Scalar>, std::string> cases[] = {
      {nullptr, "0400"},
      {arrow::MakeScalar(true), "0201"},
      {arrow::MakeScalar(-1), "0401"},
      {arrow::MakeScalar(int64_t{0}), "0600"},
      {arrow::MakeScalar(1.0F), "080000803f"},
      {arrow::MakeScalar(1.0), "0a000000000000f03f"},
      {parse(arrow::binary(), "a"), "0c0261"},
      {text, "0e0261"},
      {parse(arrow::date32(), "1970-01-02"), "1002"},
      {std::make_shared<arrow::Decimal128Scalar>(-2, arrow::decimal128(30, 15)),
       "1220" + std::string(31, 'f') + "e"},
      {std::make_shared<arrow::Time64Scalar>(1, arrow::TimeUnit::MICRO), "1402"},
      {std::make_shared<arrow::TimestampScalar>(1, arrow::TimeUnit::MICRO, "UTC"), "1602"},
      {Unwrap(arrow::StructScalar::Make({one, text}, {"0", "1"})), "18020406020e026100"},
  };
  for (const auto& [ordering, hex] : cases) {
    SCOPED_TRACE(hex);
    const std::string content =
        Unwrap(EncodeDeletes(std::vector<DeletedKey>{{"k", ordering}}, "p"));
    EXPECT_EQ(content.substr(8), FromHex("0202026b020270" + hex + "00"));
    const DeletedKey back = Unwrap(DecodeDeletes(content)).at(0);
    EXPECT_EQ(back.key, "k");
    EXPECT_TRUE(ordering ? back.ordering && back.ordering->Equals(*ordering) : !back.ordering);
    for (size_t size = 0; size < content.size(); ++size) {
      EXPECT_FALSE(DecodeDeletes(content.substr(0, size)).ok());
    }
  }
}

TEST(DeleteBlock, RefusesWhatItCannotHoldOrRead) {
  const auto fine = std::make_shared<arrow::Decimal128Scalar>(1, arrow::decimal128(38, 20));
  EXPECT_ERROR(EncodeDeletes(std::vector<DeletedKey>{{"k", fine}}, ""), "does not fit");
  EXPECT_ERROR(DecodeDeletes(FromHex("0000000200000000")), "delete block version 2");
}

class Logs : public TableTest {
 protected:
  void Start(int version) {
    Configure(version);
    ASSERT_OK(CreatePartition(table_, "", "10"));
  }

  /// Completes `instant` as the writer of the bytes from `offset` to `size` of a log.
  void Complete(const std::string& instant, const std::string& log, size_t offset, size_t size) {
    Put(".hoodie/" + instant,
        fmt::format(R"({{"partitionToWriteStats":{{"":[{{"path":"{}","logVersion":1,)"
                    R"("logOffset":{},"fileSizeInBytes":{}}}]}}}})",
                    log, offset, size));
  }

  Result<Texts> Contents(std::string_view as_of = "99") const {
    const Timeline timeline = Load().AsOf(as_of);
    ARROW_ASSIGN_OR_RAISE(const auto blocks,
                          ListLogBlocks(timeline, Unwrap(ListFileSlices(timeline)).at(0)));
    Texts contents;
    for (const LogBlock& block : blocks) {
      contents.push_back(test::ReadWholeFile(block.path).substr(block.offset, block.length));
    }
    return contents;
  }
};

TEST_F(Logs, OfVersion6AreResolvedBlockByBlock) {
  Start(6);
  PutInstants({"10.deltacommit", "20.deltacommit.inflight", "40.deltacommit"});
  const std::string roll_back_05 = Block(0, {{0, "06"}, {1, "05"}, {3, "0"}}, "");
  Put(".f_01.log.1", Data("04", "archived") + Data("05", "rolled back") + Data("10", "a"));
  Put(".f_01.log.2", roll_back_05 + Data("20", "pending") + Data("30", "lost") + Data("40", "b"));
  EXPECT_THAT(Unwrap(Contents()), ElementsAre("archived", "a", "b"));
  EXPECT_THAT(Unwrap(Contents("39")), ElementsAre("archived", "a"));
}

TEST_F(Logs, CompactedBlocksTakeThePlaceOfTheirSources) {
  Start(9);
  const auto put = [&](const std::string& time, const std::string& blocks) {
    PutInstants({time + "_99.deltacommit"});
    Put(".f_" + time + ".log.1", blocks);
  };
  put("10", Data("10", "a"));
  put("20", Data("20", "b"));
  put("25", Data("25", "late"));
  put("30", Block(5, {{0, "30"}, {4, "10,20"}}, "ab") + Block(1, {{0, "30"}, {4, "10,20"}}, "-"));
  put("40", Data("40", "c"));
  put("50", Block(5, {{0, "50"}, {4, "30,25"}}, "all"));
  EXPECT_THAT(Unwrap(Contents("29")), ElementsAre("a", "b", "late"));
  EXPECT_THAT(Unwrap(Contents("49")), ElementsAre("ab", "-", "late", "c"));
  EXPECT_THAT(Unwrap(Contents()), ElementsAre("all", "c"));
}

TEST_F(Logs, DamageToACompletedCommitIsAnError) {
  Start(9);
  const std::string log = Data("10", "rows");
  Complete("timeline/10_11.deltacommit", ".f_10.log.1", 0, log.size());
  for (size_t size = 0; size < log.size(); ++size) {
    Put(".f_10.log.1", log.substr(0, size));
    EXPECT_ERROR(Contents(), ".f_10.log.1: block at byte 0: damaged") << size;
  }
  for (size_t i = 0; i < log.size(); ++i) {
    std::string damaged = log;
    damaged[i] = '\x80';
    Put(".f_10.log.1", damaged);
    // Only the schema and the content have no length or pattern that could give damage away.
    const auto contents = Contents();
    if (contents.ok()) EXPECT_TRUE(i >= 36 && i < log.size() - 12 && contents->size() == 1) << i;
  }
}

TEST_F(Logs, DamageToAnArchivedCommitIsAnError) {
  Start(9);
  PutInstants({"20_21.deltacommit"});
  Put(".f_10.log.1", Data("10", "rows").substr(0, 20));
  EXPECT_ERROR(Contents(), "damaged");
}

TEST_F(Logs, ATornBlockOfAFailedWriteIsSkipped) {
  Start(6);
  const std::string first = Data("10", "a");
  const std::string failed = Data("20", "torn");
  const std::string last = Data("30", std::string(10'000, 'b'));
  Complete("10.deltacommit", ".f_10.log.1", 0, first.size());
  for (size_t size = 1; size < failed.size(); ++size) {
    const std::string start = first + failed.substr(0, size);
    Complete("30.deltacommit", ".f_10.log.1", start.size(), start.size() + last.size());
    Put(".f_10.log.1", start + last);
    EXPECT_THAT(Unwrap(Contents()), ElementsAre("a", std::string(10'000, 'b'))) << size;
    Put(".f_10.log.1", start + last.substr(0, 100));
    EXPECT_ERROR(Contents(), "damaged") << size;
  }
}

TEST_F(Logs, RefuseABlockOfAnotherType) {
  Start(9);
  PutInstants({"10_11.deltacommit"});
  Put(".f_10.log.1", Block(4, {{0, "10"}}, "HFile"));
  EXPECT_ERROR(Contents(), "block type 4 is not supported");
}

}  // namespace
}  // namespace varlake::hudi
