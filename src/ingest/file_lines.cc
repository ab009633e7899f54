#include "varlake/ingest/file_lines.h"

#include <arrow/io/interfaces.h>

#include <algorithm>
#include <utility>

#include "varlake/ingest/lines.h"
#include "varlake/util/parallel.h"
#include "varlake/variant/json_parser.h"

namespace varlake {
namespace {

Status ReadWhole(arrow::io::RandomAccessFile& file, int64_t offset, size_t size, ByteBuffer& out) {
  out.Clear();
  ARROW_ASSIGN_OR_RAISE(const int64_t count,
                        file.ReadAt(offset, static_cast<int64_t>(size), out.Extend(size)));
  if (std::cmp_equal(count, size)) return Status::OK();
  return Status::IOError("the file became shorter while it was read");
}

}  // namespace

size_t FileLines::FindEnd(int64_t offset, size_t most) {
  for (const size_t wanted : {size_t{4} << 10, size_t{32} << 10, size_t{256} << 10}) {
    const size_t size = std::min(wanted, most);
    // What is wrong is for a read in sequence to say, when it gets there.
    if (!ReadWhole(*file_, offset + static_cast<int64_t>(most - size), size, end_).ok()) break;
    if (const size_t boundary = FindLastBoundary(end_.view())) return most - size + boundary;
  }
  return 0;
}

size_t FileLines::Cut(InputChunk& chunk, size_t least, size_t most) {
  const size_t size = FindEnd(chunk.start.offset, most);
  if (size <= least) return 0;
  const auto next_line = std::make_shared<std::promise<int64_t>>();
  chunk.fetch = [file = file_, size, most, next_line,
                 first_line = std::exchange(next_line_, next_line->get_future())](InputChunk& own) {
    int64_t lines = 0;
    // The chunks after this one wait for their line, whatever becomes of it.
    Status status = CatchExceptions([&] {
      own.text.Clear();
      own.text.Reserve(most + JsonParser::kPadding);
      ARROW_RETURN_NOT_OK(ReadWhole(*file, own.start.offset, size, own.text));
      Pad(own.text);
      lines = CountLines(own.text.view());
      return Status::OK();
    });
    if (first_line.valid()) own.start.line = first_line.get();
    next_line->set_value(own.start.line + lines);
    return status;
  };
  return size;
}

std::optional<int64_t> FileLines::TakeLine() {
  if (!next_line_.valid()) return std::nullopt;
  return std::exchange(next_line_, {}).get();
}

}  // namespace varlake
