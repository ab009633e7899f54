#include "varlake/storage/s3/credentials.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/util/config.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <tuple>

namespace varlake::s3 {
namespace {

#ifdef ARROW_S3

class Chain {
 public:
  static Chain& Get() {
    // Never destroyed, so that it is still there for a thread that outlives main().
    static auto* const chain = new Chain();
    return *chain;
  }

  Result<Credentials> Ask() {
    const std::scoped_lock lock(mutex_);
    if (!options_) {
      ARROW_RETURN_NOT_OK(arrow::fs::EnsureS3Initialized());
      options_ = arrow::fs::S3Options::Defaults();
      std::ignore = std::atexit([] { Get().Finish(); });
    }
    // The parts come one by one, and may be renewed in between.
    while (true) {
      Credentials found{.key = options_->GetAccessKey()};
      if (found.key.empty()) return found;
      found.secret = options_->GetSecretKey();
      found.token = options_->GetSessionToken();
      if (options_->GetAccessKey() == found.key) return found;
    }
  }

 private:
  /// The SDK crashes at exit unless it is shut down, after all that it has made is gone.
  void Finish() {
    const std::scoped_lock lock(mutex_);
    options_.reset();
    std::ignore = arrow::fs::EnsureS3Finalized();
  }

  std::mutex mutex_;
  std::optional<arrow::fs::S3Options> options_;
};

Result<Credentials> AskSdk() { return Chain::Get().Ask(); }

#else

Result<Credentials> AskSdk() { return Credentials(); }

#endif

}  // namespace

Result<Credentials> FindCredentials() {
  ARROW_ASSIGN_OR_RAISE(Credentials found, AskSdk());
  if (!found.key.empty()) return found;
  return Status::IOError("no AWS credentials were found; set AWS_ACCESS_KEY_ID and ",
                         "AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or for a public bucket ",
                         "AWS_SKIP_SIGNATURE=true");
}

}  // namespace varlake::s3
