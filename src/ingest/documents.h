#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/document_sink.h"
#include "varlake/ingest/inputs.h"
#include "varlake/ingest/read_options.h"
#include "varlake/util/error.h"

namespace varlake {

class ChunkReader;
class RecentDeletes;
class RejectsFile;

/// Where one call stops, if the input does not end first.
struct ReadLimit {
  /// Exact. Rejected and skipped ones count.
  std::optional<int64_t> documents;
  /// Holds while a pipe is silent too, unless that pipe carries Parquet or Arrow.
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

struct ReadSummary {
  /// Of JSON, or of rows in memory.
  int64_t text_bytes = 0;
  int64_t rejected = 0;
  /// Messages of a change stream that change no row, such as heartbeats.
  int64_t skipped = 0;
  std::vector<std::string> warnings;
};

/// Reads inputs of any form as documents, in one go or in several.
class DocumentReader {
 public:
  static Result<std::unique_ptr<DocumentReader>> Open(std::vector<Input> inputs,
                                                      ReadOptions options);
  explicit DocumentReader(ReadOptions options);
  ~DocumentReader();

  /// Parses with a thread per sink, from where the last call stopped, and numbers chunks from 0.
  /// Its rejects are durable when it returns. Of several errors, gives the earliest in the input,
  /// with its file and line. After one, the reader is of no further use.
  Result<ReadSummary> Read(const std::vector<DocumentSink*>& sinks, const ReadLimit& limit = {});

  /// Shows a sink up to `most` good documents that the next Read() will give too, or those of a few
  /// megabytes. Waits on a silent pipe no longer than a Read() with that limit would.
  Status Preview(DocumentSink& sink, int64_t most, const ReadLimit& limit);

  /// Before the first Read(): the schemas of the inputs, if they start with Parquet or Arrow.
  Result<std::vector<std::shared_ptr<arrow::Schema>>> Columns();

  /// For the summary of the next Read().
  void AddWarning(std::string warning);

  /// After a limit, it may take one more call to find that nothing is left.
  bool at_end() const;
  const ReadOptions& options() const { return options_; }
  /// By input.
  const std::vector<std::string>& names() const;
  const std::vector<InputCursor>& cursors() const;
  /// For ReadOptions::unanswered_deletes.
  std::string UnansweredDeletes() const;

 private:
  const ReadOptions options_;
  std::unique_ptr<ChunkReader> chunks_;
  std::unique_ptr<RejectsFile> rejects_;
  std::unique_ptr<RecentDeletes> deletes_;
  int64_t documents_ = 0;
};

/// Reads all of some files.
Result<ReadSummary> ReadDocuments(const std::vector<std::string>& files,
                                  const std::vector<DocumentSink*>& sinks,
                                  const ReadOptions& options);

}  // namespace varlake
