#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

// Standard output carries data; standard error carries everything meant for a person.

namespace varlake::cli {

/// Writes all of it to standard output, unbuffered.
Status WriteOutput(std::string_view bytes);

/// Whether WriteOutput() failed because its reader has seen enough, as `head` has.
bool IsClosedPipe(const Status& status);

/// If standard output is a file, waits until what was written would survive a power loss.
Status SettleOutput();

bool OutputIsTerminal();
bool OutputIsFile();
std::optional<int> OutputColumns();

/// One line on standard error. It may quote input, so control characters are escaped.
void Tell(std::string_view line);
void TellWarnings(const std::vector<std::string>& warnings);

/// `1,234,567`
std::string WithCommas(int64_t count);
/// `12.3 MB`
std::string HumanBytes(int64_t bytes);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// One line that is redrawn in place and erased at the end. Shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void Show(std::string_view activity, int64_t rows, std::optional<double> fraction = {});

 private:
  bool enabled_;
  Stopwatch stopwatch_;
  std::optional<double> last_drawn_;
};

}  // namespace varlake::cli
