#include "varlake/ingest/chunk_reader.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/ingest/decoding.h"
#include "varlake/ingest/row_cutter.h"
#include "varlake/ingest/text_cutter.h"
#include "varlake/storage/storage.h"
#include "varlake/util/not_found.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

Status CheckAsAsked(Content content, const ReadOptions& options) {
  const InputFormat found = content == Content::kText      ? InputFormat::kJson
                            : content == Content::kParquet ? InputFormat::kParquet
                                                           : InputFormat::kArrow;
  const auto name = [](InputFormat format) {
    return format == InputFormat::kParquet ? "Parquet"
           : format == InputFormat::kArrow ? "Arrow"
                                           : "JSON";
  };
  const bool wants_rows =
      options.format == InputFormat::kParquet || options.format == InputFormat::kArrow;
  if (options.format == InputFormat::kJson && found != InputFormat::kJson) {
    return Status::Invalid("this is ", name(found), ", not JSON");
  }
  if (wants_rows && found != options.format) {
    return Status::Invalid("this is not ", name(options.format), "; leave out --format");
  }
  return Status::OK();
}

}  // namespace

ChunkReader::ChunkReader(std::vector<Input> inputs, const ReadOptions& options)
    : inputs_(std::move(inputs)), options_(options) {
  for (const Input& input : inputs_) {
    names_.push_back(input.name);
    cursors_.push_back(input.start);
  }
}

Result<std::unique_ptr<ChunkReader>> ChunkReader::Open(std::vector<Input> inputs,
                                                       const ReadOptions& options) {
  auto reader = std::make_unique<ChunkReader>(std::move(inputs), options);
  if (!options.records.empty()) {
    ARROW_ASSIGN_OR_RAISE(reader->records_,
                          AsUsageError(WithContext(ParsePath(options.records), "the records")));
  }
  for (const Input& input : reader->inputs_) {
    if (!IsRegularFile(input)) {
      reader->total_size_.reset();
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(input.name));
    ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(input.name));
    if (!entry) return NotFound(input.name, ": no such file");
    if (entry->is_folder) return Status::IOError(input.name, " is a folder; name the files in it");
    if (reader->total_size_) *reader->total_size_ += entry->size;
  }
  return reader;
}

std::optional<double> ChunkReader::fraction_read() const {
  if (total_size_.value_or(0) == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(meter_->bytes()) / static_cast<double>(*total_size_));
}

Result<bool> ChunkReader::Next(InputChunk& chunk, std::optional<int64_t> most_documents,
                               Deadline deadline) {
  while (!at_end()) {
    ARROW_RETURN_NOT_OK(OpenCurrent(deadline));
    if (cutter_ == nullptr) break;
    const Result<bool> filled = cutter_->Next(chunk, most_documents, deadline);
    const InputCursor& cursor = cursors_[current_] = cutter_->cursor();
    if (!filled.ok()) {
      const InputPosition position =
          cutter_->columns() != nullptr
              ? InputPosition{current_, cursor.offset + 1, InputPosition::kRow}
              : InputPosition{current_, cursor.line};
      return WithContext(filled.status(), DescribePosition(names_, position));
    }
    chunk.input = current_;
    overwritten_ += cutter_->TakeOverwritten();
    if (!cutter_->at_end()) return filled;
    if (!cutter_->warning().empty()) {
      warnings_.push_back(DescribeInput(names_[current_]) + ": " + cutter_->warning());
    }
    cutter_ = nullptr;
    ++current_;
    if (*filled) return true;
  }
  return false;
}

void ChunkReader::Settle() {
  if (cutter_ == nullptr) return;
  cutter_->Settle();
  cursors_[current_].line = cutter_->cursor().line;
}

Result<std::vector<InputChunk>> ChunkReader::Peek(int64_t least, int64_t most, Deadline deadline) {
  std::vector<InputChunk> chunks;
  while (!at_end() && cutter_ == nullptr) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    const Deadline until = std::min(deadline, Deadline::clock::now() + kLongestPipeWait);
    ARROW_RETURN_NOT_OK(OpenCurrent(until));
    if (until == deadline) break;
  }
  if (cutter_ == nullptr) return chunks;
  ARROW_RETURN_NOT_OK(WithContext(cutter_->Peek(chunks.emplace_back(), least, most, deadline),
                                  DescribeInput(names_[current_])));
  const auto uncounted = std::make_shared<ReadMeter>();
  size_t bytes = 0;
  for (const Input& input : std::span(inputs_).subspan(current_ + 1)) {
    most -= chunks.back().CountDocuments();
    bytes += chunks.back().text.size();
    if (most <= 0 || bytes > options_.chunk_bytes * 4 || !IsRegularFile(input)) break;
    // What is wrong with it is for Next() to say, in its turn.
    Opening opening;
    const auto cutter = OpenCutter(input, opening, uncounted, Deadline::max());
    InputChunk chunk;
    if (!cutter.ok() || !(*cutter)->Peek(chunk, most, most, Deadline::max()).ok()) break;
    chunks.push_back(std::move(chunk));
  }
  return chunks;
}

Result<std::vector<std::shared_ptr<arrow::Schema>>> ChunkReader::Columns() {
  std::vector<std::shared_ptr<arrow::Schema>> schemas;
  if (at_end()) return schemas;
  ARROW_RETURN_NOT_OK(OpenCurrent(Deadline::max()));
  if (cutter_->columns() == nullptr) return schemas;
  schemas.push_back(cutter_->columns());
  const auto uncounted = std::make_shared<ReadMeter>();
  for (const Input& input : std::span(inputs_).subspan(current_ + 1)) {
    if (!IsRegularFile(input)) continue;
    Opening opening;
    ARROW_ASSIGN_OR_RAISE(
        const auto cutter,
        WithContext(OpenCutter(input, opening, uncounted, Deadline::max()), input.name));
    if (cutter->columns() != nullptr) schemas.push_back(cutter->columns());
  }
  return schemas;
}

Status ChunkReader::OpenCurrent(Deadline deadline) {
  if (cutter_ != nullptr) return Status::OK();
  const Input& input = inputs_[current_];
  Result<std::unique_ptr<Cutter>> cutter = OpenCutter(input, opening_, meter_, deadline);
  if (cutter.ok()) return std::move(cutter).Value(&cutter_);
  if (cutter.status().message().find(input.name + ":") != std::string::npos) return cutter.status();
  return WithContext(cutter.status(), DescribeInput(input.name));
}

Result<std::unique_ptr<Cutter>> ChunkReader::OpenCutter(const Input& input, Opening& opening,
                                                        const std::shared_ptr<ReadMeter>& meter,
                                                        Deadline deadline) const {
  if (input.batches != nullptr) return CutRows(input.batches, input, options_.chunk_bytes);
  if (opening.bytes == nullptr) {
    ARROW_ASSIGN_OR_RAISE(ByteSourcePtr stored, OpenBytes(input, meter));
    opening.bytes = std::make_unique<PeekableSource>(std::move(stored));
  }
  ARROW_ASSIGN_OR_RAISE(const bool is_known, opening.bytes->Peek(deadline));
  if (!is_known) return nullptr;
  const std::string_view start = opening.bytes->start();
  const arrow::Compression::type compression = CompressionOf(start);
  if (compression != arrow::Compression::UNCOMPRESSED && !opening.is_decompressed) {
    ARROW_ASSIGN_OR_RAISE(ByteSourcePtr plain, Decompress(std::move(opening.bytes), compression));
    opening = {std::make_unique<PeekableSource>(std::move(plain)), true};
    return OpenCutter(input, opening, meter, deadline);
  }

  ARROW_ASSIGN_OR_RAISE(const Content content, ContentOf(start));
  if (!start.empty()) ARROW_RETURN_NOT_OK(CheckAsAsked(content, options_));
  Opening opened = std::exchange(opening, {});
  if (content == Content::kText) return OpenText(input, std::move(opened), meter);
  const bool can_seek = IsRegularFile(input) && !opened.is_decompressed;
  ARROW_ASSIGN_OR_RAISE(auto rows,
                        OpenRows(content, std::move(opened.bytes), can_seek ? input.name : "",
                                 opened.is_decompressed, meter));
  return CutRows(std::move(rows), input, options_.chunk_bytes);
}

Result<std::unique_ptr<Cutter>> ChunkReader::OpenText(
    const Input& input, Opening opening, const std::shared_ptr<ReadMeter>& meter) const {
  const char* encoding = WideEncodingOf(opening.bytes->start());
  ByteSourcePtr text = std::move(opening.bytes);
  int64_t position = 0;
  if (encoding != nullptr) {
    text = ToUtf8(std::move(text), encoding);
  } else if (input.start.offset != 0 && IsRegularFile(input) && !opening.is_decompressed) {
    position = input.start.offset;
    ARROW_ASSIGN_OR_RAISE(text, OpenBytes(input, meter, position));
  }
  const auto has = [&](std::string_view part) {
    return input.name.find(part) != std::string::npos;
  };
  return CutText(std::move(text), position, input.start,
                 {.records = records_,
                  .named_as_lines = has(".jsonl") || has(".ndjson"),
                  .keeps_arrays = input.keeps_arrays,
                  .strict = options_.strict},
                 options_);
}

}  // namespace varlake
