#include "varlake/storage/s3/lease.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "varlake/storage/failures.h"
#include "varlake/storage/random_token.h"
#include "varlake/storage/s3/backoff.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/storage/ticker.h"
#include "varlake/util/parallel.h"

namespace varlake::s3 {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view kOwnerPrefix = "varlake-";
/// Java passes over members that it does not know.
constexpr std::string_view kDecidedMember = "varlakeCommit";

/// What Java allows for clocks that differ.
constexpr chrono::milliseconds kDrift(500);

/// A member of a flat JSON object, without quotes.
std::string_view MemberOf(std::string_view json, std::string_view name) {
  const size_t at = json.find(fmt::format("\"{}\"", name));
  if (at == std::string_view::npos) return "";
  json.remove_prefix(
      std::min(json.find_first_not_of(": \t\r\n\"", at + name.size() + 2), json.size()));
  return json.substr(0, json.find_first_of(",} \t\r\n\""));
}

struct LeaseState {
  std::string etag;
  std::string content;
  std::string owner;
  std::string decided;
  bool is_released = true;
  bool has_run_out = false;
};

Result<LeaseState> ReadLease(const Bucket& bucket, const std::string& key) {
  const Request request{.key = key};
  ARROW_ASSIGN_OR_RAISE(const Response response, bucket.Send(request));
  if (response.is_absent()) return LeaseState();
  if (!response.ok()) return bucket.Refusal(request, response);
  const std::optional<int64_t> until = ParseCount(MemberOf(response.body, "validUntil"));
  if (!until || response.Header("etag").empty()) {
    return Status::Invalid(bucket.UrlOf(key), " is not a Hudi lock; if no writer runs, remove it");
  }
  const ServerTime now = DateOf(response).value_or(bucket.server().Now());
  return LeaseState{.etag = response.Header("etag"),
                    .content = response.body,
                    .owner = std::string(MemberOf(response.body, "owner")),
                    .decided = std::string(MemberOf(response.body, kDecidedMember)),
                    .is_released = MemberOf(response.body, "expired") == "true",
                    .has_run_out = (now - kDrift).time_since_epoch().count() > *until};
}

}  // namespace

Lease::Lease(std::shared_ptr<const Bucket> bucket, std::string key)
    : bucket_(std::move(bucket)),
      key_(std::move(key)),
      owner_(std::string(kOwnerPrefix) + RandomToken()),
      drafts_(bucket_, key_) {}

Result<std::shared_ptr<Lease>> Lease::Take(std::shared_ptr<const Bucket> bucket, std::string key) {
  const auto period = chrono::milliseconds(bucket->settings().lease) / 4;
  auto lease = std::make_shared<Lease>(std::move(bucket), std::move(key));
  ARROW_RETURN_NOT_OK(lease->Acquire());
  ARROW_RETURN_NOT_OK(lease->CheckConditionalWrites());
  lease->keeper_ = StartTicker(period, [held = lease.get()] { std::ignore = held->Renew(); });
  return lease;
}

Lease::~Lease() {
  keeper_ = {};
  Release();
}

void Lease::Release() {
  const std::scoped_lock lock(mutex_);
  if (!is_held_.exchange(false)) return;
  // If this fails, it runs out.
  std::ignore = CatchExceptions([&] { return Write(/*releases=*/true).status(); });
}

Status Lease::Acquire() {
  for (Backoff backoff(chrono::milliseconds(500));;) {
    ARROW_ASSIGN_OR_RAISE(const LeaseState state, ReadLease(*bucket_, key_));
    etag_ = state.etag;
    decided_ = state.decided;
    const bool is_free = state.is_released || state.has_run_out;
    ARROW_ASSIGN_OR_RAISE(const bool is_won, is_free ? Write(/*releases=*/false) : false);
    if (!is_won) {
      ARROW_RETURN_NOT_OK(backoff.Wait());
      continue;
    }
    is_held_ = true;
    if (!decided_.empty()) ARROW_RETURN_NOT_OK(drafts_.Place(decided_));
    // Only a plain release by Varlake says that no earlier holder has left a draft.
    const bool is_tidy = std::exchange(decided_, "").empty() && state.is_released &&
                         state.owner.starts_with(kOwnerPrefix);
    return is_tidy ? Status::OK() : drafts_.RemoveAll([this] { return Renew(); });
  }
}

// Each probe must be refused. If it is not, it has written what was there.
Status Lease::CheckConditionalWrites() {
  if (bucket_->server().has_conditional_writes) return Status::OK();
  for (const Fields& condition :
       {Fields{{"if-none-match", "*"}}, Fields{{"if-match", '"' + std::string(32, '0') + '"'}}}) {
    const Request probe{.method = "PUT", .key = key_, .headers = condition, .body = content_};
    ARROW_ASSIGN_OR_RAISE(const Response response, bucket_->Send(probe));
    if (response.ok() || response.status == 501) return NoConditionalWrites();
    if (!response.failed_precondition()) return bucket_->Refusal(probe, response);
  }
  bucket_->server().has_conditional_writes = true;
  return Status::OK();
}

/// False if another writer has got there first.
Result<bool> Lease::Write(bool releases, bool* is_in_doubt) {
  const chrono::milliseconds term = bucket_->settings().lease;
  while (true) {
    const chrono::milliseconds start = Uptime();
    // Rounded up, since the server's time is known only to a second.
    const ServerTime until = bucket_->server().Now() + chrono::seconds(1) + term;
    content_ =
        fmt::format(R"({{"expired":{},"validUntil":{},"owner":"{}"{}}})", releases,
                    until.time_since_epoch().count(), owner_,
                    decided_.empty() ? "" : fmt::format(R"(,"{}":"{}")", kDecidedMember, decided_));
    Request request{.method = "PUT", .key = key_, .body = content_, .is_in_doubt = is_in_doubt};
    request.headers[etag_.empty() ? "if-none-match" : "if-match"] = etag_.empty() ? "*" : etag_;
    ARROW_ASSIGN_OR_RAISE(const Response response, bucket_->Send(request));
    if (response.status == 501) return NoConditionalWrites();
    if (response.ok()) {
      etag_ = response.Header("etag");
    } else {
      if (!response.failed_precondition() && !response.is_absent()) {
        return bucket_->Refusal(request, response);
      }
      // It may have been one of our own writes, whose reply was lost.
      ARROW_ASSIGN_OR_RAISE(const LeaseState state, ReadLease(*bucket_, key_));
      if (state.owner != owner_) return false;
      if (std::exchange(etag_, state.etag) == state.etag) return NoConditionalWrites();
      if (state.content != content_) continue;
    }
    safe_until_ = start + term * 3 / 4;
    return true;
  }
}

Status Lease::Renew() {
  const std::scoped_lock lock(mutex_);
  if (is_held_) {
    ARROW_ASSIGN_OR_RAISE(const bool is_renewed, Write(/*releases=*/false));
    if (is_renewed) return Status::OK();
    is_held_ = false;
  }
  return Lost();
}

/// If it is in doubt whether the lease names the commit, all later writes of it do.
Status Lease::Decide(std::string commit, bool& is_in_doubt) {
  const std::scoped_lock lock(mutex_);
  if (!is_held_) return Lost();
  decided_ = std::move(commit);
  const Result<bool> is_decided = Write(/*releases=*/false, &is_in_doubt);
  if (is_decided.ValueOr(false)) return Status::OK();
  if (!is_in_doubt) decided_.clear();
  ARROW_RETURN_NOT_OK(is_decided);
  is_held_ = false;
  return Lost();
}

Status Lease::Commit(const std::string& key, std::string_view content) {
  ARROW_ASSIGN_OR_RAISE(const std::string draft,
                        drafts_.Add(key, content, [this] { return Check(); }));
  bool is_in_doubt = false;
  Status decision = Decide(draft, is_in_doubt);
  if (!decision.ok() && !is_in_doubt) {
    std::ignore = drafts_.Remove(draft);
    return decision;
  }
  const Result<bool> is_placed = decision.ok() ? drafts_.Place(draft) : decision;
  // The next holder may have placed it, or an attempt whose reply was lost.
  if (is_placed.ValueOr(false) || bucket_->Demand({.method = "HEAD", .key = key}).ok()) {
    std::ignore = is_placed.ValueOr(false) ? Status::OK() : drafts_.Remove(draft);
    const std::scoped_lock lock(mutex_);
    decided_.clear();
    return Status::OK();
  }
  // Nothing else may happen to the table before the next holder has settled it.
  Release();
  const bool was_taken_over = is_placed.ok() || IsOvertaken(decision);
  return AsOutcomeUnknown(was_taken_over ? Status::IOError("another writer took the lock ",
                                                           bucket_->UrlOf(key_), " amid the commit")
                                         : is_placed.status());
}

Status Lease::Lost() const {
  return AsOvertaken(Status::IOError("another writer took the lock ", bucket_->UrlOf(key_),
                                     " while this one was held up, so nothing was committed"));
}

Status Lease::Check() { return is_held_ && Uptime() < safe_until_.load() ? Status::OK() : Renew(); }

Status Lease::NoConditionalWrites() const {
  return Status::NotImplemented(bucket_->root(), ": this store lacks conditional writes (If-Match ",
                                "and If-None-Match on PUT), so writers could lose each other's ",
                                "commits; its tables can only be read");
}

}  // namespace varlake::s3
