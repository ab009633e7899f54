#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/file_slice.h"

// What the processes of one job tell each other. A message is never stored beyond its job, so the
// only version that it must suit is that of the library which made it.

namespace varlake {

class MessageWriter : public hudi::AvroWriter {
 public:
  /// `kind` keeps one message from being taken for another.
  explicit MessageWriter(std::string_view kind);

  void Texts(const std::vector<std::string>& texts);
  void Slice(const hudi::FileSlice& slice);
  void Slices(const std::vector<hudi::FileSlice>& slices);
  Status Batch(const arrow::RecordBatch& batch);

 private:
  void File(const hudi::DataFile& file);
};

class MessageReader : public hudi::AvroReader {
 public:
  /// As a reader that has failed, unless this version wrote the message.
  explicit MessageReader(std::string_view message);

  std::string_view kind() const { return kind_; }
  MessageReader& Expect(std::string_view kind);

  std::string Text() { return std::string(Bytes()); }
  std::vector<std::string> Texts();
  hudi::FileSlice Slice();
  std::vector<hudi::FileSlice> Slices();
  /// With buffers of its own.
  Result<std::shared_ptr<arrow::RecordBatch>> Batch();

  /// The number of items that follow, each of at least a byte.
  int64_t Count();

 private:
  hudi::DataFile File();

  std::string_view kind_;
};

}  // namespace varlake
