// DuckDB is a Python dependency, so the Python package runs the query. It sends the rows back as an
// Arrow stream, and they are printed here like those of any other command.

#include <arrow/array/array_binary.h>
#include <arrow/io/stdio.h>
#include <arrow/ipc/reader.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "command.h"
#include "console.h"

namespace varlake::cli {
namespace {

constexpr int kNoPackage = 3;

/// Leaves the current folder off the path, where a table might be called `varlake`.
constexpr const char* kProgram = R"(import sys, importlib.util
sys.path[:] = filter(None, sys.path)
if getattr(importlib.util.find_spec("varlake"), "origin", None) is None: sys.exit(3)
from varlake._sql.command import main
sys.exit(main(*sys.argv[1:])))";

std::string FindPython() {
  if (const char* named = std::getenv("VARLAKE_PYTHON")) return named;
  std::error_code ignored;
  const auto beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("varlake-python");
  return ::access(beside.c_str(), X_OK) == 0 ? beside.string() : "python3";
}

Status NoPackage(const std::string& python) {
  return Status::Invalid(
      "sql needs Varlake's Python package, which ", python, " does not have. In a checkout, run ",
      "'./dev varlake sql ...' or 'pip install .'; or set VARLAKE_PYTHON to a Python that has it");
}

/// Starts a program whose standard output becomes this process's standard input.
Result<pid_t> StartFeeding(std::vector<std::string> words) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return Status::IOError("cannot make a pipe: ", std::strerror(errno));
  }
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (ends[0] != STDIN_FILENO) {
    ::dup2(ends[0], STDIN_FILENO);
    ::close(ends[0]);
  }
  if (error != 0) return NoPackage(words[0]);
  return child;
}

class SqlCommand final : public Command {
 public:
  Usage usage() override {
    return {"sql",
            "Run a query in DuckDB's SQL, in which column:path is a Variant path",
            {R"(varlake sql "select data:kind, count(*) from 'lake/events' group by all")"},
            {
                {"QUERY", "", "Quoted paths name tables and files", &query_},
                {"--explain", "", "Show what is pushed into scans, instead of rows", &explain_},
            }};
  }

  Status Run(const CommonOptions& common) override {
    const OutputFormat format = RowFormat(common.output);
    const char* mode = explain_ ? "explain" : format == OutputFormat::kArrow ? "arrow" : "text";
    const int64_t memory = common.resources.memory_limit;
    const std::string python = FindPython();
    ARROW_ASSIGN_OR_RAISE(
        const pid_t child,
        StartFeeding({python, "-c", kProgram, mode, std::to_string(common.resources.threads),
                      std::to_string(memory == Resources().memory_limit ? 0 : memory), query_}));
    Status printed = Print(explain_ && !common.output ? std::nullopt : std::optional(format));
    ::close(STDIN_FILENO);
    int outcome = 0;
    while (::waitpid(child, &outcome, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(outcome)) {
      if (WTERMSIG(outcome) == SIGPIPE && !printed.ok()) return printed;
      return Status::UnknownError("the query was ended by a signal: ",
                                  strsignal(WTERMSIG(outcome)));
    }
    if (WEXITSTATUS(outcome) == kNoPackage) return NoPackage(python);
    // Python has said why.
    if (WEXITSTATUS(outcome) != 0) std::exit(WEXITSTATUS(outcome));
    return printed;
  }

 private:
  /// Without a format, the rows are lines of text.
  static Status Print(std::optional<OutputFormat> format) {
    std::ios::sync_with_stdio(false);
    arrow::io::StdinStream input;
    ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchStreamReader::Open(&input));
    std::unique_ptr<RowOutput> output;
    if (format) ARROW_RETURN_NOT_OK(RowOutput::Open(*format, reader->schema()).Value(&output));
    for (const auto& batch : *reader) {
      ARROW_RETURN_NOT_OK(batch);
      ARROW_RETURN_NOT_OK(output ? output->Write(**batch) : WriteLines(**batch));
    }
    return output ? output->Finish() : Status::OK();
  }

  static Status WriteLines(const arrow::RecordBatch& batch) {
    std::string text;
    for (const auto line : arrow::StringArray(batch.column_data(0))) (text += *line) += '\n';
    return WriteOutput(text);
  }

  std::string query_;
  bool explain_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSqlCommand() { return std::make_unique<SqlCommand>(); }

}  // namespace varlake::cli
