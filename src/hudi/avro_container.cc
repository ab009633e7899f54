#include "varlake/hudi/avro_container.h"

#include <algorithm>
#include <random>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/avro_schema.h"

namespace varlake::hudi {
namespace {

using Kind = AvroType::Kind;

constexpr std::string_view kMagic = "Obj\x01";
constexpr int kSyncBytes = 16;
constexpr int64_t kLeastRoom = int64_t{16} << 20;
constexpr int64_t kRoomPerByte = 256;

/// `room` is the memory left. A null takes no bytes, and a name is copied for each value.
Datum ReadDatum(const AvroType& type, AvroReader& in, int64_t& room) {
  room -= sizeof(Datum);
  if (room < 0) in.Fail("the Avro record expands beyond the limit for its size");
  if (!in.ok()) return {};
  Datum::Items items;
  Datum::Members members;
  switch (type.kind) {
    case Kind::kNull:
      return {};
    case Kind::kBoolean:
      return in.Boolean();
    case Kind::kInt:
    case Kind::kLong:
      return in.Long();
    case Kind::kFloat:
      return double{in.LittleEndian<float>()};
    case Kind::kDouble:
      return in.LittleEndian<double>();
    case Kind::kBytes:
    case Kind::kString:
      return std::string(in.Bytes());
    case Kind::kFixed:
      return std::string(in.Take(type.fixed_size));
    case Kind::kEnum: {
      const size_t symbol = in.Index(type.names.size());
      if (!in.ok()) return {};
      room -= std::ssize(type.names[symbol]);
      return type.names[symbol];
    }
    case Kind::kUnion: {
      const size_t branch = in.Index(type.children.size());
      return in.ok() ? ReadDatum(*type.children[branch], in, room) : Datum();
    }
    case Kind::kArray:
      in.ForEachItem([&] { items.push_back(ReadDatum(*type.children[0], in, room)); });
      return items;
    case Kind::kMap:
      in.ForEachItem([&] {
        const std::string_view key = in.Bytes();
        members.emplace_back(key, ReadDatum(*type.children[0], in, room));
      });
      return members;
    case Kind::kRecord:
      for (size_t i = 0; i < type.names.size() && in.ok(); ++i) {
        room -= std::ssize(type.names[i]);
        members.emplace_back(type.names[i], ReadDatum(*type.children[i], in, room));
      }
      return members;
  }
  return {};
}

bool Fits(const AvroType& type, const Datum& value) {
  switch (type.kind) {
    case Kind::kNull:
      return value.is_null();
    case Kind::kBoolean:
      return value.Is<bool>();
    case Kind::kInt:
      return value.Is<int64_t>() && std::in_range<int32_t>(value.integer());
    case Kind::kLong:
      return value.Is<int64_t>();
    case Kind::kDouble:
      return value.Is<double>();
    case Kind::kBytes:
    case Kind::kString:
      return value.Is<std::string>();
    case Kind::kArray:
      return value.Is<Datum::Items>();
    case Kind::kMap:
    case Kind::kRecord:
      return value.Is<Datum::Members>();
    default:  // No timeline record has a float, an enum or a fixed.
      return false;
  }
}

Status WriteDatum(const AvroType& type, const Datum& value, AvroWriter& out) {
  if (type.kind == Kind::kUnion) {
    const auto branch =
        std::ranges::find_if(type.children, [&](const auto& child) { return Fits(*child, value); });
    if (branch != type.children.end()) {
      out.Long(branch - type.children.begin());
      return WriteDatum(**branch, value, out);
    }
  }
  if (!Fits(type, value)) return Status::Invalid("the value does not fit its Avro type");
  if (type.kind == Kind::kArray) {
    return out.Items(value.items(),
                     [&](const Datum& item) { return WriteDatum(*type.children[0], item, out); });
  }
  if (type.kind == Kind::kMap) {
    return out.Items(value.members(), [&](const auto& member) {
      out.Bytes(member.first);
      return WriteDatum(*type.children[0], member.second, out);
    });
  }
  for (size_t i = 0; i < type.names.size(); ++i) {
    const std::string& field = type.names[i];
    ARROW_RETURN_NOT_OK(WithContext(WriteDatum(*type.children[i], value[field], out), field));
  }
  if (value.Is<bool>()) out.Boolean(value.boolean());
  if (value.Is<int64_t>()) out.Long(value.integer());
  if (value.Is<double>()) out.Raw(BytesOf(value.real()));
  if (value.Is<std::string>()) out.Bytes(value.text());
  return Status::OK();
}

}  // namespace

bool IsAvroContainer(std::string_view bytes) { return bytes.starts_with(kMagic); }

Result<Datum> ReadAvroContainer(std::string_view bytes) {
  if (!IsAvroContainer(bytes)) return Status::Invalid("not an Avro container file");
  AvroReader in(bytes.substr(kMagic.size()));
  std::string_view schema;
  std::string_view codec = "null";
  in.ForEachItem([&] {
    const std::string_view key = in.Bytes();
    const std::string_view value = in.Bytes();
    if (key == "avro.schema") schema = value;
    if (key == "avro.codec") codec = value;
  });
  const std::string_view sync = in.Take(kSyncBytes);
  const int64_t record_count = in.Long();
  AvroReader block(in.Bytes());
  if (in.Take(kSyncBytes) != sync) in.Fail("an Avro block does not end in its sync marker");
  ARROW_RETURN_NOT_OK(in.Finish());
  if (codec != "null") return Status::NotImplemented("Avro codec ", Quoted(codec));
  if (record_count != 1) return Status::Invalid("expected one Avro record, not ", record_count);

  ARROW_ASSIGN_OR_RAISE(const auto type, ParseAvroSchema(schema));
  int64_t room = kLeastRoom + kRoomPerByte * std::ssize(bytes);
  Datum record = ReadDatum(*type, block, room);
  ARROW_RETURN_NOT_OK(block.Finish());
  return record;
}

Result<std::string> WriteAvroContainer(std::string_view schema_json, const Datum& record) {
  ARROW_ASSIGN_OR_RAISE(const auto type, ParseAvroSchema(schema_json));
  AvroWriter block;
  ARROW_RETURN_NOT_OK(WriteDatum(*type, record, block));

  std::random_device random;
  std::string sync;
  while (sync.size() < kSyncBytes) sync += BytesOf<uint32_t>(random());

  AvroWriter out;
  out.Raw(kMagic);
  out.Long(1);  // The header is a map of one entry.
  out.Bytes("avro.schema");
  out.Bytes(schema_json);
  out.Long(0);
  out.Raw(sync);
  out.Long(1);
  out.Bytes(block.Finish());
  out.Raw(sync);
  return out.Finish();
}

}  // namespace varlake::hudi
