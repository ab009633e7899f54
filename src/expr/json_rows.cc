#include "varlake/expr/json_rows.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <string>

#include "varlake/expr/cell_encoder.h"
#include "varlake/variant/json_writer.h"

namespace varlake {
namespace {

void WriteIntegerText(ByteBuffer& out, Int128 value) {
  constexpr size_t kLongest = 20;
  char* first = out.Extend(kLongest);
  const auto written = value < 0
                           ? std::to_chars(first, first + kLongest, static_cast<int64_t>(value))
                           : std::to_chars(first, first + kLongest, static_cast<uint64_t>(value));
  out.Truncate(written.ptr - out.data());
}

/// A Variant's time stops at microseconds, which would lose digits here.
Status WriteTime(ByteBuffer& out, Int128 since_midnight) {
  if (since_midnight < 0 || since_midnight >= kNanosPerDay) {
    return Status::Invalid("a time lies outside the day");
  }
  const auto nanos = static_cast<int64_t>(since_midnight);
  const int64_t seconds = nanos / kNanosPerSecond;
  char* first = out.Extend(sizeof("\"00:00:00.000000000"));
  char* end = fmt::format_to(first, "\"{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60,
                             seconds % 60, nanos % kNanosPerSecond);
  while (end[-1] == '0') --end;
  if (end[-1] == '.') --end;
  out.Truncate(end - out.data());
  out.AppendByte('"');
  return Status::OK();
}

Status WriteAsVariant(ByteBuffer& out, const Cells& cells, int64_t row) {
  thread_local ByteBuffer encoded;
  encoded.Clear();
  ARROW_RETURN_NOT_OK(EncodeScalar(encoded, cells, row));
  ARROW_ASSIGN_OR_RAISE(const VariantValue value, VariantValue::Make(encoded.view()));
  return WriteJson(out, VariantMetadata(), value);
}

Status WriteStruct(ByteBuffer& out, const Cells& cells, int64_t row) {
  out.AppendByte('{');
  for (const Cells& member : cells.children()) {
    if (&member != cells.children().data()) out.AppendByte(',');
    WriteJsonString(out, member.name());
    out.AppendByte(':');
    ARROW_RETURN_NOT_OK(WriteCellJson(out, member, row));
  }
  out.AppendByte('}');
  return Status::OK();
}

Status WriteList(ByteBuffer& out, const Cells& cells, int64_t row) {
  out.AppendByte('[');
  const auto [begin, end] = cells.Entries(row);
  for (int64_t element = begin; element < end; ++element) {
    if (element != begin) out.AppendByte(',');
    ARROW_RETURN_NOT_OK(WriteCellJson(out, cells.children()[0], element));
  }
  out.AppendByte(']');
  return Status::OK();
}

Status WriteKey(ByteBuffer& out, const Cells& keys, int64_t entry) {
  if (keys.type() == CellType::kText && !keys.IsNull(entry)) {
    WriteJsonString(out, keys.Bytes(entry));
    return Status::OK();
  }
  ByteBuffer text;
  ARROW_RETURN_NOT_OK(WriteCellText(text, keys, entry));
  WriteJsonString(out, text.view());
  return Status::OK();
}

Status WriteMap(ByteBuffer& out, const Cells& cells, int64_t row) {
  out.AppendByte('{');
  const auto [begin, end] = cells.Entries(row);
  for (int64_t entry = begin; entry < end; ++entry) {
    if (entry != begin) out.AppendByte(',');
    ARROW_RETURN_NOT_OK(WriteKey(out, cells.children()[0], entry));
    out.AppendByte(':');
    ARROW_RETURN_NOT_OK(WriteCellJson(out, cells.children()[1], entry));
  }
  out.AppendByte('}');
  return Status::OK();
}

/// What stands before each column's value: `"a":`, `,"b":`...
std::vector<std::string> KeysOf(const std::vector<Cells>& columns) {
  std::vector<std::string> keys;
  for (const Cells& column : columns) {
    ByteBuffer key;
    if (!keys.empty()) key.AppendByte(',');
    WriteJsonString(key, column.name());
    key.AppendByte(':');
    keys.emplace_back(key.view());
  }
  return keys;
}

}  // namespace

Status WriteCellJson(ByteBuffer& out, const Cells& cells, int64_t row) {
  if (cells.IsNull(row)) {
    out.Append("null");
    return Status::OK();
  }
  switch (cells.type()) {
    case CellType::kBoolean:
      out.Append(cells.Boolean(row) ? "true" : "false");
      return Status::OK();
    case CellType::kInteger:
      WriteIntegerText(out, cells.Integer(row));
      return Status::OK();
    case CellType::kDecimal:
    case CellType::kWideDecimal:
      cells.WriteDecimalText(out, row);
      return Status::OK();
    case CellType::kText:
      WriteJsonString(out, cells.Bytes(row));
      return Status::OK();
    case CellType::kTime:
      return WriteTime(out, cells.Integer(row) * cells.unit());
    case CellType::kVariant: {
      ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
      return WriteJson(out, variant.metadata, variant.value);
    }
    case CellType::kStruct:
      return WriteStruct(out, cells, row);
    case CellType::kList:
      return WriteList(out, cells, row);
    case CellType::kMap:
      return WriteMap(out, cells, row);
    default:
      return WriteAsVariant(out, cells, row);
  }
}

Status WriteCellText(ByteBuffer& out, const Cells& cells, int64_t row) {
  if (cells.type() == CellType::kText && !cells.IsNull(row)) {
    out.Append(cells.Bytes(row));
    return Status::OK();
  }
  const size_t start = out.size();
  ARROW_RETURN_NOT_OK(WriteCellJson(out, cells, row));
  // Dates, times, base64 and NaN come in quotes, but never with an escape.
  if (cells.type() != CellType::kVariant && out.data()[start] == '"') {
    std::memmove(out.data() + start, out.data() + start + 1, out.size() - start - 2);
    out.Truncate(out.size() - 2);
  }
  return Status::OK();
}

Result<std::vector<Cells>> CellsOf(const arrow::RecordBatch& batch) {
  std::vector<Cells> columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          Cells::Make(*batch.schema()->field(i), batch.column(i)));
  }
  return columns;
}

Status WriteJsonLines(ByteBuffer& out, const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> columns, CellsOf(batch));
  const std::vector<std::string> keys = KeysOf(columns);
  const int64_t rows = batch.num_rows();
  for (int64_t row = 0; row < rows; ++row) {
    const size_t start = out.size();
    out.AppendByte('{');
    for (size_t i = 0; i < columns.size(); ++i) {
      out.Append(keys[i]);
      const Status status = WriteCellJson(out, columns[i], row);
      if (!status.ok()) [[unlikely]] {
        out.Truncate(start);
        return WithContext(status, "column ", Quoted(columns[i].name()));
      }
    }
    out.Append("}\n");
  }
  return Status::OK();
}

}  // namespace varlake
