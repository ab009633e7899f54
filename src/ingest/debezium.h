#pragma once

#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/connect_values.h"
#include "varlake/ingest/document_sink.h"
#include "varlake/util/string_interner.h"

namespace varlake {

/// Reads Debezium's change events: bare, in the `schema` and `payload` wrapper, or as the value of
/// a Kafka message with its key. Results are valid until the next call. Not thread-safe.
class DebeziumDecoder {
 public:
  /// What decoding changes is added to `changes`, which must outlive the decoder.
  DebeziumDecoder(KeyOrder key_order, JsonChanges& changes);

  /// Nothing for a message that changes no row.
  Result<std::optional<Change>> DecodeChange(const Variant& message);

  /// The envelope, with its values decoded. Nothing for a tombstone.
  Result<std::optional<Variant>> DecodeEvent(const Variant& message);

  /// Only the deletes since the last call make a tombstone redundant.
  void StartChunk() { deleted_keys_.Clear(); }

 private:
  /// A message's key or value.
  struct Part {
    Variant payload;
    Variant schema;
  };

  Status Open(const Variant& message);
  Status AppendImage(VariantBuilder& builder, std::string_view name);
  Status DecodeKey();
  Result<std::optional<Change>> DecodeTombstone();
  Result<std::optional<Change>> DecodeRow(bool deletes);
  std::string KeyBytes();

  JsonChanges& changes_;
  InputJsonParser value_parser_;
  InputJsonParser key_parser_;
  InputJsonParser document_parser_;
  ConnectDecoder connect_;
  VariantBuilder row_;
  VariantBuilder key_builder_;
  VariantBuilder position_;
  std::string position_text_;
  StringInterner deleted_keys_;

  Variant message_;
  Part value_;
  /// Decoded, or null.
  Variant key_;
  bool is_mongo_ = false;
  std::vector<Variant> context_;
};

}  // namespace varlake
