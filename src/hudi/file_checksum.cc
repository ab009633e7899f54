#include "varlake/hudi/file_checksum.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/endian.h>
#include <fmt/format.h>
#include <zlib.h>

#include "varlake/hudi/hadoop_checksum.h"
#include "varlake/util/bytes.h"
#include "varlake/util/hash.h"

namespace varlake::hudi {
namespace {

constexpr int64_t kReadBytes = int64_t{1} << 20;

/// XXH3 with 64 bits, as `xxhsum -H3` computes it.
class Hasher {
 public:
  Hasher() { XXH3_64bits_reset(&state_); }
  void Add(std::string_view bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  std::string Text() const { return fmt::format("{:016x}", XXH3_64bits_digest(&state_)); }

 private:
  XXH3_state_t state_{};
};

class HashingStream final : public arrow::io::OutputStream {
 public:
  HashingStream(std::shared_ptr<arrow::io::OutputStream> file,
                std::shared_ptr<std::string> checksum)
      : file_(std::move(file)), checksum_(std::move(checksum)) {}

  Status Write(const void* data, int64_t size) override {
    hasher_.Add({static_cast<const char*>(data), static_cast<size_t>(size)});
    return file_->Write(data, size);
  }
  Status Close() override {
    *checksum_ = hasher_.Text();
    return file_->Close();
  }
  Status Flush() override { return file_->Flush(); }
  Status Abort() override { return file_->Abort(); }
  Result<int64_t> Tell() const override { return file_->Tell(); }
  bool closed() const override { return file_->closed(); }

 private:
  Hasher hasher_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  std::shared_ptr<std::string> checksum_;
};

Status ReadInBlocks(Storage& storage, const std::string& path, int64_t block_bytes,
                    const std::function<Status(std::string_view)>& visit) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.OpenForRead(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  for (int64_t at = 0; at < size; at += block_bytes) {
    ARROW_ASSIGN_OR_RAISE(const auto block, file->ReadAt(at, std::min(block_bytes, size - at)));
    ARROW_RETURN_NOT_OK(visit(std::string_view(*block)));
  }
  return Status::OK();
}

uint32_t TakeBigEndian(std::string_view& bytes) {
  const uint32_t value = arrow::bit_util::FromBigEndian(Load<uint32_t>(bytes.data()));
  bytes.remove_prefix(sizeof(value));
  return value;
}

/// The file is `crc\0`, the length of a chunk, and the CRC-32 of each chunk.
Status CheckAsHadoop(Storage& storage, const std::string& path) {
  const size_t slash = path.rfind('/');
  const std::string sums_path = ChecksumPath(path.substr(0, slash), path.substr(slash + 1));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage.Stat(sums_path));
  if (!entry) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto content, storage.ReadAll(sums_path));
  std::string_view sums(*content);
  // Hadoop too reads on without one that it does not recognise.
  if (sums.size() < 8 || !sums.starts_with(std::string_view("crc\0", 4))) return Status::OK();
  sums.remove_prefix(4);
  const int64_t chunk = TakeBigEndian(sums);
  if (chunk == 0 || chunk > kReadBytes) return Status::OK();
  return ReadInBlocks(storage, path, kReadBytes / chunk * chunk, [&](std::string_view block) {
    for (size_t at = 0; at < block.size(); at += chunk) {
      const std::string_view part = block.substr(at, chunk);
      const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(part.data()), part.size());
      if (sums.size() < 4 || TakeBigEndian(sums) != sum) {
        return Status::Invalid(path, " does not match Hadoop's checksums in ", sums_path);
      }
    }
    return Status::OK();
  });
}

}  // namespace

std::string ChecksumKey(std::string_view path) { return "varlake.xxh3." + std::string(path); }

std::shared_ptr<arrow::io::OutputStream> WithChecksum(std::shared_ptr<arrow::io::OutputStream> file,
                                                      std::shared_ptr<std::string> checksum) {
  return std::make_shared<HashingStream>(std::move(file), std::move(checksum));
}

Status CheckContent(Storage& storage, const std::string& path, std::string_view checksum) {
  if (checksum.empty()) return CheckAsHadoop(storage, path);
  Hasher hasher;
  ARROW_RETURN_NOT_OK(ReadInBlocks(storage, path, kReadBytes, [&](std::string_view block) {
    hasher.Add(block);
    return Status::OK();
  }));
  if (hasher.Text() == checksum) return Status::OK();
  return Status::Invalid(path, " has changed since it was written: its checksum is ", hasher.Text(),
                         ", and its commit recorded ", Quoted(checksum));
}

}  // namespace varlake::hudi
