#pragma once

#include "varlake/ingest/value_tools.h"

namespace varlake {

/// Whether it is what Debezium sends for a large value of PostgreSQL that an update left alone.
bool IsUnchangedValue(const Variant& value);

/// Decodes values by the schema that Kafka Connect's JSON converter sends along with them.
class ConnectDecoder {
 public:
  /// What parsing changes is added to `changes`, which must outlive the decoder.
  ConnectDecoder(KeyOrder key_order, JsonChanges& changes)
      : parser_(key_order), changes_(changes) {}

  /// Appends a value with decimals, bytes, dates, times and JSON columns as Variant types. What
  /// the schema does not describe, which is everything if it is null, stays as it is.
  Status Append(VariantBuilder& builder, const Variant& value, const Variant& schema);

  /// The schema of a struct's member, or null.
  static Variant MemberSchema(const Variant& schema, std::string_view name);

 private:
  Status AppendMembers(VariantBuilder& builder, const Variant& value, const Variant& schema);
  Status AppendText(VariantBuilder& builder, const Variant& value, const Variant& schema);
  Status AppendDecimal(ByteBuffer& out, const Variant& base64, const Variant& scale);

  InputJsonParser parser_;
  JsonChanges& changes_;
};

}  // namespace varlake
