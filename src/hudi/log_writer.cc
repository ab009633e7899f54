#include "varlake/hudi/log_writer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/scalar.h>

#include <array>

#include "varlake/hudi/byte_reader.h"
#include "varlake/hudi/log_format.h"

namespace varlake::hudi {
namespace {

void AppendEntry(HeaderKey key, std::string_view value, std::string& out) {
  AppendBigEndian(key, out);
  AppendBigEndian(static_cast<int32_t>(value.size()), out);
  out += value;
}

Status AppendBlock(arrow::io::OutputStream& log, BlockType type, const BlockHeader& header,
                   std::span<const std::shared_ptr<arrow::Buffer>> content) {
  int64_t content_size = 0;
  for (const auto& part : content) content_size += part->size();
  // Java reads the size into an int.
  if (!std::in_range<int32_t>(content_size)) {
    return Status::CapacityError("a log block cannot exceed 2 GiB");
  }

  std::string head;
  AppendBigEndian(kLogFormatVersion, head);
  AppendBigEndian(type, head);
  AppendBigEndian<int32_t>(2, head);
  AppendEntry(HeaderKey::kInstantTime, header.instant_time, head);
  AppendEntry(HeaderKey::kSchema, header.schema, head);
  AppendBigEndian(content_size, head);

  constexpr int64_t kTailBytes = sizeof(int32_t) + sizeof(int64_t);
  const int64_t rest_size = std::ssize(head) + content_size + kTailBytes;
  std::string start(kLogMagic);
  AppendBigEndian(rest_size, start);
  std::string tail;
  AppendBigEndian<int32_t>(0, tail);
  AppendBigEndian<int64_t>(rest_size + std::ssize(kLogMagic), tail);

  ARROW_RETURN_NOT_OK(log.Write(start + head));
  for (const auto& part : content) ARROW_RETURN_NOT_OK(log.Write(part));
  return log.Write(tail);
}

}  // namespace

Status AppendParquetBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                          std::span<const std::shared_ptr<arrow::Buffer>> content) {
  return AppendBlock(log, BlockType::kParquetData, header, content);
}

Status AvroBlockWriter::Add(std::string_view datum) {
  // Readers decode a block at a time.
  constexpr size_t kBlockBytes = size_t{16} << 20;
  AppendBigEndian(static_cast<int32_t>(datum.size()), records_);
  records_ += datum;
  ++count_;
  return records_.size() < kBlockBytes ? Status::OK() : Flush();
}

Status AvroBlockWriter::Flush() {
  constexpr int32_t kContentVersion = 3;
  if (count_ == 0) return Status::OK();
  std::string head;
  AppendBigEndian(kContentVersion, head);
  AppendBigEndian(std::exchange(count_, 0), head);
  const std::array content = {arrow::Buffer::FromString(std::move(head)),
                              arrow::Buffer::FromString(std::exchange(records_, {}))};
  return AppendBlock(log_, type_, header_, content);
}

Status AppendDeleteBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                         std::string_view partition, std::span<const DeletedKey> deletes) {
  // hudi-rs refuses a block that mixes types of ordering values, and "none" is written as an int.
  std::array<std::vector<DeletedKey>, 2> groups;
  for (const DeletedKey& entry : deletes) {
    groups[entry.ordering != nullptr && entry.ordering->is_valid ? 0 : 1].push_back(entry);
  }
  for (const std::vector<DeletedKey>& group : groups) {
    if (group.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(std::string bytes, EncodeDeletes(group, partition));
    const auto content = arrow::Buffer::FromString(std::move(bytes));
    ARROW_RETURN_NOT_OK(AppendBlock(log, BlockType::kDelete, header, {&content, 1}));
  }
  return Status::OK();
}

}  // namespace varlake::hudi
