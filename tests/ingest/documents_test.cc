#include "varlake/ingest/documents.h"

#include <arrow/io/memory.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "ingest/reading.h"
#include "varlake/ingest/chunk_parser.h"
#include "varlake/ingest/chunk_reader.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Documents, AreTheSameWhereverChunksAreCut) {
  for (size_t chunk_bytes = 1; chunk_bytes < 40; ++chunk_bytes) {
    EXPECT_EQ(Read({"\xEF\xBB\xBF{\"a\":1}\r\n\r\n  \n[2, \"long enough\"]\n3", "", "null\n"},
                   {.chunk_bytes = chunk_bytes}),
              R"(1:{"a":1} 4:[2,"long enough"] 5:3 1:null )");
  }
}

TEST(Documents, FailAtTheEarliestBadLine) {
  std::string lines;
  for (int line = 1; line <= 500; ++line) lines += line >= 321 ? "{\"a\":tru}\n" : "{\"a\":true}\n";
  for (const size_t chunk_bytes : {1, 50, 1000}) {
    EXPECT_THAT(Read({"1\n", lines}, {.chunk_bytes = chunk_bytes}),
                HasSubstr("in1: line 321: invalid JSON at byte 6"));
  }
}

/// Lines of many lengths, with blank ones, scalars and pretty-printed documents among them.
std::string MixedLines(int documents) {
  std::string text;
  for (int i = 0; i < documents; ++i) {
    const std::string filler(i % 37 == 36 ? i * 90 : i * 7 % 50, 'x');
    text += i % 53 == 52   ? "7\n8\n\n9\n10\n11\n"
            : i % 41 == 40 ? "{\n \"a\": [\n  {},\n  {}\n ]\n}\n"
                           : "{\"s\":\"" + filler + (i % 5 == 0 ? "\"}\r\n\n" : "\"}\n");
  }
  return text;
}

TEST(Documents, OfAFileAreThoseOfAStreamWithTheSameLinesAndCursor) {
  const TempDir folder;
  const std::string text = MixedLines(600);
  WriteWholeFile(folder / "in", text);
  const auto stream = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(text));
  const auto streamed = Unwrap(DocumentReader::Open({{.name = "in", .stream = stream}}, {}));
  const std::string expected = ReadSome(*streamed);
  ASSERT_TRUE(streamed->at_end());

  for (const size_t chunk_bytes : {7, 100, 1000, 5000, 70'000}) {
    SCOPED_TRACE(chunk_bytes);
    Input input{.name = folder / "in"};
    EXPECT_EQ(Read({text}, {.chunk_bytes = chunk_bytes}), expected);

    // Calls that end after a chunk or a count, each third with a new reader from the cursor.
    std::string taken;
    std::unique_ptr<DocumentReader> reader;
    for (int call = 0; !input.start.finished; ++call) {
      if (call % 3 == 0)
        reader = Unwrap(DocumentReader::Open({input}, {.chunk_bytes = chunk_bytes}));
      Recorder preview;
      if (call % 7 == 6) ASSERT_OK(reader->Preview(preview, 2, {}));
      taken += ReadSome(*reader, call % 5 == 4 ? ReadLimit{.documents = 3}
                                               : ReadLimit{.deadline = Deadline::min()});
      input.start = reader->cursors()[0];
      ASSERT_EQ(input.start.line, 1 + std::ranges::count(text.substr(0, input.start.offset), '\n'));
    }
    EXPECT_EQ(taken, expected);
  }
}

TEST(Documents, FailWithTheLineIfTheFileShrinksUnderAChunk) {
  const TempDir folder;
  std::string text;
  for (int line = 0; line < 100; ++line) text += "{\"a\":100}\n";
  WriteWholeFile(folder / "in", text);
  const ReadOptions options{.chunk_bytes = 105};
  const auto reader = Unwrap(ChunkReader::Open({{.name = folder / "in"}}, options));
  Recorder sink;
  RecentDeletes deletes("");
  ChunkParser parser(reader->names(), reader->records(), options, deletes, sink);
  std::array<InputChunk, 3> chunks;
  for (InputChunk& chunk : chunks) ASSERT_TRUE(Unwrap(reader->Next(chunk, {}, Deadline::max())));
  std::filesystem::resize_file(folder / "in", 150);
  ASSERT_OK(parser.Parse(chunks[0], 0));
  EXPECT_THAT(parser.Parse(chunks[1], 1).message(),
              HasSubstr("in: line 11: the file became shorter"));
  EXPECT_THAT(parser.Parse(chunks[2], 2).message(), HasSubstr("became shorter"));
}

TEST(Documents, ComeOutOfCompressedFilesOfSeveralMembersButNotOfTruncatedOnes) {
  for (const auto type :
       {arrow::Compression::GZIP, arrow::Compression::ZSTD, arrow::Compression::BZ2}) {
    const std::string bytes = Compress(type, "1\n[2,") + Compress(type, "3]\n4\n");
    EXPECT_EQ(Read({bytes}), "1:1 2:[2,3] 3:4 ");
    for (size_t cut = 1; cut < 12; ++cut) {
      EXPECT_THAT(Read({bytes.substr(0, bytes.size() - cut)}), HasSubstr("Truncated"))
          << type << " " << cut;
    }
  }
}

TEST(Documents, OfCompressedFilesMayBePaddedOnlyAtTheEndAndBreakOffAtTheirLine) {
  std::string lines;
  for (int line = 0; line < 1000; ++line) lines += "{}\n";
  for (const auto type :
       {arrow::Compression::GZIP, arrow::Compression::ZSTD, arrow::Compression::BZ2}) {
    SCOPED_TRACE(type);
    const std::string member = Compress(type, lines);
    for (const size_t zeros : {1, 512, 300'000}) {
      const std::string padded = member + std::string(zeros, '\0');
      EXPECT_EQ(Read({padded}), Read({lines}));
      EXPECT_THAT(Read({padded + member}),
                  HasSubstr("line 1001: the compressed stream is damaged"));
    }
    for (const size_t chunk_bytes : {100, 1 << 20}) {
      EXPECT_THAT(Read({member + member.substr(0, 6)}, {.chunk_bytes = chunk_bytes}),
                  HasSubstr("line 1001: Truncated"));
    }
  }
}

TEST(Documents, InAZstdWindowTooLargeForMemorySayWhatToDo) {
  // A frame's header with a window of 2 GiB, and one empty block.
  const std::string frame("\x28\xB5\x2F\xFD\x00\xA8\x01\x00\x00", 9);
  EXPECT_THAT(Read({frame}), HasSubstr("zstd -dc --long=31"));
}

TEST(Documents, CountWhatCannotBeKeptExactly) {
  std::vector<std::string> warnings;
  EXPECT_EQ(Read({R"({"a":1,"a":"\ud800","b":1e999})"}, {}, &warnings),
            R"(1:{"a":"�","b":"Infinity"} )");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("doubles: 1"), HasSubstr("same key: 1"),
                                    HasSubstr("U+FFFD: 1")));
}

TEST(Documents, KeepUpTo38DigitsHoweverTheyAreWritten) {
  const std::pair<std::string, std::string> exact[] = {
      {"9007199254740993e0", "9007199254740993"},
      {"-1.2345678901234567890123E+5", "-123456.78901234567890123"},
      {"12345678901234567890100e-24", "0.0123456789012345678901"},
      {"0.000123456789012345678901e41", "12345678901234567890100000000000000000"},
      {"1.0000000000000001e-1", "0.10000000000000001"},
      {"1.2345678901234567891" + std::string(30, '0'), "1.2345678901234567891"},
      {"1.2345678901234568e-5", "1.2345678901234568E-5"},
      {"0e999", "0.0"}};
  for (const auto& [given, kept] : exact) {
    EXPECT_EQ(Read({given}, {.strict = true}), "1:" + kept + " ");
  }
  for (const char* beyond :
       {"1.234567890123456789e38", "1.234567890123456789e-21", "1.23456789e-320"}) {
    EXPECT_THAT(Read({beyond}, {.strict = true}), HasSubstr("a number is too long")) << beyond;
  }
}

TEST(Documents, CountAChangeOnceAndNotInARejectedOne) {
  const TempDir folder;
  std::vector<std::string> warnings;
  EXPECT_EQ(Read({R"({"a":1,"a":2}{"b":1e999,"c":?})"}, {.rejects = folder / "bad"}, &warnings),
            R"(1:{"a":2} )");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("same key: 1"), HasSubstr("rejected")));
}

TEST(Documents, AreBadUnderStrictIfTheyCannotBeKeptExactly) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"a":1,"a":2})", "line 2: an object has a duplicate key"},
      {R"("\udc00")", "line 2: a string has half a surrogate pair"},
      {std::string(39, '9'), "line 2: a number is too long"},
      {std::string(38, '9'), "2:" + std::string(38, '9')},
      {"[NaN,Infinity,-Infinity]", R"(2:["NaN","Infinity","-Infinity"])"},
      {"[nan]", "line 2: invalid JSON at byte 2"},
      {"\"\xE9\"", "line 2: invalid JSON: the text is not valid UTF-8"}};
  for (const auto& [line, outcome] : cases) {
    EXPECT_THAT(Read({"1\n" + line + "\n"}, {.strict = true}), HasSubstr(outcome));
  }
}

TEST(Documents, ComeFromASilentPipeByTheDeadlineOrTheCount) {
  using namespace std::chrono_literals;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const auto say = [&](std::string_view text) {
    ASSERT_EQ(write(ends[1], text.data(), text.size()), std::ssize(text));
  };
  const auto soon = [] { return ReadLimit{.deadline = std::chrono::steady_clock::now() + 20ms}; };
  const auto reader =
      Unwrap(DocumentReader::Open({{.name = "/dev/fd/" + std::to_string(ends[0])}}, {}));
  EXPECT_EQ(ReadSome(*reader, soon()), "");
  say("{}\n");
  EXPECT_EQ(ReadSome(*reader, {.documents = 1}), "1:{} ");
  say("[2]\n[3]\n[4,");
  std::string taken;
  for (int tries = 0; tries < 100 && taken.size() < 12; ++tries) taken += ReadSome(*reader, soon());
  EXPECT_EQ(taken, "2:[2] 3:[3] ");
  EXPECT_FALSE(reader->at_end());
  say("5]");
  close(ends[1]);
  EXPECT_EQ(ReadSome(*reader), "4:[4,5] ");
  EXPECT_TRUE(reader->at_end());
  close(ends[0]);
}

TEST(Documents, ThatAreCutShortWaitInAFileThatMayGrow) {
  const TempDir folder;
  const std::string lines = "{\"a\":1}\n{\"a\":\"two\"}\n345\n";
  const std::string expected = R"(1:{"a":1} 2:{"a":"two"} 3:345 )";
  for (const std::string& whole : {lines, Compress(arrow::Compression::GZIP, lines),
                                   std::string("[{\"a\":1},\n{\"a\":\"two\"},\n345]")}) {
    for (size_t size = 0; size <= whole.size(); ++size) {
      Input input{.name = folder / "in"};
      std::string taken;
      for (const std::string& content : {whole.substr(0, size), whole}) {
        WriteWholeFile(input.name, content);
        const auto reader = Unwrap(DocumentReader::Open({input}, {.may_grow = true}));
        taken += ReadSome(*reader);
        input.start = reader->cursors()[0];
      }
      EXPECT_EQ(taken, expected) << size << " of " << whole;
      EXPECT_TRUE(input.start.finished);
    }
  }
}

}  // namespace
}  // namespace varlake::test
