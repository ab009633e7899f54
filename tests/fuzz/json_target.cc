#include <arrow/io/memory.h>

#include "fuzz/fuzz.h"
#include "varlake/ingest/chunk_parser.h"
#include "varlake/ingest/chunk_reader.h"
#include "varlake/variant/json_writer.h"
#include "varlake/variant/validate.h"

namespace varlake::fuzz {
namespace {

class JsonSink : public DocumentSink {
 public:
  void StartChunk(size_t /*text_bytes*/) override {}
  Status Add(const Variant& document, InputPosition /*position*/) override {
    Require(ValidateVariant(document.metadata, document.value));
    Require(WriteJson(text, document.metadata, document.value));
    text.AppendByte('\n');
    return Status::OK();
  }
  Status EndChunk(int64_t /*number*/) override { return Status::OK(); }

  ByteBuffer text;
};

/// The documents as JSON Lines. As DocumentReader reads them, but without its threads and files.
Result<std::string> Read(std::string_view bytes, const ReadOptions& options) {
  const auto stream =
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
  ARROW_ASSIGN_OR_RAISE(const auto chunks,
                        ChunkReader::Open({{.name = "input", .stream = stream}}, options));
  JsonSink sink;
  RecentDeletes deletes("");
  ChunkParser parser(chunks->names(), chunks->records(), options, deletes, sink);
  InputChunk chunk;
  for (int64_t number = 0; !chunks->at_end();) {
    ARROW_ASSIGN_OR_RAISE(const bool filled, chunks->Next(chunk, std::nullopt, Deadline::max()));
    if (filled) ARROW_RETURN_NOT_OK(parser.Parse(chunk, number++));
  }
  return std::string(sink.text.view());
}

/// A parser that knows the shape of the text before a NUL must treat the rest as a new parser does.
Status CompareWithKnownShape(std::string_view text) {
  constexpr int kTimesToLearn = 82;
  const std::string_view first = TakePart(text, '\0');
  JsonParser taught;
  JsonParser fresh;
  taught.ReadAsInput();
  fresh.ReadAsInput();
  for (int i = 0; i < kTimesToLearn; ++i) ARROW_RETURN_NOT_OK(taught.Parse(first));
  const Result<Variant> got = taught.Parse(text);
  const Result<Variant> wanted = fresh.Parse(text);
  Require(got.ok() == wanted.ok(), "a known shape changes what is valid");
  Require(!got.ok() || (got->metadata.bytes() == wanted->metadata.bytes() &&
                        got->value.bytes() == wanted->value.bytes()),
          "a known shape changes the value");
  return Status::OK();
}

}  // namespace

/// A letter for the options, then the text.
Status FuzzJson(std::string_view bytes) {
  if (bytes.empty()) return Status::OK();
  const char mode = bytes[0];
  bytes.remove_prefix(1);
  if (mode == 's') return CompareWithKnownShape(bytes);
  ReadOptions options{.format = mode == 'd' || mode == 'e' ? InputFormat::kDebezium
                                : mode == 'm'              ? InputFormat::kMongo
                                                           : InputFormat::kJson,
                      .records = mode == 'r'   ? "R"
                                 : mode == 'n' ? "a[1].R"
                                               : "",
                      .keeps_envelopes = mode == 'e',
                      .sole_key = {"id"},
                      .chunk_bytes = 4096};
  const Result<std::string> sound = Read(bytes, options);
  options.rejects = "not written";
  ARROW_ASSIGN_OR_RAISE(const std::string whole, Read(bytes, options));
  Require(!sound.ok() || *sound == whole, "saving rejects changes sound input");
  options.chunk_bytes = 1 + bytes.size() % 23;
  const Result<std::string> in_pieces = Read(bytes, options);
  Require(!sound.ok() || (in_pieces.ok() && *in_pieces == whole), "the chunks' size matters");
  return Status::OK();
}

}  // namespace varlake::fuzz
