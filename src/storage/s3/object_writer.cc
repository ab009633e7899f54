#include "varlake/storage/s3/object_writer.h"

#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <deque>
#include <future>
#include <tuple>

#include "varlake/storage/failures.h"
#include "varlake/storage/random_token.h"
#include "varlake/storage/s3/listing.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/util/parallel.h"
#include "varlake/util/stopping.h"

namespace varlake::s3 {
namespace {

/// After a lost reply, this tells our own object from a rival's.
constexpr const char* kTokenHeader = "x-amz-meta-varlake-token";

constexpr size_t kFirstPartBytes = size_t{8} << 20;
/// An upload can have 10,000 parts, so they grow.
constexpr size_t kPartsPerDoubling = 1000;
constexpr size_t kPartsAtOnce = 3;

Result<bool> HasToken(const Bucket& bucket, const std::string& key, const std::string& token) {
  const Request request{.method = "HEAD", .key = key};
  ARROW_ASSIGN_OR_RAISE(const Response response, bucket.Send(request));
  if (!response.ok() && !response.is_absent()) return bucket.Refusal(request, response);
  return response.Header(kTokenHeader) == token;
}

Status SendIfAbsent(const Bucket& bucket, Request request, const std::string& token) {
  request.headers["if-none-match"] = "*";
  ARROW_ASSIGN_OR_RAISE(const Response response, bucket.Send(request));
  if (response.ok()) return Status::OK();
  if (response.failed_precondition() || response.code == "NoSuchUpload") {
    ARROW_ASSIGN_OR_RAISE(const bool is_ours, HasToken(bucket, request.key, token));
    if (is_ours) return Status::OK();
  }
  if (!response.failed_precondition()) return bucket.Refusal(request, response);
  return Status::AlreadyExists("cannot create ", bucket.UrlOf(request.key), ": it exists");
}

Status PutWhole(const Bucket& bucket, const std::string& key, std::string_view content,
                const Permit& permit, const std::string& token) {
  return SendIfAbsent(bucket,
                      {.method = "PUT",
                       .key = key,
                       .headers = {{kTokenHeader, token}},
                       .body = content,
                       .permit = permit},
                      token);
}

class ObjectWriter : public arrow::io::OutputStream {
 public:
  ObjectWriter(std::shared_ptr<const Bucket> bucket, std::string key, Permit permit)
      : bucket_(std::move(bucket)), key_(std::move(key)), permit_(std::move(permit)) {}

  /// Parts that are left would be billed, although no listing shows them.
  ~ObjectWriter() override {
    uploads_.clear();
    if (upload_id_.empty()) return;
    std::ignore = CatchExceptions([&] {
      return bucket_->Send({.method = "DELETE", .key = key_, .query = {{"uploadId", upload_id_}}})
          .status();
    });
  }

  Status Write(const void* data, int64_t size) override {
    ARROW_RETURN_NOT_OK(error_);
    written_ += size;
    for (std::string_view rest(static_cast<const char*>(data), size); !rest.empty();) {
      const size_t part_bytes = kFirstPartBytes << (parts_ / kPartsPerDoubling);
      if (pending_.size() == part_bytes) {
        ARROW_RETURN_NOT_OK(error_ = SendPart());
        continue;
      }
      const std::string_view some = rest.substr(0, part_bytes - pending_.size());
      pending_.append(some);
      rest.remove_prefix(some.size());
    }
    return Status::OK();
  }

  Status Close() override {
    if (std::exchange(is_closed_, true) || !error_.ok()) return error_;
    error_ = parts_ == 0 ? PutWhole(*bucket_, key_, pending_, permit_, token_) : Complete();
    std::string().swap(pending_);
    // The lock's next holder may have rolled this write back before the object arrived.
    if (error_.ok()) error_ = permit_();
    if (IsOvertaken(error_) && HasToken(*bucket_, key_, token_).ValueOr(false)) {
      std::ignore = RemoveObject(*bucket_, key_, nullptr);
    }
    return error_;
  }

  Result<int64_t> Tell() const override { return written_; }
  bool closed() const override { return is_closed_; }

 private:
  Status SendPart() {
    if (parts_ == 0) {
      ARROW_ASSIGN_OR_RAISE(const Response begun,
                            bucket_->Demand({.method = "POST",
                                             .key = key_,
                                             .query = {{"uploads", ""}},
                                             .headers = {{kTokenHeader, token_}},
                                             .permit = permit_}));
      upload_id_ = XmlText(begun.body, "UploadId");
    }
    ARROW_RETURN_NOT_OK(AwaitParts(kPartsAtOnce - 1));
    uploads_.push_back(std::async(
        [this, number = ++parts_, stop = CurrentStopToken()](const std::string& bytes) {
          const StopScope scope(stop);
          return UploadPart(number, bytes);
        },
        std::exchange(pending_, {})));
    return Status::OK();
  }

  /// Gives its entry in the list of parts.
  Result<std::string> UploadPart(size_t number, std::string_view bytes) const {
    ARROW_ASSIGN_OR_RAISE(const Response response,
                          bucket_->Demand({.method = "PUT",
                                           .key = key_,
                                           .query = {{"partNumber", std::to_string(number)},
                                                     {"uploadId", upload_id_}},
                                           .body = bytes}));
    return fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                       response.Header("etag"));
  }

  Status AwaitParts(size_t most_left) {
    for (; uploads_.size() > most_left; uploads_.pop_front()) {
      ARROW_ASSIGN_OR_RAISE(const std::string entry, uploads_.front().get());
      part_list_ += entry;
    }
    return Status::OK();
  }

  Status Complete() {
    ARROW_RETURN_NOT_OK(SendPart());
    ARROW_RETURN_NOT_OK(AwaitParts(0));
    const std::string list = fmt::format("<{0}>{1}</{0}>", "CompleteMultipartUpload", part_list_);
    ARROW_RETURN_NOT_OK(SendIfAbsent(*bucket_,
                                     {.method = "POST",
                                      .key = key_,
                                      .query = {{"uploadId", upload_id_}},
                                      .headers = {{"content-type", "application/xml"}},
                                      .body = list,
                                      .permit = permit_},
                                     token_));
    upload_id_.clear();
    return Status::OK();
  }

  const std::shared_ptr<const Bucket> bucket_;
  const std::string key_;
  const Permit permit_;
  const std::string token_ = RandomToken();
  std::string pending_;
  int64_t written_ = 0;
  bool is_closed_ = false;
  /// Once a part is missing, nothing may be completed.
  Status error_;

  /// Of an upload in parts that is under way.
  std::string upload_id_;
  size_t parts_ = 0;
  std::string part_list_;
  std::deque<std::future<Result<std::string>>> uploads_;
};

}  // namespace

Status PutIfAbsent(const Bucket& bucket, const std::string& key, std::string_view content,
                   const Permit& permit) {
  return PutWhole(bucket, key, content, permit, RandomToken());
}

std::shared_ptr<arrow::io::OutputStream> CreateObject(std::shared_ptr<const Bucket> bucket,
                                                      std::string key, Permit permit) {
  return std::make_shared<ObjectWriter>(std::move(bucket), std::move(key), std::move(permit));
}

}  // namespace varlake::s3
