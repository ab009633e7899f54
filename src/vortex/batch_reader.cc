#include "varlake/vortex/batch_reader.h"

#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace varlake::vortex {

UsedColumn UsedColumn::Find(const Footer& footer, const ColumnUse& use) {
  UsedColumn column{.type = &footer.columns};
  for (const std::string& name : use.column) {
    const std::optional<size_t> index = FindField(*column.type, name);
    if (!index) return {.is_absent = column.type->kind == DType::Kind::kStruct};
    if (column.type == &footer.columns) {
      column.members = footer.MembersOf(*index);
    } else {
      column.members.push_back(*index);
    }
    column.type = &column.type->children[*index];
  }
  return column;
}

Target UsedColumn::AsTarget(const ColumnUse& use) const {
  return {.members = members,
          .request = {.name = fmt::to_string(fmt::join(use.column, "."))},
          .typed_path = use.path.empty() ? nullptr : &use.path};
}

Wanted WantedBy(const Footer& footer, std::span<const ColumnUse> uses) {
  Wanted wanted;
  for (const ColumnUse& use : uses) wanted.Add(footer.columns, use.column, use.path);
  return wanted;
}

BatchReader::BatchReader(std::shared_ptr<const Footer> footer, RowRange rows,
                         std::span<const ColumnUse> uses, int64_t batch_rows, bool follow_paths)
    : footer_(std::move(footer)),
      rows_(rows),
      uses_(uses.begin(), uses.end()),
      batch_rows_(batch_rows),
      follow_paths_(follow_paths) {}

RowRange BatchReader::TakeBatch() {
  const RowRange batch{rows_.offset, std::min(batch_rows_, rows_.length)};
  rows_ = {batch.end(), rows_.length - batch.length};
  return batch;
}

Status BatchReader::Skip() {
  TakeBatch();
  return Status::OK();
}

Result<StoredBatch> BatchReader::Next() {
  if (open_file_ == nullptr) {
    ARROW_ASSIGN_OR_RAISE(open_file_, footer_->source->KeepOpen());
  }
  const RowRange rows = TakeBatch();
  const std::vector<Pin> earlier = std::exchange(pins_, {});
  const auto read = [&](const Target& target) {
    Made values = footer_->layout->Read(target, rows, pins_);
    return values.ok() ? values : WithContext(values, "column ", Quoted(target.request.name));
  };
  StoredBatch batch{.flat = arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector{}),
                                                     rows.length, arrow::ArrayVector{})};
  Wanted wanted;
  for (const ColumnUse& use : uses_) {
    LazyArrayPtr typed;
    if (follow_paths_ && !use.path.empty()) {
      const UsedColumn column = UsedColumn::Find(*footer_, use);
      if (column.type != nullptr && column.type->kind == DType::Kind::kVariant) {
        ARROW_ASSIGN_OR_RAISE(typed, read(column.AsTarget(use)));
      }
    }
    if (typed != nullptr) {
      batch.encoded.push_back({use, std::move(typed)});
    } else {
      wanted.Add(footer_->columns, use.column, use.path);
    }
  }
  const std::vector<std::string>& names = footer_->columns.names;
  for (size_t i = 0; i < names.size(); ++i) {
    const Wanted* part = wanted.Member(names[i]);
    if (part == nullptr) continue;
    const std::vector<size_t> members = footer_->MembersOf(i);
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, read({members, {.wanted = part, .name = names[i]}}));
    batch.encoded.push_back({{.column = {names[i]}}, std::move(values)});
  }
  return batch;
}

}  // namespace varlake::vortex
