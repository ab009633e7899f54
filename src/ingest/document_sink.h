#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "varlake/ingest/inputs.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// The field of a change's context that orders the changes of one source. Its text sorts as they
/// do.
inline constexpr std::string_view kSourcePosition = "_source_position";

/// What a change event says of one row.
struct Change {
  /// The row afterwards, or for a delete, whatever names it.
  Variant row;
  bool deletes = false;
  /// Some of the row's fields are placeholders. See IsUnchangedValue().
  bool has_unchanged_values = false;
  /// Where a path that the row lacks may lead, in this order: the source position, the envelope,
  /// the Kafka message's key, and that message. A tombstone has only the last two.
  std::span<const Variant> context;
};

/// Takes the documents that one thread parses, a chunk of the input at a time.
class DocumentSink {
 public:
  virtual ~DocumentSink() = default;

  /// `text_bytes` is the chunk's size as JSON.
  virtual void StartChunk(size_t text_bytes) = 0;

  /// The document's bytes last only for the call. If rejects are saved, an error rejects it, and
  /// must leave no trace of it.
  virtual Status Add(const Variant& document, InputPosition position) = 0;

  /// In place of Add(), for Debezium's events.
  virtual Status AddChange(const Change& change, InputPosition position) {
    return change.deletes ? Status::OK() : Add(change.row, position);
  }

  /// Offers a whole chunk of Parquet or Arrow rows. A sink that takes them as columns gives those
  /// of which it still needs each row's document, and any other null.
  virtual std::shared_ptr<arrow::RecordBatch> TakeColumns(const arrow::RecordBatch& /*rows*/) {
    return nullptr;
  }

  /// Chunks are numbered in input order, but may end in any.
  virtual Status EndChunk(int64_t number) = 0;
};

}  // namespace varlake
