#include "console.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "display_text.h"

namespace varlake::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

class ClosedPipe final : public arrow::StatusDetail {
 public:
  const char* type_id() const override { return "varlake::closed_pipe"; }
  std::string ToString() const override { return "closed pipe"; }
};

/// There is nowhere to report a failure of this.
void WriteError(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

Status WriteOutput(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else if (const int error = errno; error != EINTR) {
      const auto status =
          Status::IOError("cannot write to standard output: ", std::strerror(error));
      return error == EPIPE ? status.WithDetail(std::make_shared<ClosedPipe>()) : status;
    }
  }
  return Status::OK();
}

bool IsClosedPipe(const Status& status) {
  return dynamic_cast<const ClosedPipe*>(status.detail().get()) != nullptr;
}

Status SettleOutput() {
  if (!OutputIsFile() || ::fsync(STDOUT_FILENO) == 0) return Status::OK();
  return Status::IOError("cannot sync standard output: ", std::strerror(errno));
}

bool OutputIsTerminal() { return ::isatty(STDOUT_FILENO) != 0; }

bool OutputIsFile() {
  struct stat output{};
  return ::fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode);
}

std::optional<int> OutputColumns() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

void Tell(std::string_view line) { WriteError(WithoutControls(line) + "\n"); }

void TellWarnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) Tell("warning: " + warning);
}

std::string WithCommas(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string HumanBytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  std::string_view prefixes = "kMGT";
  double size = static_cast<double>(bytes) / 1000;
  while (size >= 999.95 && prefixes.size() > 1) {
    size /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.1f} {}B", size, prefixes[0]);
}

ProgressLine::ProgressLine() : enabled_(::isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (last_drawn_) WriteError(kEraseLine);
}

void ProgressLine::Show(std::string_view activity, int64_t rows, std::optional<double> fraction) {
  constexpr double kSecondsPerFrame = 0.1;
  if (!enabled_) return;
  const double now = stopwatch_.seconds();
  if (last_drawn_ && now - *last_drawn_ < kSecondsPerFrame) return;
  last_drawn_ = now;
  const std::string percent =
      fraction ? fmt::format(", {:.0f}%", 100 * std::clamp(*fraction, 0.0, 1.0)) : "";
  WriteError(fmt::format("{}{}: {} rows{}, {:.1f} s", kEraseLine, activity, WithCommas(rows),
                         percent, now));
}

}  // namespace varlake::cli
