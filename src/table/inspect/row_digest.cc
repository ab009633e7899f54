#include "varlake/table/inspect/row_digest.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>

#include "varlake/expr/cells.h"
#include "varlake/expr/json_rows.h"
#include "varlake/util/hash.h"
#include "varlake/variant/member_reader.h"

namespace varlake {
namespace {

/// Writes values so that equal ones, and no others, give equal bytes.
class CanonicalWriter {
 public:
  Status Write(const Cells& cells, int64_t row) {
    out_.AppendByte(cells.IsNull(row) ? 0 : 1);
    if (cells.IsNull(row)) return Status::OK();
    switch (cells.type()) {
      case CellType::kVariant: {
        ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
        return Write(variant.metadata, variant.value, 0);
      }
      case CellType::kStruct:
        return WriteMembers(cells, row);
      case CellType::kList:
      case CellType::kMap:
        return WriteEntries(cells, cells.Entries(row));
      case CellType::kText:
      case CellType::kBinary:
        WriteBytes(cells.Bytes(row));
        return Status::OK();
      default:
        ARROW_RETURN_NOT_OK(WriteCellJson(out_, cells, row));
        out_.AppendByte(0);
        return Status::OK();
    }
  }

  RowDigest Finish() {
    const XXH128_hash_t hash = XXH3_128bits(out_.data(), out_.size());
    out_.Clear();
    return {hash.low64, hash.high64};
  }

 private:
  using Member = std::pair<std::string_view, VariantValue>;

  void WriteBytes(std::string_view bytes) {
    out_.AppendValue(static_cast<uint32_t>(bytes.size()));
    out_.Append(bytes);
  }

  Status WriteMembers(const Cells& cells, int64_t row) {
    for (const Cells& member : cells.children()) ARROW_RETURN_NOT_OK(Write(member, row));
    return Status::OK();
  }

  Status WriteEntries(const Cells& cells, Cells::Range range) {
    std::vector<int64_t> entries;
    for (int64_t entry = range.begin; entry < range.end; ++entry) entries.push_back(entry);
    // The keys of a map in a Hudi table are strings.
    if (cells.type() == CellType::kMap) {
      std::ranges::sort(entries, {},
                        [&](int64_t entry) { return cells.children()[0].Bytes(entry); });
    }
    out_.AppendValue(entries.size());
    for (const int64_t entry : entries) ARROW_RETURN_NOT_OK(WriteMembers(cells, entry));
    return Status::OK();
  }

  Status Write(const VariantMetadata& metadata, VariantValue value, size_t depth) {
    const VariantType type = value.type();
    if (IsInteger(type) || IsDecimal(type)) {
      const Decimal number =
          IsInteger(type) ? Decimal{value.AsInt(), 0} : WithoutTrailingZeros(value.AsDecimal());
      out_.AppendValue(VariantType::kDecimal16);
      out_.AppendValue(number.unscaled);
      out_.AppendValue(number.scale);
      return Status::OK();
    }
    out_.AppendValue(type);
    if (IsContainer(type)) return WriteContainer(metadata, value, depth);
    WriteBytes(type == VariantType::kString ? value.AsBytes() : value.bytes());
    return Status::OK();
  }

  Status WriteContainer(const VariantMetadata& metadata, VariantValue value, size_t depth) {
    if (depth >= size_t{kMaxDepth}) return NestedTooDeep();
    if (depth == members_.size()) members_.emplace_back();
    std::vector<Member>& members = members_[depth];
    MemberReader reader(value);
    members.assign(reader.size(), {});
    for (uint32_t i = 0; i < reader.size(); ++i) {
      if (!reader.Read(i, &members[i].second)) return reader.WhyMalformed(i);
      if (value.type() == VariantType::kArray) continue;
      ARROW_ASSIGN_OR_RAISE(members[i].first, metadata.Key(reader.FieldId(i)));
    }
    if (!std::ranges::is_sorted(members, {}, &Member::first)) {
      std::ranges::sort(members, {}, &Member::first);
    }
    out_.AppendValue(reader.size());
    for (const auto& [name, member] : members) {
      WriteBytes(name);
      ARROW_RETURN_NOT_OK(Write(metadata, member, depth + 1));
    }
    return Status::OK();
  }

  ByteBuffer out_;
  /// Scratch space for each depth.
  std::deque<std::vector<Member>> members_;
};

}  // namespace

Status DigestRows(const arrow::RecordBatch& rows, const arrow::Schema& columns,
                  std::vector<RowDigest>& digests) {
  std::vector<Cells> cells;
  for (const auto& field : columns.fields()) {
    const int index = rows.schema()->GetFieldIndex(field->name());
    ARROW_ASSIGN_OR_RAISE(cells.emplace_back(),
                          Cells::Make(*rows.schema()->field(index), rows.column(index)));
  }
  CanonicalWriter writer;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    for (const Cells& column : cells) ARROW_RETURN_NOT_OK(writer.Write(column, row));
    digests.push_back(writer.Finish());
  }
  return Status::OK();
}

}  // namespace varlake
