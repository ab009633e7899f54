#pragma once

#include <arrow/util/compression.h>

#include <map>
#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/ingest/documents.h"
#include "varlake/variant/json_writer.h"

namespace varlake::test {

/// Notes "line:document " for each document.
class Recorder : public DocumentSink {
 public:
  void StartChunk(size_t /*text_bytes*/) override {}
  Status Add(const Variant& document, InputPosition position) override {
    ByteBuffer text;
    ARROW_RETURN_NOT_OK(WriteJson(text, document.metadata, document.value));
    chunk_ += std::to_string(position.line) + ":" + std::string(text.view()) + " ";
    return Status::OK();
  }
  Status EndChunk(int64_t number) override {
    chunks[number] = std::exchange(chunk_, "");
    return Status::OK();
  }

  std::map<int64_t, std::string> chunks;

 private:
  std::string chunk_;
};

/// What one Read() on two threads gives, or its error.
inline std::string ReadSome(DocumentReader& reader, const ReadLimit& limit = {},
                            std::vector<std::string>* warnings = nullptr) {
  Recorder first;
  Recorder second;
  const auto summary = reader.Read({&first, &second}, limit);
  if (!summary.ok()) return summary.status().message();
  if (warnings != nullptr) *warnings = summary->warnings;
  first.chunks.merge(second.chunks);
  std::string all;
  for (const auto& [number, text] : first.chunks) all += text;
  return all;
}

/// The same for all of the files in0, in1... with these contents.
inline std::string Read(const std::vector<std::string>& contents, const ReadOptions& options = {},
                        std::vector<std::string>* warnings = nullptr) {
  const TempDir folder;
  std::vector<std::string> files;
  for (const std::string& content : contents) {
    WriteWholeFile(files.emplace_back(folder / ("in" + std::to_string(files.size()))), content);
  }
  return ReadSome(*Unwrap(DocumentReader::Open(FileInputs(files), options)), {}, warnings);
}

inline std::string Compress(arrow::Compression::type type, std::string_view text) {
  const auto compressor = Unwrap(Unwrap(arrow::util::Codec::Create(type))->MakeCompressor());
  std::vector<uint8_t> out(1 << 17);
  const int64_t body =
      Unwrap(compressor->Compress(std::ssize(text), reinterpret_cast<const uint8_t*>(text.data()),
                                  std::ssize(out), out.data()))
          .bytes_written;
  const int64_t end = Unwrap(compressor->End(std::ssize(out) - body, &out[body])).bytes_written;
  return {out.begin(), out.begin() + body + end};
}

}  // namespace varlake::test
