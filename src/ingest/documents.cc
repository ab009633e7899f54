#include "varlake/ingest/documents.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "varlake/ingest/chunk_parser.h"
#include "varlake/ingest/chunk_reader.h"
#include "varlake/ingest/rejects.h"
#include "varlake/util/parallel.h"
#include "varlake/util/side_jobs.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

/// One call of DocumentReader::Read().
class ParallelRead {
 public:
  ParallelRead(ChunkReader& chunks, RejectsFile* rejects, RecentDeletes& deletes,
               const ReadOptions& options, const ReadLimit& limit, int64_t earlier_documents)
      : chunks_(chunks),
        rejects_(rejects),
        deletes_(deletes),
        options_(options),
        deadline_(limit.deadline.value_or(Deadline::max())),
        documents_(earlier_documents),
        documents_left_(limit.documents) {}

  void Work(DocumentSink& sink) {
    ChunkParser parser(chunks_.names(), chunks_.records(), options_, deletes_, sink);
    InputChunk chunk;
    // What fits a sink may follow from the first document that it takes, so that one is not raced
    // for.
    std::unique_lock alone(first_document_mutex_);
    if (rejects_ == nullptr || has_first_document_) alone.unlock();
    while (const std::optional<int64_t> number = Take(chunk)) {
      const int64_t known = parser.documents();
      const Status status = CatchExceptions([&] {
        ARROW_RETURN_NOT_OK(parser.Parse(chunk, *number));
        return rejects_ != nullptr ? rejects_->Add(*number, parser.rejects()) : Status::OK();
      });
      documents_ += parser.documents() - known;
      if (!status.ok()) Fail(*number, status);
      if (alone && parser.documents() != 0) {
        has_first_document_ = true;
        alone.unlock();
      }
    }
    const std::scoped_lock lock(outcome_mutex_);
    summary_.text_bytes += parser.counts().text_bytes;
    summary_.rejected += parser.counts().rejected;
    summary_.skipped += parser.counts().skipped;
    AddChanges(changes_, parser.changes());
  }

  Result<ReadSummary> Finish() {
    ARROW_RETURN_NOT_OK(error_);
    chunks_.Settle();
    if (rejects_ != nullptr) ARROW_RETURN_NOT_OK(rejects_->Sync());
    summary_.warnings = chunks_.TakeWarnings();
    const auto warn = [&](int64_t count, std::string_view what) {
      if (count != 0) summary_.warnings.push_back(fmt::format("{}: {}", what, count));
    };
    warn(changes_.rounded_numbers,
         "numbers too long or too large to keep exactly, stored as doubles");
    warn(changes_.dropped_fields + chunks_.TakeOverwritten(),
         "fields overwritten by a later one with the same key");
    warn(changes_.lone_surrogates, "strings with half a surrogate pair, stored as U+FFFD");
    warn(summary_.rejected, "documents rejected, and saved in " + options_.rejects);
    return summary_;
  }

  int64_t documents() const { return documents_; }

 private:
  /// The next chunk's number, or nothing when there is no more to do.
  std::optional<int64_t> Take(InputChunk& chunk) {
    const std::scoped_lock lock(input_mutex_);
    while (!has_failed_ && !chunks_.at_end() && documents_left_.value_or(1) > 0) {
      const Deadline now = std::chrono::steady_clock::now();
      // Every call gets somewhere, however short its time.
      if (std::exchange(has_begun_, true) && now >= deadline_) break;
      if (options_.on_progress) options_.on_progress(documents_, chunks_.fraction_read());
      Result<bool> filled = false;
      const Status status = CatchExceptions([&] {
        ARROW_RETURN_NOT_OK(CheckNotStopped());
        filled = chunks_.Next(chunk, documents_left_, std::min(deadline_, now + kLongestPipeWait));
        return filled.status();
      });
      if (!status.ok()) Fail(next_chunk_, status);
      if (!filled.ValueOr(false)) continue;
      if (documents_left_) *documents_left_ -= chunk.CountDocuments();
      return next_chunk_++;
    }
    return std::nullopt;
  }

  void Fail(int64_t chunk, const Status& status) {
    const std::scoped_lock lock(outcome_mutex_);
    if (has_failed_.exchange(true) && failed_chunk_ < chunk) return;
    error_ = status;
    failed_chunk_ = chunk;
  }

  ChunkReader& chunks_;
  RejectsFile* rejects_;
  RecentDeletes& deletes_;
  const ReadOptions& options_;
  const Deadline deadline_;
  std::atomic<int64_t> documents_;
  std::atomic<bool> has_failed_ = false;

  std::mutex first_document_mutex_;
  bool has_first_document_ = false;

  std::mutex input_mutex_;
  std::optional<int64_t> documents_left_;
  int64_t next_chunk_ = 0;
  bool has_begun_ = false;

  std::mutex outcome_mutex_;
  ReadSummary summary_;
  JsonChanges changes_;
  Status error_;
  int64_t failed_chunk_ = 0;
};

}  // namespace

DocumentReader::DocumentReader(ReadOptions options)
    : options_(std::move(options)),
      deletes_(std::make_unique<RecentDeletes>(options_.unanswered_deletes)) {}
DocumentReader::~DocumentReader() = default;

Result<std::unique_ptr<DocumentReader>> DocumentReader::Open(std::vector<Input> inputs,
                                                             ReadOptions options) {
  auto reader = std::make_unique<DocumentReader>(std::move(options));
  ARROW_ASSIGN_OR_RAISE(reader->chunks_, ChunkReader::Open(std::move(inputs), reader->options_));
  return reader;
}

Result<ReadSummary> DocumentReader::Read(const std::vector<DocumentSink*>& sinks,
                                         const ReadLimit& limit) {
  if (rejects_ == nullptr && !options_.rejects.empty()) {
    ARROW_ASSIGN_OR_RAISE(rejects_, RejectsFile::Open(options_.rejects));
  }
  deletes_->StartOver();
  ParallelRead read(*chunks_, rejects_.get(), *deletes_, options_, limit, documents_);
  const auto threads = static_cast<int>(sinks.size());
  ARROW_RETURN_NOT_OK(ParallelForWithHelp(threads, threads, [&](int64_t worker) {
    read.Work(*sinks[worker]);
    return Status::OK();
  }));
  documents_ = read.documents();
  return read.Finish();
}

Status DocumentReader::Preview(DocumentSink& sink, int64_t most, const ReadLimit& limit) {
  ARROW_ASSIGN_OR_RAISE(std::vector<InputChunk> chunks,
                        chunks_->Peek(limit.documents.value_or(most), most,
                                      limit.deadline.value_or(Deadline::max())));
  RecentDeletes deletes("");
  ChunkParser parser(names(), chunks_->records(), options_, deletes, sink);
  // Read() will meet the same errors.
  for (int64_t number = 0; InputChunk& chunk : chunks) ARROW_UNUSED(parser.Parse(chunk, number++));
  return Status::OK();
}

Result<std::vector<std::shared_ptr<arrow::Schema>>> DocumentReader::Columns() {
  return chunks_->Columns();
}

void DocumentReader::AddWarning(std::string warning) { chunks_->AddWarning(std::move(warning)); }

bool DocumentReader::at_end() const { return chunks_->at_end(); }
const std::vector<std::string>& DocumentReader::names() const { return chunks_->names(); }
const std::vector<InputCursor>& DocumentReader::cursors() const { return chunks_->cursors(); }
std::string DocumentReader::UnansweredDeletes() const { return deletes_->Unanswered(); }

Result<ReadSummary> ReadDocuments(const std::vector<std::string>& files,
                                  const std::vector<DocumentSink*>& sinks,
                                  const ReadOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, DocumentReader::Open(FileInputs(files), options));
  return reader->Read(sinks);
}

}  // namespace varlake
