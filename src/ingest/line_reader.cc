#include "varlake/ingest/line_reader.h"

#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <algorithm>

#include "varlake/ingest/input_stream.h"
#include "varlake/storage/storage.h"
#include "varlake/util/limits.h"
#include "varlake/variant/json_parser.h"

namespace varlake {
namespace {

using namespace std::string_view_literals;

int64_t CountLines(std::string_view text) {
  int64_t lines = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    ++lines;
  }
  return lines;
}

}  // namespace

std::string DescribePosition(const std::vector<std::string>& inputs, InputPosition position) {
  const std::string& name = inputs[position.input];
  return fmt::format("{}: line {}", name == "-" ? "standard input" : name, position.line);
}

Result<LineReader> LineReader::Open(std::vector<std::string> inputs, size_t chunk_bytes) {
  LineReader reader;
  for (const std::string& input : inputs) {
    int64_t size = 0;
    if (input != "-") {
      ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(input));
      ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(input));
      if (!entry) return Status::IOError(input, ": no such file");
      if (entry->is_folder) return Status::IOError(input, " is a folder; name the files in it");
      size = entry->size;
    }
    // A pipe shows as empty.
    reader.total_size_ =
        reader.total_size_ && size != 0 ? std::optional(*reader.total_size_ + size) : std::nullopt;
  }
  reader.inputs_ = std::move(inputs);
  reader.chunk_bytes_ = chunk_bytes;
  return reader;
}

std::optional<double> LineReader::fraction_read() const {
  if (total_size_.value_or(0) == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(meter_->bytes()) / static_cast<double>(*total_size_));
}

Result<bool> LineReader::Next(TextChunk& chunk) {
  while (position_.input < inputs_.size()) {
    const bool is_first = stream_ == nullptr;
    if (is_first) {
      ARROW_ASSIGN_OR_RAISE(stream_, OpenInput(inputs_[position_.input], meter_));
    }
    Result<bool> more = ReadLines(chunk.text);
    if (more.ok() && is_first) {
      if (const Status status = CheckEncoding(chunk.text); !status.ok()) more = status;
    }
    ARROW_RETURN_NOT_OK(WithContext(more.status(), DescribePosition(inputs_, position_)));

    chunk.start = position_;
    if (*more) {
      position_.line += CountLines(chunk.text.view());
    } else {
      stream_ = nullptr;
      position_ = {.input = position_.input + 1, .line = 1};
    }
    if (chunk.text.empty()) continue;
    chunk.text.AppendZeros(JsonParser::kPadding);
    chunk.text.Truncate(chunk.text.size() - JsonParser::kPadding);
    return true;
  }
  return false;
}

Result<bool> LineReader::ReadLines(ByteBuffer& text) {
  text.Clear();
  text.Append(unfinished_line_);
  unfinished_line_.clear();
  while (text.size() <= kMaxDocumentBytes) {
    const size_t known = text.size();
    ARROW_ASSIGN_OR_RAISE(const int64_t count, stream_->Read(static_cast<int64_t>(chunk_bytes_),
                                                             text.Extend(chunk_bytes_)));
    text.Truncate(known + count);
    if (static_cast<size_t>(count) < chunk_bytes_) return false;

    const size_t last_newline = text.view().substr(known).rfind('\n');
    if (last_newline == std::string_view::npos) continue;
    unfinished_line_ = text.view().substr(known + last_newline + 1);
    text.Truncate(known + last_newline + 1);
    return true;
  }
  return Status::Invalid("the line is longer than the limit of ", kMaxDocumentBytes >> 20, " MiB");
}

Status LineReader::CheckEncoding(ByteBuffer& text) {
  const std::string_view start = text.view().substr(0, 4);
  if (start.starts_with("\xFF\xFE"sv) || start.starts_with("\xFE\xFF"sv) ||
      start.substr(0, 2).find('\0') != std::string_view::npos) {
    return Status::Invalid("the text is UTF-16 or UTF-32; convert it to UTF-8, as iconv does");
  }
  if (start == "PAR1") return Status::Invalid("this is a Parquet file, not JSON Lines");
  if (start.starts_with("\xEF\xBB\xBF"sv)) std::memset(text.data(), ' ', 3);
  return Status::OK();
}

}  // namespace varlake
