#include "varlake/vortex/reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "varlake/vortex/arrays/nested.h"
#include "varlake/vortex/batch_reader.h"
#include "varlake/vortex/footer.h"

namespace varlake {
namespace vortex {
namespace {

constexpr double kBatchBytes = 8 << 20;
constexpr int64_t kMostBatchRows = 65'536;
constexpr int64_t kFewestAlignedRows = 4096;

constexpr int64_t kSmallGroupRows = 64 << 10;
constexpr int64_t kLargeGroupRows = 128 << 10;
constexpr int64_t kMostPlainGroups = 1 << 16;

bool HasVariant(const DType& type) {
  return type.kind == DType::Kind::kVariant || std::ranges::any_of(type.children, HasVariant);
}

/// Vortex has no row groups: each column is cut in its own places. A group ends where most of them
/// do, and wherever a chunk of Variants does, since the next may be shredded otherwise.
std::vector<RowRange> PlanRowGroups(const Layout& layout) {
  const int64_t total = layout.num_rows();
  std::map<int64_t, int> chunks_ending;
  std::set<int64_t> firm_ends = {total};
  layout.VisitChunks({}, {0, total}, 0, [&](const Chunk& chunk) {
    ++chunks_ending[chunk.rows.end()];
    if (HasVariant(*chunk.type)) firm_ends.insert(chunk.rows.end());
  });
  const int64_t largest = std::max(kLargeGroupRows, total / kMostPlainGroups);
  std::vector<RowRange> groups;
  for (int64_t start = 0; start < total; start = groups.back().end()) {
    int64_t end = *firm_ends.upper_bound(start);
    if (end - start > largest) {
      end = start + largest;
      int most = 0;
      const auto last = chunks_ending.upper_bound(end);
      for (auto it = chunks_ending.lower_bound(start + kSmallGroupRows); it != last; ++it) {
        if (it->second >= most) std::tie(end, most) = *it;
      }
    }
    groups.push_back({start, end - start});
  }
  return groups;
}

Result<std::shared_ptr<arrow::RecordBatch>> Flattened(const StoredBatch& stored,
                                                      const DType& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [use, values] : stored.encoded) {
    const std::string& name = use.column[0];
    fields.push_back(StoredField(name, columns.children[*FindField(columns, name)], *values));
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(),
                          WithContext(values->Flatten(), "column ", Quoted(name)));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), stored.flat->num_rows(),
                                  std::move(arrays));
}

Result<std::shared_ptr<arrow::Schema>> ShreddedSchemaOf(const Footer& footer) {
  arrow::FieldVector fields = footer.schema->fields();
  for (size_t i = 0; i < fields.size() && footer.layout->num_rows() != 0; ++i) {
    if (!HasVariant(footer.columns.children[i])) continue;
    const std::vector<size_t> members = footer.MembersOf(i);
    std::vector<Pin> pins;
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr first,
                          footer.layout->Read({members, {.shows_layout = true}}, {0, 1}, pins));
    fields[i] = fields[i]->WithType(first->type());
  }
  return arrow::schema(fields);
}

class VortexRowGroup final : public RowGroup {
 public:
  VortexRowGroup(std::shared_ptr<const Footer> footer, std::string name, RowRange rows)
      : footer_(std::move(footer)), name_(std::move(name)), rows_(rows) {}

  const std::string& file_name() const override { return name_; }
  int64_t first_row() const override { return rows_.offset; }
  int64_t num_rows() const override { return rows_.length; }

  ValueRange RangeOf(const ColumnUse& use) const override {
    const UsedColumn column = UsedColumn::Find(*footer_, use);
    if (column.type == nullptr) return {.all_null = column.is_absent};
    if (!use.path.empty() && column.type->kind != DType::Kind::kVariant) return {};
    return footer_->layout->RangeOf(column.AsTarget(use), rows_);
  }

  std::unique_ptr<Statistics> StatisticsOfPart(int64_t offset, int64_t length) const override {
    return std::make_unique<VortexRowGroup>(footer_, name_,
                                            RowRange{rows_.offset + offset, length});
  }

  int64_t BatchRows(std::span<const ColumnUse> uses) const override {
    const Wanted wanted = WantedBy(*footer_, uses);
    double bytes = 1;
    uint64_t starts = 0;
    for (size_t i = 0; i < footer_->columns.names.size(); ++i) {
      const Wanted* part = wanted.Member(footer_->columns.names[i]);
      if (part == nullptr) continue;
      const std::vector<size_t> members = footer_->MembersOf(i);
      footer_->layout->VisitChunks({members, {.wanted = part}}, rows_, 0, [&](const Chunk& chunk) {
        const int64_t first = std::max(chunk.rows.offset, rows_.offset);
        const auto rows = static_cast<double>(std::min(chunk.rows.end(), rows_.end()) - first);
        // A guess at what it takes in Arrow.
        bytes += rows * (4 + 3 * chunk.bytes_per_row);
        if ((first - rows_.offset) % kFewestAlignedRows == 0) starts |= first - rows_.offset;
      });
    }
    const double fitting = static_cast<double>(rows_.length) * kBatchBytes / bytes;
    const auto rows = static_cast<int64_t>(
        std::bit_floor(static_cast<uint64_t>(std::clamp<double>(fitting, 1, kMostBatchRows))));
    // A batch that lies within one chunk of each column needs no concatenation.
    const auto divisor = static_cast<int64_t>(starts & -starts);
    return divisor != 0 ? std::min(rows, divisor) : rows;
  }

  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    const auto reader = std::make_shared<BatchReader>(footer_, rows_, uses, batch_rows, false);
    const auto next = [reader, footer = footer_]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
      if (reader->at_end()) return nullptr;
      ARROW_ASSIGN_OR_RAISE(const StoredBatch stored, reader->Next());
      return Flattened(stored, footer->columns);
    };
    // The stored types show only as the batches are read.
    return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next),
                                                      footer_->schema);
  }

  Result<std::unique_ptr<StoredBatchReader>> ReadEncoded(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    return std::make_unique<BatchReader>(footer_, rows_, uses, batch_rows, true);
  }

 private:
  std::shared_ptr<const Footer> footer_;
  std::string name_;
  RowRange rows_;
};

}  // namespace
}  // namespace vortex

Result<ColumnarFile> OpenVortex(FileRange range, const std::shared_ptr<ReadMeter>& meter) {
  const std::string path = range.path;
  const int64_t size = range.length;
  auto source = std::make_unique<vortex::Source>(
      [range = std::move(range), meter] { return range.Open(meter); }, size, meter);
  ARROW_ASSIGN_OR_RAISE(const auto footer,
                        WithContext(vortex::Footer::Read(std::move(source)), path));
  for (size_t i = 0; i < footer->columns.names.size(); ++i) {
    for (const std::string& leaf :
         LeafNames(footer->columns.children[i], {.name = footer->columns.names[i]})) {
      meter->AddColumn(leaf, 0);
    }
  }
  ColumnarFile file{.schema = footer->schema, .read_shredded_schema = [footer, path] {
                      return WithContext(vortex::ShreddedSchemaOf(*footer), path);
                    }};
  for (const vortex::RowRange rows : vortex::PlanRowGroups(*footer->layout)) {
    file.row_groups.push_back(std::make_shared<vortex::VortexRowGroup>(footer, path, rows));
  }
  return file;
}

}  // namespace varlake
