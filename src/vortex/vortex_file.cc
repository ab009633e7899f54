#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "varlake/storage/storage.h"
#include "varlake/vortex.h"
#include "varlake/vortex/footer.h"
#include "varlake/vortex/paged_column.h"

namespace varlake {
namespace {

Result<std::shared_ptr<const vortex::Footer>> ReadFooter(const vortex::InputPtr& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  return vortex::Footer::Read(std::make_unique<vortex::Source>(
      [file]() -> Result<vortex::InputPtr> { return file; }, size, std::make_shared<ReadMeter>()));
}

/// Where the chunks of a column end among some of its rows, counted from the first of those.
std::vector<int64_t> ChunkEnds(const vortex::Footer& footer, int index, vortex::RowRange rows) {
  const std::vector<size_t> members = footer.MembersOf(index);
  std::vector<int64_t> ends = {rows.length};
  footer.layout->VisitChunks({members}, rows, 0, [&](const vortex::Chunk& chunk) {
    if (chunk.rows.end() < rows.end()) ends.push_back(chunk.rows.end() - rows.offset);
  });
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

/// Its rows count from `first`.
vortex::FetchRows Fetcher(std::shared_ptr<const vortex::Footer> footer, int index, int64_t first) {
  return [footer = std::move(footer), index, first](int64_t offset, int64_t length) -> lazy::Made {
    const std::vector<size_t> members = footer->MembersOf(index);
    std::vector<vortex::Pin> pins;
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values,
                          footer->layout->Read({members}, {first + offset, length}, pins));
    footer->recent.Keep(pins);
    return AsDeclared(std::move(values), footer->columns.children[index]);
  };
}

}  // namespace

Result<VortexFile> VortexFile::Open(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto file, storage->OpenForRead(path));
  ARROW_ASSIGN_OR_RAISE(auto footer, WithContext(ReadFooter(file), path));
  return VortexFile(std::move(footer), path);
}

Result<VortexFile> VortexFile::Open(const std::shared_ptr<arrow::io::RandomAccessFile>& file) {
  ARROW_ASSIGN_OR_RAISE(auto footer, ReadFooter(file));
  return VortexFile(std::move(footer), "Vortex file");
}

const std::shared_ptr<arrow::Schema>& VortexFile::schema() const { return footer_->schema; }
int64_t VortexFile::num_rows() const { return footer_->layout->num_rows(); }

Status VortexFile::CheckColumn(int index) const {
  if (index >= 0 && index < schema()->num_fields()) return Status::OK();
  return Status::IndexError(name_, ": there is no column ", index);
}

Result<LazyArrayPtr> VortexFile::Column(int index, int64_t offset, int64_t length) const {
  ARROW_RETURN_NOT_OK(CheckColumn(index));
  if (offset < 0 || length < 0 || length > num_rows() - offset) {
    return Status::IndexError(name_, ": ", length, " rows from ", offset, " on are not among its ",
                              num_rows());
  }
  // Even a chunk that is only a constant takes about a kilobyte.
  constexpr size_t kMostKeptChunks = 128;
  const auto fetch = [read = Fetcher(footer_, index, offset), file = name_,
                      column = Quoted(footer_->columns.names[index])](int64_t first,
                                                                      int64_t count) {
    return WithContext(read(first, count), file, ": column ", column);
  };
  std::vector<int64_t> ends = ChunkEnds(*footer_, index, {offset, length});
  if (ends.size() <= kMostKeptChunks) return fetch(0, length);
  return vortex::PagedColumn(schema()->field(index)->type(), std::move(ends), fetch);
}

Result<std::shared_ptr<arrow::RecordBatch>> VortexFile::Take(
    std::span<const int64_t> rows, const std::vector<int>& columns) const {
  if (std::ranges::any_of(rows, [&](int64_t row) { return row < 0 || row >= num_rows(); })) {
    return Status::IndexError(name_, ": a row is not among its ", num_rows());
  }
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (int i = 0; i < (columns.empty() ? schema()->num_fields() : std::ssize(columns)); ++i) {
    const int index = columns.empty() ? i : columns[i];
    ARROW_RETURN_NOT_OK(CheckColumn(index));
    fields.push_back(schema()->field(index));
    // So that chunks without a row are not fetched, and one is in memory at once.
    const LazyArrayPtr column =
        vortex::PagedColumn(fields.back()->type(), ChunkEnds(*footer_, index, {0, num_rows()}),
                            Fetcher(footer_, index, 0));
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), WithContext(column->Take(rows), name_, ": column ",
                                                             Quoted(fields.back()->name())));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), std::move(arrays));
}

}  // namespace varlake
