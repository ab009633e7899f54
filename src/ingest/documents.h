#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/line_reader.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"
#include "varlake/variant_options.h"

namespace varlake {

/// Takes the documents that one thread parses, a chunk of the input at a time.
class DocumentSink {
 public:
  virtual ~DocumentSink() = default;

  /// `text_bytes` is the chunk's size as JSON.
  virtual void StartChunk(size_t text_bytes) = 0;

  /// The document's bytes last only for the call.
  virtual Status Add(const Variant& document, InputPosition position) = 0;

  /// Chunks are numbered in input order, but may end in any.
  virtual Status EndChunk(int64_t number) = 0;
};

struct ReadOptions {
  KeyOrder key_order = KeyOrder::kUtf8;
  size_t chunk_bytes = size_t{2} << 20;
  /// Called with the documents so far, never from two threads at once.
  std::function<void(int64_t documents, std::optional<double> fraction)> on_progress;
};

struct ReadSummary {
  int64_t text_bytes = 0;
  std::vector<std::string> warnings;
};

/// Parses JSON Lines with a thread per sink. Of several errors, gives the earliest in the input,
/// with its file and line.
Result<ReadSummary> ReadDocuments(const std::vector<std::string>& inputs,
                                  const std::vector<DocumentSink*>& sinks,
                                  const ReadOptions& options);

}  // namespace varlake
