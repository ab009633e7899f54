#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/ingest/cutter.h"
#include "varlake/ingest/debezium.h"
#include "varlake/ingest/documents.h"
#include "varlake/ingest/typed_rows.h"
#include "varlake/ingest/value_tools.h"

namespace varlake {

/// One thread's way from chunks to a sink. Its arguments must outlive it.
class ChunkParser {
 public:
  ChunkParser(const std::vector<std::string>& inputs, const std::optional<VariantPath>& records,
              const ReadOptions& options, RecentDeletes& deletes, DocumentSink& sink);

  /// Fails at a bad document, unless rejects are saved.
  Status Parse(InputChunk& chunk, int64_t number);

  /// The last chunk's, as lines of the rejects file.
  std::string_view rejects() const { return rejects_.view(); }

  /// These are totals. Only documents that the sink took count, for the changes too.
  int64_t documents() const { return taken_ - counts_.skipped; }
  const ReadSummary& counts() const { return counts_; }
  JsonChanges changes() const;

 private:
  Status ParseDocuments(const InputChunk& chunk);
  Status ParseLines(const InputChunk& chunk);
  /// From a line that is not one document, to the chunk's end.
  Status ParseUnframed(const InputChunk& chunk, size_t at, int64_t line);
  Status ParseFrame(const InputChunk& chunk, const Frame& frame);
  /// For a frame that is no document. OK if it is one.
  Status FaultOfPart(const Frame& frame, std::string_view text) const;
  Status ParseRows(const InputChunk& chunk);
  Status AddRow(const Variant& row, InputPosition position);

  Status Add(const Variant& document, InputPosition position) {
    Status status = takes_as_is_ ? sink_.Add(document, position) : Interpret(document, position);
    taken_ += int{status.ok()};
    return status;
  }
  Status Interpret(const Variant& document, InputPosition position);
  Status CheckExact() const;

  /// Takes back what the parse of this text has added to the changes.
  void Forget(std::string_view text);
  Status Reject(const Status& cause, InputPosition position, std::string_view text);

  const std::vector<std::string>& inputs_;
  const std::optional<VariantPath>& records_;
  const ReadOptions& options_;
  DocumentSink& sink_;
  const bool takes_as_is_;

  InputJsonParser parser_;
  RowDocuments rows_;
  VariantBuilder record_;
  VariantBuilder decoded_;
  std::unique_ptr<DebeziumDecoder> debezium_;
  /// By the decoders, to the current document.
  JsonChanges decoding_changes_;
  /// To be added to the parser's own count.
  JsonChanges other_changes_;

  ByteBuffer rejects_;
  int64_t taken_ = 0;
  ReadSummary counts_;
};

}  // namespace varlake
