#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "varlake/ingest/connect_values.h"
#include "varlake/ingest/document_sink.h"
#include "varlake/ingest/read_options.h"
#include "varlake/ingest/recent_deletes.h"

namespace varlake {

/// Reads Debezium's change events: bare, in the `schema` and `payload` wrapper, or as the value of
/// a Kafka message with its key. Results are valid until the next call. Not thread-safe.
class DebeziumDecoder {
 public:
  /// What decoding changes is added to `changes`. The arguments must outlive the decoder.
  DebeziumDecoder(const ReadOptions& options, RecentDeletes& deletes, JsonChanges& changes);

  /// Nothing for a message that changes no row.
  Result<std::optional<Change>> DecodeChange(const Variant& message);

  /// The envelope, with its values decoded. Nothing for a tombstone.
  Result<std::optional<Variant>> DecodeEvent(const Variant& message);

  /// Each chunk that starts must end, as later ones may wait for it.
  void StartChunk(int64_t number) { chunk_ = number; }
  void EndChunk();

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
  /// Makes `key_` an object, or fails.
  Status NameBareKey();
  uint64_t HashKey();
  void Note(uint64_t key, RecentDeletes::Message message);

  VariantPath sole_key_;
  RecentDeletes& deletes_;
  JsonChanges& changes_;
  InputJsonParser value_parser_;
  InputJsonParser key_parser_;
  InputJsonParser document_parser_;
  ConnectDecoder connect_;
  VariantBuilder row_;
  VariantBuilder key_builder_;
  VariantBuilder position_;
  std::string position_text_;
  ByteBuffer key_text_;

  int64_t chunk_ = 0;
  RecentDeletes::Messages messages_;
  /// For each key of this chunk, whether its last event was a delete.
  std::unordered_map<uint64_t, bool> is_deleted_;

  Variant message_;
  Part value_;
  /// The message's key as it came, and decoded if it is an object.
  Part raw_key_;
  Variant key_;
  bool is_mongo_ = false;
  std::vector<Variant> context_;
};

}  // namespace varlake
