#include "varlake/ingest/chunk_parser.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "varlake/ingest/extended_json.h"
#include "varlake/ingest/records.h"
#include "varlake/ingest/rejects.h"
#include "varlake/util/limits.h"
#include "varlake/util/parallel.h"
#include "varlake/variant/json_writer.h"

namespace varlake {
namespace {

bool IsBlank(std::string_view line) {
  return line.find_first_not_of(" \t\r") == std::string_view::npos;
}

Status NoRecords(const VariantPath& path) {
  return Status::Invalid("the document has no array or object of records at ", PathToString(path));
}

/// For the habits of other languages, which the parser only sees as a token out of place.
std::string_view HintAt(std::string_view text, size_t offset) {
  const auto starts = [&](std::string_view token) {
    return text.starts_with(token) || text.substr(offset).starts_with(token);
  };
  if (starts("//") || starts("/*") || starts("#")) return " (JSON has no comments)";
  if (starts("'") || starts("{'")) return " (JSON's strings are in double quotes)";
  const size_t before = text.substr(0, offset).find_last_not_of(" \t\r\n");
  const size_t closer = text.find_first_not_of(" \t\r\n", offset);
  const bool trails = before != std::string_view::npos && text[before] == ',' &&
                      closer != std::string_view::npos && IsCloser(text[closer]);
  return trails ? " (JSON allows no comma before a closing bracket)" : "";
}

/// The parser counts bytes, which is no help in a document of many lines.
Status Explained(const Status& error, std::string_view text, size_t offset, int64_t line) {
  offset = std::min(offset, text.size());
  const int64_t further = std::ranges::count(text.substr(0, offset), '\n');
  return error.WithMessage(error.message(),
                           further != 0 ? ", on line " + std::to_string(line + further) : "",
                           HintAt(text, offset));
}

int64_t BytesOfRows(const arrow::RecordBatch& rows) {
  return arrow::util::ReferencedBufferSize(rows).ValueOr(0);
}

Status CheckRowSize(const arrow::RecordBatch& rows, int64_t row) {
  // Even no rows refer to all of a dictionary.
  const int64_t bytes = BytesOfRows(*rows.Slice(row, 1)) - BytesOfRows(*rows.Slice(row, 0));
  if (bytes <= int64_t{kMaxDocumentBytes}) return Status::OK();
  return Status::Invalid("the row is larger than the limit of ", kMaxDocumentBytes >> 20, " MiB");
}

}  // namespace

ChunkParser::ChunkParser(const std::vector<std::string>& inputs,
                         const std::optional<VariantPath>& records, const ReadOptions& options,
                         RecentDeletes& deletes, DocumentSink& sink)
    : inputs_(inputs),
      records_(records),
      options_(options),
      sink_(sink),
      takes_as_is_(!options.strict && options.format != InputFormat::kDebezium &&
                   options.format != InputFormat::kMongo),
      parser_(options.key_order),
      rows_(options.key_order),
      record_(options.key_order),
      decoded_(options.key_order) {
  if (options.format == InputFormat::kDebezium) {
    debezium_ = std::make_unique<DebeziumDecoder>(options, deletes, decoding_changes_);
  }
}

JsonChanges ChunkParser::changes() const {
  JsonChanges changes = parser_.changes();
  AddChanges(changes, other_changes_);
  return changes;
}

Status ChunkParser::Parse(InputChunk& chunk, int64_t number) {
  Status status = chunk.fetch ? std::exchange(chunk.fetch, nullptr)(chunk) : Status::OK();
  if (!status.ok()) {
    status = WithContext(status, DescribePosition(inputs_, {chunk.input, chunk.start.line}));
  }
  rejects_.Clear();
  if (debezium_ != nullptr) debezium_->StartChunk(number);
  if (status.ok()) status = CatchExceptions([&] { return ParseDocuments(chunk); });
  if (debezium_ != nullptr) debezium_->EndChunk();
  return status.ok() ? sink_.EndChunk(number) : status;
}

Status ChunkParser::ParseDocuments(const InputChunk& chunk) {
  if (chunk.rows != nullptr) return ParseRows(chunk);
  counts_.text_bytes += std::ssize(chunk.text);
  sink_.StartChunk(chunk.text.size());
  if (chunk.frames.empty()) return ParseLines(chunk);
  for (const Frame& frame : chunk.frames) ARROW_RETURN_NOT_OK(ParseFrame(chunk, frame));
  return Status::OK();
}

Status ChunkParser::ParseLines(const InputChunk& chunk) {
  InputPosition position{chunk.input, chunk.start.line};
  for (std::string_view rest = chunk.text.view(); !rest.empty(); ++position.line) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (IsBlank(line)) continue;

    const Result<Variant> document = parser_.ParsePadded(line);
    if (!document.ok()) [[unlikely]] {
      Forget(line);
      return ParseUnframed(chunk, line.data() - chunk.text.data(), position.line);
    }
    if (const Status status = Add(*document, position); !status.ok()) [[unlikely]] {
      Forget(line);
      ARROW_RETURN_NOT_OK(
          Reject(status, position, line.substr(0, line.find_last_not_of('\r') + 1)));
    }
  }
  return Status::OK();
}

Status ChunkParser::ParseUnframed(const InputChunk& chunk, size_t at, int64_t line) {
  const FramingOptions plain;
  Framer framer(plain, {.line = line, .state = Framer::kPlain});
  while (const std::optional<Frame> frame = framer.Next(chunk.text.view(), at, TextEnd::kAll)) {
    ARROW_RETURN_NOT_OK(ParseFrame(chunk, *frame));
  }
  return Status::OK();
}

Status ChunkParser::ParseFrame(const InputChunk& chunk, const Frame& frame) {
  const std::string_view text = chunk.text.view().substr(frame.begin, frame.size);
  const int64_t byte = chunk.start.offset + static_cast<int64_t>(frame.begin) + 1;
  const InputPosition position{chunk.input, frame.line, frame.starts_line ? 0 : byte};
  if (const Status fault = FaultOfPart(frame, text); !fault.ok())
    return Reject(fault, position, text);
  const Result<Variant> document = parser_.ParsePadded(text);
  Status status;
  if (!document.ok()) {
    status = Explained(document.status(), text, parser_.error_offset(), frame.line);
  } else {
    status = frame.fault == Frame::Fault::kNone ? Add(*document, position)
             : frame.fault == Frame::Fault::kTwice
                 ? Status::Invalid("the wrapper has a duplicate key on the path to its records, ",
                                   "which --strict forbids")
                 : NoRecords(*records_);
    if (status.ok()) return status;
  }
  Forget(text);
  return Reject(status, position, text);
}

Status ChunkParser::FaultOfPart(const Frame& frame, std::string_view text) const {
  switch (frame.fault) {
    case Frame::Fault::kUnclosed:
      return Status::Invalid("the array or object around the documents is not closed; the input ",
                             "may be cut short");
    case Frame::Fault::kBeforeRecords:
      return WrapperCheck(*records_).Before(text);
    case Frame::Fault::kAfterRecords:
      return WrapperCheck(*records_).After(text);
    default:
      return Status::OK();
  }
}

Status ChunkParser::ParseRows(const InputChunk& chunk) {
  const bool are_rows = !records_ && debezium_ == nullptr && options_.format != InputFormat::kMongo;
  auto still_needed = ScannedDocuments(*chunk.rows, options_.table_columns);
  if (still_needed == nullptr && are_rows) still_needed = sink_.TakeColumns(*chunk.rows);
  ARROW_RETURN_NOT_OK(WithContext(
      rows_.Open(still_needed != nullptr ? *still_needed : *chunk.rows, chunk.start.offset),
      DescribeInput(inputs_[chunk.input])));
  const int64_t bytes = BytesOfRows(*chunk.rows);
  counts_.text_bytes += bytes;
  sink_.StartChunk(bytes);
  for (int64_t row = 0; row < chunk.rows->num_rows(); ++row) {
    const InputPosition position{chunk.input, chunk.start.offset + row + 1, InputPosition::kRow};
    const Status fits =
        bytes > int64_t{kMaxDocumentBytes} ? CheckRowSize(*chunk.rows, row) : Status::OK();
    const Result<Variant> document = fits.ok() ? rows_.At(row) : fits;
    // It has no text to be saved as.
    if (!document.ok()) return WithContext(document.status(), DescribePosition(inputs_, position));
    ARROW_RETURN_NOT_OK(AddRow(*document, position));
  }
  return Status::OK();
}

Status ChunkParser::AddRow(const Variant& row, InputPosition position) {
  const auto settle = [&](const Status& status, VariantValue value) {
    if (status.ok()) return status;
    ByteBuffer json;
    ARROW_RETURN_NOT_OK(WriteJson(json, row.metadata, value));
    return Reject(status, position, json.view());
  };
  if (!records_) return settle(Add(row, position), row.value);

  ARROW_ASSIGN_OR_RAISE(const auto found, FindPath(row.metadata, row.value, *records_));
  if (found && found->type() == VariantType::kNull) return Status::OK();
  if (!found || !IsContainer(found->type())) return settle(NoRecords(*records_), row.value);
  const bool is_one = found->type() == VariantType::kObject;
  for (uint32_t i = 0; i < (is_one ? 1 : found->AsContainer().size()); ++i) {
    ARROW_ASSIGN_OR_RAISE(const VariantValue record, is_one ? *found : found->AsContainer().At(i));
    // With a dictionary of its own. Decoders write into another builder.
    record_.Reset();
    ARROW_RETURN_NOT_OK(record_.AppendCopy(row.metadata, record));
    ARROW_ASSIGN_OR_RAISE(const Variant document, Built(record_));
    ARROW_RETURN_NOT_OK(settle(Add(document, position), record));
  }
  return Status::OK();
}

Status ChunkParser::Interpret(const Variant& document, InputPosition position) {
  decoding_changes_ = {};
  std::optional<Variant> plain;
  std::optional<Change> change;
  if (options_.format == InputFormat::kMongo) {
    decoded_.Reset();
    ARROW_RETURN_NOT_OK(DecodeExtendedJson(decoded_, document, decoding_changes_));
    ARROW_ASSIGN_OR_RAISE(plain, Built(decoded_));
  } else if (debezium_ == nullptr) {
    plain = document;
  } else if (options_.keeps_envelopes) {
    ARROW_ASSIGN_OR_RAISE(plain, debezium_->DecodeEvent(document));
  } else {
    ARROW_ASSIGN_OR_RAISE(change, debezium_->DecodeChange(document));
  }
  if (options_.strict) ARROW_RETURN_NOT_OK(CheckExact());
  if (plain) ARROW_RETURN_NOT_OK(sink_.Add(*plain, position));
  if (change) ARROW_RETURN_NOT_OK(sink_.AddChange(*change, position));
  counts_.skipped += int{!plain && !change};
  AddChanges(other_changes_, decoding_changes_);
  return Status::OK();
}

Status ChunkParser::CheckExact() const {
  // No earlier document has been let through with a change.
  JsonChanges own = changes();
  AddChanges(own, decoding_changes_);
  const char* cause = own.rounded_numbers != 0 ? "a number is too long or too large to keep exactly"
                      : own.dropped_fields != 0  ? "an object has a duplicate key"
                      : own.lone_surrogates != 0 ? "a string has half a surrogate pair"
                                                 : nullptr;
  return cause == nullptr ? Status::OK() : Status::Invalid(cause, ", which --strict forbids");
}

void ChunkParser::Forget(std::string_view text) {
  // Parsing it again shows what it adds, at no cost to good documents.
  AddChanges(other_changes_, parser_.changes(), 2);
  ARROW_UNUSED(parser_.ParsePadded(text));
  AddChanges(other_changes_, parser_.changes(), -2);
}

Status ChunkParser::Reject(const Status& cause, InputPosition position, std::string_view text) {
  if (options_.rejects.empty() || !cause.IsInvalid()) {
    return WithContext(cause, DescribePosition(inputs_, position));
  }
  WriteReject(rejects_, inputs_[position.input], position, cause.message(), text);
  ++counts_.rejected;
  return Status::OK();
}

}  // namespace varlake
