#include "varlake/parquet/row_group_reader.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <map>
#include <optional>

#include "varlake/expr/followed_path.h"
#include "varlake/parquet/assembler.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/int96.h"
#include "varlake/parquet/leaf_picker.h"
#include "varlake/parquet/page_index.h"
#include "varlake/parquet/page_source.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

/// Column chunks of a row group beyond this are streamed, not fetched whole.
constexpr int64_t kLargestWholeRead = int64_t{8} << 20;
constexpr int64_t kStreamedBytes = int64_t{64} << 10;

/// A null bitmap has every bit set.
Result<BufferPtr> Either(const BufferPtr& left, const BufferPtr& right, int64_t rows) {
  if (left == nullptr || right == nullptr) return nullptr;
  return arrow::internal::BitmapOr(arrow::default_memory_pool(), left->data(), 0, right->data(), 0,
                                   rows, 0);
}

bool IsAllDictionary(const parquet::ColumnChunkMetaData& chunk) {
  const auto is_dictionary = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
           pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
           pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
  };
  return !chunk.encoding_stats().empty() &&
         std::ranges::all_of(chunk.encoding_stats(), is_dictionary);
}

/// Rebuilding documents would wait for each entry of a dictionary that is not in the cache, whereas
/// expanding it fetches many at once.
bool HasSmallDictionary(const parquet::ColumnChunkMetaData& chunk) {
  constexpr int64_t kMostStoredBytes = 32 << 10;
  return chunk.data_page_offset() <= kMostStoredBytes ||
         chunk.data_page_offset() - kMostStoredBytes <= chunk.dictionary_page_offset();
}

/// The column chunks of one row group.
struct Chunks {
  LeafDecoder Open(const SchemaNode& leaf, bool may_stay_coded) const {
    const parquet::ColumnDescriptor& column = *footer->schema()->Column(leaf.leaf);
    const auto chunk = Describe(leaf.leaf);
    std::shared_ptr<arrow::DataType> type = leaf.field->type();
    if (may_stay_coded && arrow::is_binary_like(type->id()) && IsAllDictionary(*chunk)) {
      type = arrow::dictionary(arrow::int32(), type);
    }
    const PageChoice& choice = choices.at(leaf.leaf);
    return {column, type,
            CanOpenPages(*footer, *chunk)
                ? OpenPages(source, properties, *memory, *chunk, column, choice.fetched)
                : row_group->GetColumnPageReader(leaf.leaf),
            choice};
  }

  std::unique_ptr<parquet::ColumnChunkMetaData> Describe(int leaf) const {
    return row_group->metadata()->ColumnChunk(leaf);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> source;
  PageMemory* memory = nullptr;
  parquet::ReaderProperties properties;
  std::shared_ptr<parquet::FileMetaData> footer;
  std::shared_ptr<parquet::RowGroupReader> row_group;
  /// By leaf.
  std::map<int, PageChoice> choices;
  /// All that the choices will read.
  std::vector<arrow::io::ReadRange> ranges;
};

std::vector<RowSpan> RowsOfBatches(const std::vector<bool>& wanted, int64_t batch_rows,
                                   int64_t rows) {
  if (wanted.empty()) return {{0, rows}};
  std::vector<RowSpan> spans;
  for (int64_t batch = 0; batch < std::ssize(wanted) && batch * batch_rows < rows; ++batch) {
    if (!wanted[batch]) continue;
    const int64_t begin = batch * batch_rows;
    if (spans.empty() || spans.back().end != begin) spans.push_back({.begin = begin});
    spans.back().end = std::min(begin + batch_rows, rows);
  }
  return spans;
}

/// Chooses the pages of the leaves, and tells the meter. `places` has the leaves that need not be
/// fetched whole.
Chunks PlanChunks(const OpenedParquet& file, const parquet::RowGroupMetaData& row_group,
                  const std::set<int>& leaves, std::map<int, std::vector<StoredPage>> places,
                  std::span<const RowSpan> rows, PageMemory& memory) {
  Chunks chunks{.memory = &memory,
                .properties = parquet::ReaderProperties(&memory),
                .footer = file.footer->metadata};
  chunks.properties.set_page_checksum_verification(true);
  int64_t room = kLargestWholeRead;
  for (const int leaf : leaves) {
    const auto chunk = row_group.ColumnChunk(leaf);
    const ByteSpan all = BytesOfChunk(*chunk).value_or(ByteSpan{});
    if (!CanOpenPages(*file.footer->metadata, *chunk)) places.erase(leaf);
    const PageChoice& choice = chunks.choices[leaf] = ChoosePages(places[leaf], all.begin, rows);
    int64_t size = 0;
    for (const ByteSpan part :
         choice.fetched.empty() ? std::span(&all, 1) : std::span(choice.fetched)) {
      size += part.size();
      chunks.ranges.push_back({part.begin, part.size()});
    }
    size = std::min(size, file.range.length);
    file.meter->AddColumn(file.footer->leaf_paths[leaf], size);
    room -= size;
  }
  if (room < 0) chunks.properties.enable_buffered_stream();
  chunks.properties.set_buffer_size(kStreamedBytes);
  return chunks;
}

class PathFollower {
 public:
  PathFollower(PathToFollow path, const Chunks& chunks) : path_(std::move(path)) {
    for (const SchemaNode* leaf : path_.leaves) {
      decoders_.push_back(chunks.Open(*leaf, /*may_stay_coded=*/true));
      fields_.push_back(leaf->field);
    }
  }

  /// `nested` has the Variant's metadata, if that is needed.
  Result<std::shared_ptr<arrow::RecordBatch>> AddTo(const arrow::RecordBatch& nested) {
    FollowedPath followed{.steps = path_.steps};
    ARROW_ASSIGN_OR_RAISE(followed.group, NextGroup(nested));
    return nested.AddColumn(nested.num_columns(), followed.FieldFor(path_.use), followed.group);
  }

 private:
  Result<std::shared_ptr<arrow::Array>> NextGroup(const arrow::RecordBatch& nested) {
    const int64_t rows = nested.num_rows();
    if (decoders_.empty()) {
      return arrow::MakeArrayOfNull(arrow::struct_({arrow::field("value", arrow::binary())}), rows);
    }
    arrow::FieldVector fields;
    arrow::ArrayDataVector children;
    BufferPtr validity;
    for (size_t i = 0; i < decoders_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(PickedLeaf picked, PickLeaf(decoders_[i], path_.indices, rows));
      fields.push_back(fields_[i]->WithType(picked.values->type));
      const BufferPtr& present = path_.ends_at_element ? picked.reached : picked.values->buffers[0];
      ARROW_ASSIGN_OR_RAISE(validity, children.empty() ? present : Either(validity, present, rows));
      children.push_back(std::move(picked.values));
    }
    if (path_.needs_metadata) {
      std::shared_ptr<arrow::Array> column = nested.GetColumnByName(path_.use.column[0]);
      for (size_t i = 1; column != nullptr && i <= path_.use.column.size(); ++i) {
        const std::string name = i < path_.use.column.size() ? path_.use.column[i] : "metadata";
        column = static_cast<const arrow::StructArray&>(*column).GetFieldByName(name);
      }
      if (column == nullptr) return Status::Invalid("two columns have the same name");
      fields.push_back(arrow::field("metadata", column->type()));
      children.push_back(column->data());
    }
    return arrow::MakeArray(
        arrow::ArrayData::Make(arrow::struct_(fields), rows, {validity}, children));
  }

  PathToFollow path_;
  arrow::FieldVector fields_;
  std::vector<LeafDecoder> decoders_;
};

class Batches : public arrow::RecordBatchReader {
 public:
  Batches(int64_t file_bytes, int64_t batch_rows, std::vector<bool> wanted)
      : page_memory_(file_bytes), batch_rows_(batch_rows), wanted_(std::move(wanted)) {}

  Status Open(const OpenedParquet& file, int index, const LeafSelection& selection) {
    const SchemaNode& columns = file.footer->columns;
    ARROW_ASSIGN_OR_RAISE(auto source, file.range.Open(file.meter));
    const auto row_group = file.footer->metadata->RowGroup(index);
    const std::vector<RowSpan> rows = RowsOfBatches(wanted_, batch_rows_, row_group->num_rows());
    for (const RowSpan span : rows) rows_left_ += span.size();
    const bool assembles = Assembler::Supports(columns, *row_group->schema(), selection.leaves);
    const std::set<int> leaves = selection.AllLeaves();
    std::map<int, std::vector<StoredPage>> places;
    if (assembles && rows_left_ != row_group->num_rows()) {
      places = ReadPagePlaces(*source, *file.footer->metadata, *row_group, leaves);
    }
    chunks_ = PlanChunks(file, *row_group, leaves, std::move(places), rows, page_memory_);
    ARROW_RETURN_NOT_OK(source->WillNeed(chunks_.ranges));
    chunks_.source = std::move(source);

    file_ = parquet::ParquetFileReader::Open(chunks_.source, chunks_.properties, chunks_.footer);
    chunks_.row_group = file_->RowGroup(index);
    for (const PathToFollow& path : selection.paths) followers_.emplace_back(path, chunks_);
    if (!assembles) return OpenWithArrow(index, selection);
    assembler_.emplace(columns, selection.leaves, [&](const SchemaNode& leaf, bool in_variant) {
      return chunks_.Open(leaf,
                          selection.coded.contains(leaf.leaf) ||
                              (in_variant && HasSmallDictionary(*chunks_.Describe(leaf.leaf))));
    });
    return Status::OK();
  }

  /// Empty, as types show only in the batches.
  std::shared_ptr<arrow::Schema> schema() const override {
    return arrow::schema(arrow::FieldVector{});
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    const int64_t rows = std::min(rows_left_, batch_rows_);
    if (rows == 0) return Status::OK();
    return GuardParquet([&]() -> Status {
      ARROW_ASSIGN_OR_RAISE(*batch, assembler_ ? assembler_->Next(rows) : NextFromArrow());
      if (*batch == nullptr || (*batch)->num_rows() != rows) {
        return Status::Invalid("a column does not have as many rows as the footer says");
      }
      rows_left_ -= rows;
      for (PathFollower& follower : followers_) {
        ARROW_ASSIGN_OR_RAISE(*batch, follower.AddTo(**batch));
      }
      return Status::OK();
    });
  }

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> NextFromArrow() {
    while (!wanted_.empty() && !wanted_[batches_from_arrow_++]) {
      ARROW_RETURN_NOT_OK(arrow_batches_->Next());
    }
    ARROW_ASSIGN_OR_RAISE(const auto batch, arrow_batches_->Next());
    if (batch == nullptr) return nullptr;
    return WithInt96Type(*batch, *chunks_.row_group->metadata()->schema(), arrow_leaves_);
  }

  Status OpenWithArrow(int index, const LeafSelection& selection) {
    parquet::ArrowReaderProperties properties = ArrowProperties();
    properties.set_batch_size(batch_rows_);
    arrow_leaves_ = selection.leaves;
    for (const int leaf : selection.coded) {
      properties.set_read_dictionary(leaf, IsAllDictionary(*chunks_.Describe(leaf)));
    }
    ARROW_ASSIGN_OR_RAISE(arrow_file_,
                          parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                                           std::move(file_), properties));
    return arrow_file_
        ->GetRecordBatchReader({index}, {selection.leaves.begin(), selection.leaves.end()})
        .Value(&arrow_batches_);
  }

  PageMemory page_memory_;
  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::unique_ptr<parquet::arrow::FileReader> arrow_file_;
  Chunks chunks_;
  /// One of these two reads the nested columns.
  std::optional<Assembler> assembler_;
  std::unique_ptr<arrow::RecordBatchReader> arrow_batches_;
  std::set<int> arrow_leaves_;
  std::vector<PathFollower> followers_;
  int64_t batch_rows_;
  std::vector<bool> wanted_;
  size_t batches_from_arrow_ = 0;
  int64_t rows_left_ = 0;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(const OpenedParquet& file,
                                                               int row_group,
                                                               const LeafSelection& selection,
                                                               int64_t batch_rows,
                                                               std::vector<bool> wanted) {
  auto batches = std::make_shared<Batches>(file.range.length, batch_rows, std::move(wanted));
  ARROW_RETURN_NOT_OK(batches->Open(file, row_group, selection));
  return batches;
}

}  // namespace varlake
