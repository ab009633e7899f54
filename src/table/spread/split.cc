#include "varlake/table/spread/split.h"

#include "varlake/table/spread/message.h"

namespace varlake {
namespace {

constexpr std::string_view kKind = "split";

void Put(const FileSplit& file, MessageWriter& out) {
  out.Bytes(file.path);
  out.Long(std::ssize(file.folder_values));
  for (const auto& [name, value] : file.folder_values) {
    out.Bytes(name);
    out.Boolean(value.has_value());
    if (value) out.Bytes(*value);
  }
}

void Put(const SliceSplit& slice, MessageWriter& out) {
  out.Bytes(slice.table);
  out.Bytes(slice.avro_schema);
  out.Bytes(slice.completed);
  out.Slice(slice.slice);
  out.Bytes(slice.where);
}

void Put(const CommitSplit& commit, MessageWriter& out) {
  for (const std::string* text : {&commit.table, &commit.since, &commit.until, &commit.commit}) {
    out.Bytes(*text);
  }
}

FileSplit TakeFile(MessageReader& in) {
  FileSplit file{.path = in.Text()};
  for (int64_t left = in.Count(); left > 0; --left) {
    std::optional<std::string>& value = file.folder_values[in.Text()];
    if (in.Boolean()) value = in.Text();
  }
  return file;
}

}  // namespace

std::string Split::Encode() const {
  MessageWriter out(kKind);
  out.Long(bytes);
  out.Long(static_cast<int64_t>(source.index()));
  std::visit([&](const auto& part) { Put(part, out); }, source);
  return out.Finish();
}

Result<Split> Split::Decode(std::string_view message) {
  MessageReader in(message);
  Split split{.bytes = in.Expect(kKind).Long()};
  const size_t index = in.Index(std::variant_size_v<decltype(source)>);
  if (index == 0) {
    split.source = TakeFile(in);
  } else if (index == 1) {
    split.source = SliceSplit{in.Text(), in.Text(), in.Text(), in.Slice(), in.Text()};
  } else {
    split.source = CommitSplit{in.Text(), in.Text(), in.Text(), in.Text()};
  }
  ARROW_RETURN_NOT_OK(in.Finish());
  return split;
}

}  // namespace varlake
