#include "varlake/ingest/debezium.h"

#include <algorithm>
#include <ranges>

#include "varlake/ingest/extended_json.h"
#include "varlake/ingest/source_position.h"
#include "varlake/util/hash.h"
#include "varlake/variant/json_writer.h"

namespace varlake {
namespace {

/// Heartbeats, schema changes and the marks around transactions.
bool IsNotice(const Variant& payload) {
  if (!IsObject(payload)) return false;
  const bool is_heartbeat = payload.value.AsContainer().size() == 1 && FieldOf(payload, "ts_ms");
  return is_heartbeat || (FieldOf(payload, "ddl") && FieldOf(payload, "source")) ||
         (FieldOf(payload, "status") && FieldOf(payload, "event_count"));
}

bool HasUnchangedValues(const Variant& row) {
  const VariantContainer fields = row.value.AsContainer();
  for (uint32_t i = 0; i < fields.size(); ++i) {
    if (IsUnchangedValue({row.metadata, fields.At(i).ValueOr(VariantValue())})) return true;
  }
  return false;
}

/// A key's own field may be named `payload`, but then it has no `schema` beside it.
bool IsSchemaWrapper(const Variant& value) {
  return FieldOf(value, "payload") && FieldOf(value, "schema") && !FieldOf(value, "op");
}

/// Tools print a missing key as null or as empty.
bool IsNoKey(const Variant& key) { return IsNull(key) || (IsString(key) && TextOf(key).empty()); }

/// As opposed to a plain row that has a column named `value`.
bool MayBeKafkaMessage(const Variant& value) {
  return FieldOf(value, "key") || FieldOf(value, "topic") || FieldOf(value, "offset") ||
         (IsObject(value) && value.value.AsContainer().size() == 1);
}

}  // namespace

DebeziumDecoder::DebeziumDecoder(const ReadOptions& options, RecentDeletes& deletes,
                                 JsonChanges& changes)
    : sole_key_(options.sole_key),
      deletes_(deletes),
      changes_(changes),
      value_parser_(options.key_order),
      key_parser_(options.key_order),
      document_parser_(options.key_order),
      connect_(options.key_order, changes),
      row_(options.key_order) {
  if (sole_key_.size() > 1 &&
      (sole_key_[0] == PathStep("after") || sole_key_[0] == PathStep("before"))) {
    sole_key_.erase(sole_key_.begin());
  }
}

void DebeziumDecoder::EndChunk() {
  is_deleted_.clear();
  deletes_.Add(chunk_, std::exchange(messages_, {}));
}

Status DebeziumDecoder::Open(const Variant& message) {
  message_ = {};
  Variant value = message;
  if (!FieldOf(message, "op") && !IsSchemaWrapper(message) && MayBeKafkaMessage(message)) {
    // kcat says `payload`, and most other tools `value`.
    for (const char* name : {"value", "payload"}) {
      const std::optional<Variant> inner = FieldOf(message, name);
      if (!inner) continue;
      message_ = message;
      value = *inner;
    }
  }
  if (IsString(value)) {
    const std::string_view text = TextOf(value);
    ARROW_ASSIGN_OR_RAISE(
        value, text.empty()
                   ? Variant{}
                   : WithContext(value_parser_.ParseNested(text, changes_), "the message's value"));
  }
  value_ = IsSchemaWrapper(value)
               ? Part{FieldOrNull(value, "payload"), FieldOrNull(value, "schema")}
               : Part{value};
  is_mongo_ = TextOf(FieldOrNull(FieldOrNull(value_.payload, "source"), "connector")) == "mongodb";
  if (IsNull(value_.payload) || FieldOf(value_.payload, "op") || IsNotice(value_.payload)) {
    return Status::OK();
  }
  return Status::Invalid("the document is not a Debezium change event, as it has no \"op\"; ",
                         "plain rows need --format json");
}

Status DebeziumDecoder::AppendImage(VariantBuilder& builder, std::string_view name) {
  const Variant image = FieldOrNull(value_.payload, name);
  if (!IsString(image)) {
    return connect_.Append(builder, image, ConnectDecoder::MemberSchema(value_.schema, name));
  }
  ARROW_ASSIGN_OR_RAISE(const Variant document,
                        document_parser_.ParseNested(TextOf(image), changes_));
  return is_mongo_ ? DecodeExtendedJson(builder, document, changes_)
                   : builder.AppendCopy(document.metadata, document.value);
}

Status DebeziumDecoder::DecodeKey() {
  Variant key = FieldOrNull(message_, "key");
  JsonChanges repeated;
  if (IsString(key)) {
    // Text that is a key by itself may happen to be JSON too, as 1e3 and true are.
    const Variant parsed = key_parser_.ParseNested(TextOf(key), repeated).ValueOr(key);
    const VariantType type = parsed.value.type();
    if (IsContainer(type) || IsInteger(type) || IsString(parsed) || IsNull(parsed)) key = parsed;
  }
  const Part& part = raw_key_ = IsSchemaWrapper(key)
                                    ? Part{FieldOrNull(key, "payload"), FieldOrNull(key, "schema")}
                                    : Part{key};
  key_ = {};
  if (!IsObject(part.payload)) return Status::OK();

  // MongoDB's key is {"id": the _id in Extended JSON}. A tombstone does not say whose it is.
  const Variant id = FieldOrNull(part.payload, "id");
  const bool may_be_mongo = (is_mongo_ || IsNull(value_.payload)) && IsString(id) &&
                            part.payload.value.AsContainer().size() == 1;
  const Result<Variant> mongo_id =
      may_be_mongo ? document_parser_.ParseNested(TextOf(id), repeated) : Variant{};
  key_builder_.Reset();
  if (may_be_mongo && mongo_id.ok()) {
    const VariantBuilder::Container object = key_builder_.BeginContainer();
    key_builder_.AddField(object, "_id");
    ARROW_RETURN_NOT_OK(DecodeExtendedJson(key_builder_, *mongo_id, repeated));
    key_builder_.AddField(object, "id");
    const bool is_decoded = is_mongo_ || IsString(*mongo_id) || FieldOf(*mongo_id, "$oid");
    ARROW_RETURN_NOT_OK(DecodeExtendedJson(key_builder_, is_decoded ? *mongo_id : id, repeated));
    ARROW_RETURN_NOT_OK(key_builder_.EndObject(object));
  } else {
    ARROW_RETURN_NOT_OK(connect_.Append(key_builder_, part.payload, part.schema));
  }
  return Built(key_builder_).Value(&key_);
}

Status DebeziumDecoder::NameBareKey() {
  if (!IsNull(key_)) return Status::OK();
  const std::string_view text = TextOf(raw_key_.payload);
  // What Kafka Connect's converters for strings and for Avro make of a struct, and cut JSON.
  if (text.starts_with("Struct{") || text.starts_with('\0') || text.starts_with('{')) {
    return Status::Invalid("the message's key ", QuotedJson(raw_key_.payload), " is not JSON; ",
                           "set key.converter to the JsonConverter");
  }
  const auto is_name = [](const PathStep& step) {
    return std::holds_alternative<std::string>(step);
  };
  if (sole_key_.empty() || !std::ranges::all_of(sole_key_, is_name)) {
    return Status::Invalid("the message's key ", QuotedJson(raw_key_.payload), " is no object, ",
                           "so it cannot name a row by the parts of this table's key");
  }
  key_builder_.Reset();
  std::vector<VariantBuilder::Container> objects;
  for (const PathStep& step : sole_key_) {
    key_builder_.AddField(objects.emplace_back(key_builder_.BeginContainer()),
                          std::get<std::string>(step));
  }
  ARROW_RETURN_NOT_OK(connect_.Append(key_builder_, raw_key_.payload, raw_key_.schema));
  for (const VariantBuilder::Container& object : std::views::reverse(objects)) {
    ARROW_RETURN_NOT_OK(key_builder_.EndObject(object));
  }
  return Built(key_builder_).Value(&key_);
}

uint64_t DebeziumDecoder::HashKey() {
  // As it came, since a tombstone does not name its connector, and so may be decoded otherwise.
  key_text_.Clear();
  ARROW_UNUSED(WriteJson(key_text_, raw_key_.payload.metadata, raw_key_.payload.value));
  return HashBytes(key_text_.view());
}

void DebeziumDecoder::Note(uint64_t key, RecentDeletes::Message message) {
  messages_.emplace_back(key, message);
  if (message != RecentDeletes::Message::kTombstone) {
    is_deleted_[key] = message == RecentDeletes::Message::kDelete;
  }
}

Result<std::optional<Change>> DebeziumDecoder::DecodeTombstone() {
  if (IsNoKey(raw_key_.payload)) return std::nullopt;
  const uint64_t key = HashKey();
  Note(key, RecentDeletes::Message::kTombstone);
  const auto known = is_deleted_.find(key);
  if (known != is_deleted_.end() ? known->second : deletes_.Has(chunk_, key)) return std::nullopt;
  ARROW_RETURN_NOT_OK(NameBareKey());
  context_ = {key_, message_};
  return Change{.row = key_, .deletes = true, .context = context_};
}

Result<std::optional<Change>> DebeziumDecoder::DecodeRow(bool deletes) {
  const char* image = deletes ? "before" : "after";
  row_.Reset();
  ARROW_RETURN_NOT_OK(WithContext(AppendImage(row_, image), image));
  ARROW_ASSIGN_OR_RAISE(Variant row, Built(row_));
  if (!IsNoKey(raw_key_.payload)) {
    Note(HashKey(), deletes ? RecentDeletes::Message::kDelete : RecentDeletes::Message::kRow);
    if (deletes && IsNull(row)) {
      ARROW_RETURN_NOT_OK(NameBareKey());
      row = key_;
    }
  }
  if (!IsObject(row) && deletes) {
    return Status::Invalid("the delete has no \"before\", so only the Kafka message's key names ",
                           "its row; keep the keys, as 'kcat -J' does");
  }
  if (!IsObject(row)) {
    return Status::Invalid("the event has no row in \"after\"",
                           is_mongo_ ? "; set capture.mode=change_streams_update_full" : "");
  }

  FormatSourcePosition(value_.payload, position_text_);
  position_.Reset();
  const VariantBuilder::Container object = position_.BeginContainer();
  position_.AddField(object, kSourcePosition);
  WriteString(position_.out(), position_text_);
  ARROW_RETURN_NOT_OK(position_.EndObject(object));
  ARROW_ASSIGN_OR_RAISE(const Variant position, Built(position_));
  context_ = {position, value_.payload, key_, message_};
  return Change{row, deletes, !deletes && HasUnchangedValues(row), context_};
}

Result<std::optional<Change>> DebeziumDecoder::DecodeChange(const Variant& message) {
  ARROW_RETURN_NOT_OK(Open(message));
  ARROW_RETURN_NOT_OK(WithContext(DecodeKey(), "the message's key"));
  if (IsNull(value_.payload)) return DecodeTombstone();
  const std::optional<Variant> op = FieldOf(value_.payload, "op");
  const std::string_view letter = TextOf(op.value_or(Variant{}));
  if (!op || letter == "m") return std::nullopt;
  if (letter == "c" || letter == "r" || letter == "u" || letter == "d") {
    return DecodeRow(letter == "d");
  }
  if (letter == "t") {
    return Status::Invalid("the source table was truncated; empty this one with 'varlake delete ",
                           "--where true', and write the events that follow");
  }
  return Status::Invalid("the event's \"op\" is ", QuotedJson(*op), ", and not c, r, u or d");
}

Result<std::optional<Variant>> DebeziumDecoder::DecodeEvent(const Variant& message) {
  ARROW_RETURN_NOT_OK(Open(message));
  if (IsNull(value_.payload)) return std::nullopt;
  row_.Reset();
  ARROW_RETURN_NOT_OK(
      RewriteMembers(row_, value_.payload, [&](std::string_view name, const Variant& member) {
        if (name == "before" || name == "after") return WithContext(AppendImage(row_, name), name);
        return row_.AppendCopy(member.metadata, member.value);
      }));
  return Built(row_);
}

}  // namespace varlake
