#include "varlake/parquet/row_group_reader.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <optional>

#include "varlake/expr/followed_path.h"
#include "varlake/parquet/assembler.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/leaf_picker.h"
#include "varlake/parquet/page_source.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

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
    auto pages = OpenZstdPages(source, properties, *footer, *chunk, column);
    if (pages == nullptr) pages = row_group->GetColumnPageReader(leaf.leaf);
    return {column, type, std::move(pages)};
  }

  std::unique_ptr<parquet::ColumnChunkMetaData> Describe(int leaf) const {
    return row_group->metadata()->ColumnChunk(leaf);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> source;
  parquet::ReaderProperties properties;
  std::shared_ptr<parquet::FileMetaData> footer;
  std::shared_ptr<parquet::RowGroupReader> row_group;
};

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
  Batches(Chunks chunks, int64_t batch_rows)
      : chunks_(std::move(chunks)), batch_rows_(batch_rows) {}

  Status Open(const SchemaNode& columns, int index, const LeafSelection& selection) {
    file_ = parquet::ParquetFileReader::Open(chunks_.source, chunks_.properties, chunks_.footer);
    chunks_.row_group = file_->RowGroup(index);
    rows_left_ = chunks_.row_group->metadata()->num_rows();
    for (const PathToFollow& path : selection.paths) followers_.emplace_back(path, chunks_);
    if (!Assembler::Supports(columns, *chunks_.footer->schema(), selection.leaves)) {
      return OpenWithArrow(index, selection);
    }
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
      ARROW_ASSIGN_OR_RAISE(*batch, assembler_ ? assembler_->Next(rows) : arrow_batches_->Next());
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
  Status OpenWithArrow(int index, const LeafSelection& selection) {
    parquet::ArrowReaderProperties properties = ArrowProperties();
    properties.set_batch_size(batch_rows_);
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

  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::unique_ptr<parquet::arrow::FileReader> arrow_file_;
  Chunks chunks_;
  /// One of these two reads the nested columns.
  std::optional<Assembler> assembler_;
  std::unique_ptr<arrow::RecordBatchReader> arrow_batches_;
  std::vector<PathFollower> followers_;
  int64_t batch_rows_;
  int64_t rows_left_ = 0;
};

}  // namespace

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  // Nanoseconds would overflow for Spark's timestamps outside the years 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const parquet::ReaderProperties& properties,
    std::shared_ptr<parquet::FileMetaData> footer, const SchemaNode& columns, int row_group,
    const LeafSelection& selection, int64_t batch_rows) {
  auto batches =
      std::make_shared<Batches>(Chunks{std::move(file), properties, std::move(footer)}, batch_rows);
  ARROW_RETURN_NOT_OK(batches->Open(columns, row_group, selection));
  return batches;
}

}  // namespace varlake
