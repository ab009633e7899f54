#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "varlake/storage/storage.h"
#include "varlake/vortex.h"
#include "varlake/vortex/footer.h"

namespace varlake {
namespace {

Result<std::shared_ptr<const vortex::Footer>> ReadFooter(const vortex::InputPtr& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  return vortex::Footer::Read(std::make_unique<vortex::Source>(
      [file]() -> Result<vortex::InputPtr> { return file; }, size, std::make_shared<ReadMeter>()));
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
  const std::vector<size_t> members = footer_->MembersOf(index);
  std::vector<vortex::Pin> pins;
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values,
                        WithContext(footer_->layout->Read({members}, {offset, length}, pins), name_,
                                    ": column ", Quoted(footer_->columns.names[index])));
  footer_->recent.Keep(pins);
  return AsDeclared(std::move(values), footer_->columns.children[index]);
}

/// `rows` ascend.
Result<std::shared_ptr<arrow::Array>> VortexFile::TakeFrom(int index,
                                                           std::span<const int64_t> rows) const {
  if (rows.empty()) return arrow::MakeEmptyArray(schema()->field(index)->type());
  const std::vector<size_t> members = footer_->MembersOf(index);
  std::set<int64_t> ends = {num_rows()};
  footer_->layout->VisitChunks({members}, {rows.front(), rows.back() + 1 - rows.front()}, 0,
                               [&](const vortex::Chunk& chunk) { ends.insert(chunk.rows.end()); });
  // A chunk at a time, so that those without a row are not fetched, and one is in memory at once.
  arrow::ArrayVector parts;
  for (auto first = rows.begin(); first != rows.end();) {
    const int64_t end = *ends.upper_bound(*first);
    std::vector<int64_t> inside(first, std::lower_bound(first, rows.end(), end));
    for (int64_t& row : inside) row -= *first;
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr chunk, Column(index, *first, end - *first));
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), WithContext(chunk->Take(inside), name_, ": column ",
                                                            Quoted(footer_->columns.names[index])));
    first += std::ssize(inside);
  }
  return parts.size() == 1 ? parts[0] : arrow::Concatenate(parts);
}

Result<std::shared_ptr<arrow::RecordBatch>> VortexFile::Take(
    std::span<const int64_t> rows, const std::vector<int>& columns) const {
  std::vector<int64_t> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted);
  if (!sorted.empty() && (sorted.front() < 0 || sorted.back() >= num_rows())) {
    return Status::IndexError(name_, ": a row is not among its ", num_rows());
  }
  std::vector<int64_t> places;
  if (!std::ranges::is_sorted(rows)) {
    for (const int64_t row : rows)
      places.push_back(std::ranges::lower_bound(sorted, row) - sorted.begin());
  }
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (int i = 0; i < (columns.empty() ? schema()->num_fields() : std::ssize(columns)); ++i) {
    const int index = columns.empty() ? i : columns[i];
    ARROW_RETURN_NOT_OK(CheckColumn(index));
    fields.push_back(schema()->field(index));
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), TakeFrom(index, sorted));
    if (places.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr taken, lazy::FromArrow(arrays.back()));
    ARROW_ASSIGN_OR_RAISE(arrays.back(), taken->Take(places));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), std::move(arrays));
}

}  // namespace varlake
