#include "varlake/ingest/input_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake {
namespace {

using namespace std::string_view_literals;

/// Gives back the first bytes of a stream that cannot seek, and then the rest.
class RewoundInput : public arrow::io::InputStream {
 public:
  RewoundInput(std::string start, std::shared_ptr<arrow::io::InputStream> rest,
               std::shared_ptr<ReadMeter> meter)
      : start_(std::move(start)), rest_(std::move(rest)), meter_(std::move(meter)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    const auto replayed = static_cast<int64_t>(start_.copy(static_cast<char*>(out), size));
    start_.erase(0, replayed);
    ARROW_ASSIGN_OR_RAISE(const int64_t fresh,
                          rest_->Read(size - replayed, static_cast<char*>(out) + replayed));
    meter_->AddBytes(replayed + fresh);
    return replayed + fresh;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadIntoBuffer(*this, size);
  }

  Result<int64_t> Tell() const override {
    return rest_->Tell().Map([&](int64_t position) { return position - std::ssize(start_); });
  }
  Status Close() override { return rest_->Close(); }
  bool closed() const override { return rest_->closed(); }

 private:
  std::string start_;
  std::shared_ptr<arrow::io::InputStream> rest_;
  std::shared_ptr<ReadMeter> meter_;
};

arrow::Compression::type CompressionOf(std::string_view start) {
  if (start.starts_with("\x1F\x8B"sv)) return arrow::Compression::GZIP;
  if (start.starts_with("BZh"sv)) return arrow::Compression::BZ2;
  // pzstd begins with a skippable frame.
  const bool skippable =
      start.size() == 4 && (start[0] & 0xF0) == 0x50 && start.ends_with("\x2A\x4D\x18"sv);
  if (start == "\x28\xB5\x2F\xFD"sv || skippable) return arrow::Compression::ZSTD;
  return arrow::Compression::UNCOMPRESSED;
}

}  // namespace

Result<std::shared_ptr<arrow::io::InputStream>> OpenInput(const std::string& path,
                                                          std::shared_ptr<ReadMeter> meter) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(auto rest, storage->OpenStream(path));
  ARROW_ASSIGN_OR_RAISE(const auto start, rest->Read(4));
  auto whole = std::make_shared<RewoundInput>(start->ToString(), std::move(rest), std::move(meter));

  const arrow::Compression::type compression = CompressionOf(std::string_view(*start));
  if (compression == arrow::Compression::UNCOMPRESSED) return whole;
  ARROW_ASSIGN_OR_RAISE(const auto codec, arrow::util::Codec::Create(compression));
  return arrow::io::CompressedInputStream::Make(codec.get(), whole);
}

}  // namespace varlake
