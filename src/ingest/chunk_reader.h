#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/cutter.h"
#include "varlake/ingest/read_options.h"

namespace varlake {

/// Cuts inputs, one after the other, into chunks. Knows each by its content. Not thread-safe.
class ChunkReader {
 public:
  /// Fails at once if a file is missing, before any time is spent on the others. `options` must
  /// outlive the reader.
  static Result<std::unique_ptr<ChunkReader>> Open(std::vector<Input> inputs,
                                                   const ReadOptions& options);

  ChunkReader(std::vector<Input> inputs, const ReadOptions& options);

  /// As Cutter::Next().
  Result<bool> Next(InputChunk& chunk, std::optional<int64_t> most_documents, Deadline deadline);

  /// After Next(), before Peek() or cursors().
  void Settle();

  /// As Cutter::Peek(), going on into later inputs that are files.
  Result<std::vector<InputChunk>> Peek(int64_t least, int64_t most, Deadline deadline);

  /// Before the first chunk: the columns of the first input, if it is Parquet or Arrow, and then
  /// those of each other such file. Waits for a pipe's first bytes.
  Result<std::vector<std::shared_ptr<arrow::Schema>>> Columns();

  const std::optional<VariantPath>& records() const { return records_; }
  bool at_end() const { return current_ == inputs_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<InputCursor>& cursors() const { return cursors_; }
  /// Unknown for pipes.
  std::optional<double> fraction_read() const;
  void AddWarning(std::string warning) { warnings_.push_back(std::move(warning)); }
  std::vector<std::string> TakeWarnings() { return std::exchange(warnings_, {}); }
  /// As Framer::TakeOverwritten().
  int64_t TakeOverwritten() { return std::exchange(overwritten_, 0); }

 private:
  /// An input whose first bytes have yet to say what it is.
  struct Opening {
    std::unique_ptr<PeekableSource> bytes;
    bool is_decompressed = false;
  };

  /// Null if the deadline came first. A later call with the same `opening` goes on.
  Result<std::unique_ptr<Cutter>> OpenCutter(const Input& input, Opening& opening,
                                             const std::shared_ptr<ReadMeter>& meter,
                                             Deadline deadline) const;
  Result<std::unique_ptr<Cutter>> OpenText(const Input& input, Opening opening,
                                           const std::shared_ptr<ReadMeter>& meter) const;
  Status OpenCurrent(Deadline deadline);

  std::vector<Input> inputs_;
  const ReadOptions& options_;
  std::optional<VariantPath> records_;
  std::vector<std::string> names_;
  std::vector<InputCursor> cursors_;
  std::optional<int64_t> total_size_ = 0;
  std::shared_ptr<ReadMeter> meter_ = std::make_shared<ReadMeter>();
  std::vector<std::string> warnings_;
  int64_t overwritten_ = 0;

  size_t current_ = 0;
  Opening opening_;
  std::unique_ptr<Cutter> cutter_;
};

}  // namespace varlake
