#include "varlake/ingest/documents.h"

#include <arrow/util/compression.h>

#include <map>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/variant/json_writer.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Recorder : public DocumentSink {
 public:
  void StartChunk(size_t /*text_bytes*/) override {}
  Status Add(const Variant& document, InputPosition position) override {
    ByteBuffer text;
    ARROW_RETURN_NOT_OK(WriteJson(text, document.metadata, document.value));
    seen[position] = std::to_string(position.line) + ":" + std::string(text.view()) + " ";
    return Status::OK();
  }
  Status EndChunk(int64_t /*number*/) override { return Status::OK(); }

  std::map<InputPosition, std::string> seen;
};

/// "line:document " for each document, or the error.
std::string Read(const std::vector<std::string>& contents, size_t chunk_bytes = 1 << 10,
                 std::vector<std::string>* warnings = nullptr) {
  const TempDir folder;
  std::vector<std::string> inputs;
  for (const std::string& content : contents) {
    WriteWholeFile(inputs.emplace_back(folder / ("in" + std::to_string(inputs.size()))), content);
  }
  Recorder first;
  Recorder second;
  const auto summary = ReadDocuments(inputs, {&first, &second}, {.chunk_bytes = chunk_bytes});
  if (!summary.ok()) return summary.status().message();
  if (warnings != nullptr) *warnings = summary->warnings;
  first.seen.merge(second.seen);
  std::string all;
  for (const auto& [position, text] : first.seen) all += text;
  return all;
}

std::string Compress(arrow::Compression::type type, std::string_view text) {
  const auto compressor = Unwrap(Unwrap(arrow::util::Codec::Create(type))->MakeCompressor());
  std::vector<uint8_t> out(1 << 10);
  const int64_t body =
      Unwrap(compressor->Compress(std::ssize(text), reinterpret_cast<const uint8_t*>(text.data()),
                                  std::ssize(out), out.data()))
          .bytes_written;
  const int64_t end = Unwrap(compressor->End(std::ssize(out) - body, &out[body])).bytes_written;
  return {out.begin(), out.begin() + body + end};
}

TEST(Documents, AreTheSameWhereverChunksAreCut) {
  for (size_t chunk_bytes = 1; chunk_bytes < 40; ++chunk_bytes) {
    EXPECT_EQ(Read({"\xEF\xBB\xBF{\"a\":1}\r\n\r\n  \n[2, \"long enough\"]\n3", "", "null\n"},
                   chunk_bytes),
              R"(1:{"a":1} 4:[2,"long enough"] 5:3 1:null )");
  }
}

TEST(Documents, FailAtTheEarliestBadLine) {
  std::string lines;
  for (int line = 1; line <= 500; ++line) lines += line >= 321 ? "{\"a\":tru}\n" : "{\"a\":true}\n";
  for (const size_t chunk_bytes : {1, 50, 1000}) {
    EXPECT_THAT(Read({"1\n", lines}, chunk_bytes),
                HasSubstr("in1: line 321: invalid JSON at byte 6"));
  }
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

TEST(Documents, CountWhatCannotBeKeptExactly) {
  std::vector<std::string> warnings;
  EXPECT_EQ(Read({R"({"a":1,"a":"\ud800","b":1e999})"}, 100, &warnings),
            R"(1:{"a":"�","b":"Infinity"} )");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("doubles: 1"), HasSubstr("same key: 1"),
                                    HasSubstr("U+FFFD: 1")));
}

}  // namespace
}  // namespace varlake::test
