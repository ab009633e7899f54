#include "varlake/table/spread/message.h"

namespace varlake {

MessageWriter::MessageWriter(std::string_view kind) {
  Bytes(VARLAKE_VERSION);
  Bytes(kind);
}

void MessageWriter::Texts(const std::vector<std::string>& texts) {
  Long(std::ssize(texts));
  for (const std::string& text : texts) Bytes(text);
}

void MessageWriter::File(const hudi::DataFile& file) {
  Bytes(file.name);
  Bytes(file.path);
  Bytes(file.instant_time);
  Long(file.size);
}

void MessageWriter::Slice(const hudi::FileSlice& slice) {
  Bytes(slice.partition);
  Bytes(slice.file_id);
  Bytes(slice.base_instant_time);
  Boolean(slice.base_file.has_value());
  if (slice.base_file) File(*slice.base_file);
  Long(std::ssize(slice.log_files));
  for (const hudi::DataFile& log : slice.log_files) File(log);
}

MessageReader::MessageReader(std::string_view message) : AvroReader(message) {
  if (Bytes() != VARLAKE_VERSION) Fail("a message is not from this version of Varlake");
  kind_ = Bytes();
}

MessageReader& MessageReader::Expect(std::string_view kind) {
  if (kind_ != kind) Fail("a message was given to the wrong function");
  return *this;
}

int64_t MessageReader::Count() {
  const int64_t count = Long();
  if (count >= 0 && count <= remaining()) return count;
  Fail("a message claims more items than it has bytes");
  return 0;
}

std::vector<std::string> MessageReader::Texts() {
  std::vector<std::string> texts(Count());
  for (std::string& text : texts) text = Text();
  return texts;
}

hudi::DataFile MessageReader::File() {
  return {.name = Text(), .path = Text(), .instant_time = Text(), .size = Long()};
}

hudi::FileSlice MessageReader::Slice() {
  hudi::FileSlice slice{.partition = Text(), .file_id = Text(), .base_instant_time = Text()};
  if (Boolean()) slice.base_file = File();
  slice.log_files.resize(Count());
  for (hudi::DataFile& log : slice.log_files) log = File();
  return slice;
}

}  // namespace varlake
