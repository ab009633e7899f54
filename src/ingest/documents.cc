#include "varlake/ingest/documents.h"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "varlake/util/parallel.h"
#include "varlake/variant/json_parser.h"

namespace varlake {
namespace {

bool IsBlank(std::string_view line) {
  return line.find_first_not_of(" \t\r") == std::string_view::npos;
}

/// A first line such as `[` or `{` is no slip but another way of framing documents.
std::string_view FramingHint(std::string_view line) {
  const size_t last = line.find_last_not_of(" \t\r");
  const bool is_open = std::string_view("[{,").find(line[last]) != std::string_view::npos;
  return is_open ? " (the input must be JSON Lines: one whole document on each line)" : "";
}

class ParallelReader {
 public:
  ParallelReader(const std::vector<std::string>& inputs, LineReader lines,
                 const ReadOptions& options)
      : inputs_(inputs), options_(options), lines_(std::move(lines)) {}

  void Work(DocumentSink& sink) {
    JsonParser parser(
        {.duplicate_keys = DuplicateKeys::kLastWins, .key_order = options_.key_order});
    TextChunk chunk;
    while (const std::optional<int64_t> number = Take(chunk)) {
      const Status status = CatchExceptions([&] { return Parse(chunk, *number, parser, sink); });
      if (status.ok()) continue;
      const std::scoped_lock lock(mutex_);
      Fail(*number, status);
    }
    const std::scoped_lock lock(mutex_);
    changes_.rounded_numbers += parser.changes().rounded_numbers;
    changes_.dropped_fields += parser.changes().dropped_fields;
    changes_.lone_surrogates += parser.changes().lone_surrogates;
  }

  Result<ReadSummary> Finish() const {
    ARROW_RETURN_NOT_OK(error_);
    ReadSummary summary{.text_bytes = text_bytes_};
    const auto warn = [&](int64_t count, std::string_view what) {
      if (count != 0) summary.warnings.push_back(fmt::format("{}: {}", what, count));
    };
    warn(changes_.rounded_numbers,
         "numbers too long or too large to keep exactly, stored as doubles");
    warn(changes_.dropped_fields, "fields overwritten by a later one with the same key");
    warn(changes_.lone_surrogates, "strings with half a surrogate pair, stored as U+FFFD");
    return summary;
  }

 private:
  /// The next chunk's number, or nothing when there is no more to do.
  std::optional<int64_t> Take(TextChunk& chunk) {
    const std::scoped_lock lock(mutex_);
    if (!error_.ok()) return std::nullopt;
    if (options_.on_progress) options_.on_progress(documents_, lines_.fraction_read());
    const Result<bool> more = lines_.Next(chunk);
    if (!more.ok()) Fail(chunks_, more.status());
    if (!more.ValueOr(false)) return std::nullopt;
    text_bytes_ += static_cast<int64_t>(chunk.text.size());
    return chunks_++;
  }

  void Fail(int64_t chunk, const Status& status) {
    if (!error_.ok() && failed_chunk_ < chunk) return;
    error_ = status;
    failed_chunk_ = chunk;
  }

  Status Parse(const TextChunk& chunk, int64_t number, JsonParser& parser, DocumentSink& sink) {
    sink.StartChunk(chunk.text.size());
    int64_t documents = 0;
    InputPosition position = chunk.start;
    for (std::string_view rest = chunk.text.view(); !rest.empty(); ++position.line) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (IsBlank(line)) continue;

      const Result<Variant> document = parser.ParsePadded(line);
      const Status status = document.ok() ? sink.Add(*document, position) : document.status();
      if (!status.ok()) [[unlikely]] {
        return status.WithMessage(DescribePosition(inputs_, position), ": ", status.message(),
                                  !document.ok() && position.line == 1 ? FramingHint(line) : "");
      }
      ++documents;
    }
    documents_ += documents;
    return sink.EndChunk(number);
  }

  const std::vector<std::string>& inputs_;
  const ReadOptions& options_;
  std::atomic<int64_t> documents_ = 0;

  std::mutex mutex_;
  LineReader lines_;
  int64_t chunks_ = 0;
  int64_t text_bytes_ = 0;
  JsonChanges changes_;
  Status error_;
  int64_t failed_chunk_ = 0;
};

}  // namespace

Result<ReadSummary> ReadDocuments(const std::vector<std::string>& inputs,
                                  const std::vector<DocumentSink*>& sinks,
                                  const ReadOptions& options) {
  ARROW_ASSIGN_OR_RAISE(LineReader lines, LineReader::Open(inputs, options.chunk_bytes));
  ParallelReader reader(inputs, std::move(lines), options);
  ARROW_RETURN_NOT_OK(RunWorkers(static_cast<int>(sinks.size()), [&](int worker) {
    reader.Work(*sinks[worker]);
    return Status::OK();
  }));
  return reader.Finish();
}

}  // namespace varlake
