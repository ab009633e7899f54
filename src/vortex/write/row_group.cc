#include "varlake/vortex/write/row_group.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>

#include "varlake/vortex/write/compressor.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/text.h"
#include "varlake/vortex/write/zone_map.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kStripeRows = 32 * kZoneRows;
constexpr size_t kStripeBytes = size_t{64} << 20;

/// Before compression. A chunk is the least that a reader fetches to get one row.
constexpr size_t kNumberChunkBytes = size_t{1} << 20;
/// Larger, since each has its own table of symbols.
constexpr size_t kStringChunkBytes = size_t{2} << 20;

/// A power of two, so that the chunks of different columns end together.
size_t RowsPerChunk(const Leaf& all) {
  const size_t rows = all.present.size();
  size_t chunks = (all.numbers.size_bytes() + kNumberChunkBytes - 1) / kNumberChunkBytes;
  // Strings that repeat stay together, to share one dictionary.
  if (all.strings.bytes().size() > kStringChunkBytes && !MostlyRepeats(all.strings)) {
    chunks = (all.strings.bytes().size() + kStringChunkBytes / 2) / kStringChunkBytes;
  }
  if (chunks <= 1) return rows;
  return std::max(kZoneRows, std::bit_floor(rows / chunks * 3 / 2));
}

Status AddChunk(const Node& array, size_t rows, Stripe& stripe) {
  return WrittenSegment::Make(array, static_cast<int64_t>(rows))
      .Value(&stripe.chunks.emplace_back());
}

Status AddZones(const Column& column, Stripe& stripe) {
  const size_t rows = column.present().size();
  std::vector<Statistics> zones;
  for (size_t first = 0; first < rows; first += kZoneRows) {
    zones.emplace_back(column.Slice(first, std::min(kZoneRows, rows - first)));
    stripe.statistics.Merge(zones.back());
  }
  return WrittenSegment::Make(ZoneTable(column.shape(), zones), std::ssize(zones))
      .Value(&stripe.zone_table.emplace());
}

Result<Stripe> EncodeStripe(const Column& column) {
  const Shape& shape = column.shape();
  const Bitmap& present = column.present();
  const size_t rows = present.size();
  Stripe stripe{.rows = static_cast<int64_t>(rows), .statistics = Statistics(shape)};
  if (shape.type.kind == DType::Kind::kStruct) {
    if (shape.type.nullable) ARROW_RETURN_NOT_OK(AddChunk(CompressBits(present), rows, stripe));
    for (const Column& member : column.children()) {
      ARROW_ASSIGN_OR_RAISE(Stripe encoded, EncodeStripe(member));
      stripe.members.push_back(std::move(encoded));
    }
  } else if (shape.holds_numbers() || shape.holds_strings()) {
    const size_t step = RowsPerChunk(column.Slice(0, rows));
    for (size_t first = 0; first < rows; first += step) {
      const size_t count = std::min(step, rows - first);
      ARROW_RETURN_NOT_OK(AddChunk(CompressLeaf(column.Slice(first, count)), count, stripe));
    }
  } else {
    ARROW_RETURN_NOT_OK(AddChunk(CompressColumn(column), rows, stripe));
  }
  // The rows of a required column that lie under a NULL are neither values nor NULLs of its own.
  if (Statistics::IsOrdered(shape) && (shape.type.nullable || present.all())) {
    ARROW_RETURN_NOT_OK(AddZones(column, stripe));
  } else {
    stripe.statistics.null_count = rows - present.count();
  }
  return stripe;
}

}  // namespace

RowGroupEncoder::RowGroupEncoder(std::shared_ptr<const FilePlan> plan)
    : plan_(std::move(plan)), shredder_(plan_->schema, plan_->layouts), waiting_(plan_->root) {}

Status RowGroupEncoder::Add(const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const arrow::ArrayVector columns, shredder_.Shred(batch));
  // Only its children are looked at.
  arrow::ArrayData root(arrow::null(), batch.num_rows(), {nullptr}, /*null_count=*/0);
  for (const auto& column : columns) root.child_data.push_back(column->data());
  return waiting_.Append(root, 0, Bitmap(batch.num_rows(), true));
}

Status RowGroupEncoder::Flush() {
  if (waiting_rows() == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(Stripe stripe, EncodeStripe(waiting_));
  stripes_.push_back(std::move(stripe));
  waiting_ = Column(plan_->root);
  return Status::OK();
}

Status RowGroupEncoder::Append(const arrow::RecordBatch& batch) {
  const int64_t step = RowsPerSlice(batch);
  for (int64_t start = 0; start < batch.num_rows();) {
    const auto slice = batch.Slice(start, std::min(step, kStripeRows - waiting_rows()));
    ARROW_RETURN_NOT_OK(Add(*slice));
    start += slice->num_rows();
    if (waiting_rows() == kStripeRows || waiting_.memory() >= kStripeBytes) {
      ARROW_RETURN_NOT_OK(Flush());
    }
  }
  return Status::OK();
}

Result<std::shared_ptr<const EncodedRows>> RowGroupEncoder::Finish() {
  ARROW_RETURN_NOT_OK(Flush());
  auto encoded = std::make_shared<EncodedRowGroup>();
  encoded->plan = plan_;
  encoded->stripes = std::move(stripes_);
  return encoded;
}

}  // namespace varlake::vortex
