#include "varlake/table/spread/message.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

namespace varlake {
namespace {

/// A Variant may be nested as deep as a schema allows, and no process is to start threads for this.
template <typename Options>
Options IpcOptions() {
  Options options = Options::Defaults();
  options.max_recursion_depth = 1024;
  options.use_threads = false;
  return options;
}

}  // namespace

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

void MessageWriter::Slices(const std::vector<hudi::FileSlice>& slices) {
  Long(std::ssize(slices));
  for (const hudi::FileSlice& slice : slices) Slice(slice);
}

Status MessageWriter::Batch(const arrow::RecordBatch& batch) {
  constexpr int64_t kUsualHeader = 4096;
  ARROW_ASSIGN_OR_RAISE(const auto sink, arrow::io::BufferOutputStream::Create(
                                             arrow::util::TotalBufferSize(batch) + kUsualHeader));
  ARROW_ASSIGN_OR_RAISE(const auto writer,
                        arrow::ipc::MakeStreamWriter(sink, batch.schema(),
                                                     IpcOptions<arrow::ipc::IpcWriteOptions>()));
  ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(batch));
  ARROW_RETURN_NOT_OK(writer->Close());
  ARROW_ASSIGN_OR_RAISE(const auto bytes, sink->Finish());
  Bytes(std::string_view(*bytes));
  return Status::OK();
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

std::vector<hudi::FileSlice> MessageReader::Slices() {
  std::vector<hudi::FileSlice> slices(Count());
  for (hudi::FileSlice& slice : slices) slice = Slice();
  return slices;
}

Result<std::shared_ptr<arrow::RecordBatch>> MessageReader::Batch() {
  const auto bytes = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(Text()));
  if (!ok()) return Finish();
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchStreamReader::Open(
                                               bytes, IpcOptions<arrow::ipc::IpcReadOptions>()));
  ARROW_ASSIGN_OR_RAISE(auto batch, reader->Next());
  if (batch == nullptr) return Status::Invalid("a message lacks its rows");
  return batch;
}

}  // namespace varlake
