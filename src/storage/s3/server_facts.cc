#include "varlake/storage/s3/server_facts.h"

#include <ctime>
#include <iomanip>
#include <map>
#include <sstream>

#include "varlake/storage/s3/settings.h"

namespace varlake::s3 {

namespace chrono = std::chrono;

chrono::milliseconds Uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return chrono::seconds(now.tv_sec) + chrono::milliseconds(now.tv_nsec / 1'000'000);
}

std::optional<ServerTime> DateOf(const HttpResponse& response) {
  std::istringstream text(response.Header("date"));
  text.imbue(std::locale::classic());
  std::tm parts{};
  if (!(text >> std::get_time(&parts, "%a, %d %b %Y %H:%M:%S GMT"))) return std::nullopt;
  return ServerTime(chrono::seconds(timegm(&parts)));
}

ServerFacts& ServerFacts::Of(const std::string& endpoint, const std::string& bucket) {
  static std::mutex mutex;
  static auto* const known = new std::map<std::pair<std::string, std::string>, ServerFacts>();
  const std::scoped_lock lock(mutex);
  return (*known)[{endpoint, bucket}];
}

void ServerFacts::Learn(const HttpResponse& response, chrono::milliseconds sent) {
  const std::optional<ServerTime> date = DateOf(response);
  const std::string region = response.Header("x-amz-bucket-region");
  const std::scoped_lock lock(mutex_);
  if (date) time_at_boot_ = *date - sent;
  if (IsPlainName(region)) region_ = region;
}

ServerTime ServerFacts::Now() const {
  const std::scoped_lock lock(mutex_);
  if (time_at_boot_) return *time_at_boot_ + Uptime();
  return chrono::floor<chrono::milliseconds>(chrono::system_clock::now());
}

std::string ServerFacts::RegionOr(const std::string& assumed) const {
  const std::scoped_lock lock(mutex_);
  return region_.empty() ? assumed : region_;
}

}  // namespace varlake::s3
