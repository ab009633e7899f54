#include "varlake/storage/s3/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <mutex>
#include <vector>

#include "varlake/util/stopping.h"

namespace varlake::s3 {
namespace {

using Clock = std::chrono::steady_clock;

/// The wheel's libparquet exports a private OpenSSL. In its command that would take the place of
/// parts of the system's, unless libcurl looks among its own libraries first. Nowhere else is it
/// told to, as it would also miss a replaced malloc.
int BindingMode() {
  Dl_info found{};
  const void* function = dlsym(dlopen(nullptr, RTLD_LAZY), "EVP_sha256");
  const bool is_shadowed =
      function != nullptr && dladdr(function, &found) != 0 &&
      std::string_view(found.dli_fname).find("libparquet") != std::string_view::npos;
  return RTLD_NOW | RTLD_LOCAL | (is_shadowed ? RTLD_DEEPBIND : 0);
}

/// Loaded and not linked, so that local tables neither need it nor wait for it, and so that the
/// wheel gets the system's certificates and security updates.
class Curl {
 public:
  static Result<Curl*> Get() {
    // Never destroyed, since threads may be amid requests when the process ends.
    static Curl* const curl = new Curl();
    ARROW_RETURN_NOT_OK(curl->status_);
    return curl;
  }

  /// A handle keeps its connection from one request to the next.
  CURL* Borrow() {
    const std::scoped_lock lock(mutex_);
    // After a fork, those connections are the parent's.
    if (std::exchange(process_, getpid()) != getpid()) idle_.clear();
    if (idle_.empty()) return create_();
    CURL* handle = idle_.back();
    idle_.pop_back();
    return handle;
  }

  void GiveBack(CURL* handle) {
    reset_(handle);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(handle);
  }

  decltype(&curl_easy_setopt) set = nullptr;
  decltype(&curl_easy_perform) perform = nullptr;
  decltype(&curl_easy_getinfo) get = nullptr;
  decltype(&curl_easy_strerror) describe = nullptr;
  decltype(&curl_slist_append) append = nullptr;
  decltype(&curl_slist_free_all) free_list = nullptr;

 private:
  Curl() {
    void* library = dlopen("libcurl.so.4", BindingMode());
    if (library == nullptr) library = dlopen("libcurl-gnutls.so.4", BindingMode());
    const auto bind = [&]<typename Function>(const char* name, Function& function) {
      if (library != nullptr) function = reinterpret_cast<Function>(dlsym(library, name));
      return function != nullptr;
    };
    decltype(&curl_global_init) start = nullptr;
    if (bind("curl_global_init", start) && bind("curl_easy_init", create_) &&
        bind("curl_easy_reset", reset_) && bind("curl_easy_setopt", set) &&
        bind("curl_easy_perform", perform) && bind("curl_easy_getinfo", get) &&
        bind("curl_easy_strerror", describe) && bind("curl_slist_append", append) &&
        bind("curl_slist_free_all", free_list) && start(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
      return;
    }
    status_ = Status::NotImplemented("S3 needs libcurl.so.4, which cannot be loaded; install the ",
                                     "system's package libcurl4 or libcurl");
  }

  decltype(&curl_easy_init) create_ = nullptr;
  decltype(&curl_easy_reset) reset_ = nullptr;
  Status status_;
  std::mutex mutex_;
  pid_t process_ = 0;
  std::vector<CURL*> idle_;
};

/// What libcurl's callbacks share. No exception may leave them.
struct Transfer {
  static size_t OnBody(char* bytes, size_t /*one*/, size_t size, void* self) try {
    static_cast<Transfer*>(self)->response.body.append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t size, void* self) try {
    const std::string_view line(bytes, size);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) return size;
    std::string name(line.substr(0, colon));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    std::string_view value = line.substr(colon + 1);
    value.remove_prefix(std::min(value.find_first_not_of(" \t\r\n"), value.size()));
    static_cast<Transfer*>(self)->response.headers[name] =
        value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  /// Also called about once a second while nothing moves. A request that flows is not stopped,
  /// since it may be clearing up after the stop.
  static int OnProgress(void* self, curl_off_t /*to_receive*/, curl_off_t received,
                        curl_off_t /*to_send*/, curl_off_t sent) {
    auto& transfer = *static_cast<Transfer*>(self);
    const Clock::time_point now = Clock::now();
    if (std::exchange(transfer.moved, received + sent) != received + sent) transfer.moved_at = now;
    const bool is_stopped = CurrentStopToken().stop_requested();
    return now - transfer.moved_at > (is_stopped ? std::chrono::seconds(1) : transfer.timeout);
  }

  std::chrono::seconds timeout;
  HttpResponse response;
  curl_off_t moved = 0;
  Clock::time_point moved_at = Clock::now();
};

bool MayPass(CURLcode code) {
  return std::ranges::count(
             std::initializer_list<CURLcode>{
                 CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
                 CURLE_ABORTED_BY_CALLBACK, CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING, CURLE_SEND_ERROR,
                 CURLE_RECV_ERROR, CURLE_SSL_CONNECT_ERROR, CURLE_WEIRD_SERVER_REPLY},
             code) != 0;
}

CURLcode Perform(const Curl& curl, CURL* handle, const HttpRequest& request, curl_slist* headers,
                 Transfer& transfer) {
  const std::string_view method = request.method;
  curl.set(handle, CURLOPT_URL, request.url.c_str());
  curl.set(handle, CURLOPT_PATH_AS_IS, 1L);
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl.set(handle, CURLOPT_USERAGENT, "varlake/" VARLAKE_VERSION);
  curl.set(handle, CURLOPT_HTTPHEADER, headers);
  curl.set(handle, CURLOPT_CONNECTTIMEOUT, long{request.timeout.count()});
  curl.set(handle, CURLOPT_FRESH_CONNECT, long{request.needs_new_connection});
  curl.set(handle, CURLOPT_BUFFERSIZE, 256L << 10);
  if (!request.ca_bundle.empty()) curl.set(handle, CURLOPT_CAINFO, request.ca_bundle.c_str());
  if (method == "PUT" || method == "POST") {
    curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request.body)});
    curl.set(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : &request.body[0]);
  }
  if (method == "HEAD") curl.set(handle, CURLOPT_NOBODY, 1L);
  curl.set(handle, CURLOPT_CUSTOMREQUEST, request.method);
  curl.set(handle, CURLOPT_WRITEFUNCTION, &Transfer::OnBody);
  curl.set(handle, CURLOPT_WRITEDATA, &transfer);
  curl.set(handle, CURLOPT_HEADERFUNCTION, &Transfer::OnHeader);
  curl.set(handle, CURLOPT_HEADERDATA, &transfer);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, &Transfer::OnProgress);
  curl.set(handle, CURLOPT_XFERINFODATA, &transfer);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
  return curl.perform(handle);
}

}  // namespace

Result<HttpResponse> SendHttp(const HttpRequest& request) {
  ARROW_ASSIGN_OR_RAISE(Curl* const curl, Curl::Get());
  // Without a value, these two switch off what libcurl would add.
  std::vector<std::string> lines = {"Expect:", "Content-Type:"};
  for (const auto& [name, value] : request.headers) {
    lines.push_back(std::string(name).append(": ").append(value));
  }
  std::unique_ptr<curl_slist, decltype(curl->free_list)> headers(nullptr, curl->free_list);
  for (const std::string& line : lines) {
    curl_slist* first = curl->append(headers.get(), line.c_str());
    if (first == nullptr) return Status::OutOfMemory("out of memory");
    if (headers == nullptr) headers.reset(first);
  }
  CURL* handle = curl->Borrow();
  if (handle == nullptr) return Status::OutOfMemory("out of memory");
  Transfer transfer{.timeout = request.timeout};
  const CURLcode code = Perform(*curl, handle, request, headers.get(), transfer);
  long status = 0;
  curl->get(handle, CURLINFO_RESPONSE_CODE, &status);
  curl->GiveBack(handle);

  if (code == CURLE_OK) {
    transfer.response.status = static_cast<int>(status);
    return std::move(transfer.response);
  }
  const char* cause = code == CURLE_ABORTED_BY_CALLBACK ? "timed out" : curl->describe(code);
  if (!MayPass(code)) return Status::IOError(cause);
  return HttpResponse{.body = cause};
}

}  // namespace varlake::s3
