#include "varlake/table/write/early_encoder.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "varlake/shredding/layout_fit.h"
#include "varlake/shredding/pins.h"
#include "varlake/table/files/distribute.h"
#include "varlake/table/write/encoded_run.h"
#include "varlake/table/write/file_sizing.h"
#include "varlake/table/write/repeated_hashes.h"
#include "varlake/util/hash.h"

namespace varlake {
namespace {

using arrow::bit_util::CeilDiv;

Layout ForcedLayoutOf(const WriteTarget& target) {
  return target.forced_layouts.empty() ? nullptr : target.forced_layouts.begin()->second;
}

bool ExpectsOnlyNewRows(const WriteTarget& target, const ReadOptions& read) {
  const WriteOperation operation = target.options.operation;
  if (operation == WriteOperation::kDelete || read.format == InputFormat::kDebezium) return false;
  return target.table == nullptr || target.table->slices.empty() ||
         operation == WriteOperation::kOverwrite;
}

bool WritesParquet(const WriteTarget& target) {
  return target.table != nullptr ? target.table->config().base_format == hudi::BaseFormat::kParquet
                                 : target.options.base_format != FileFormat::kVortex;
}

void AppendHashes(const arrow::ArrayVector& keys, std::vector<uint64_t>& hashes) {
  const size_t first = hashes.size();
  for (const auto& column : keys) {
    const auto& values = static_cast<const arrow::BinaryArray&>(*column);
    hashes.resize(first + values.length());
    for (int64_t row = 0; uint64_t& hash : std::span(hashes).subspan(first)) {
      hash = 3 * hash + HashBytes(values.Value(row++));
    }
  }
}

}  // namespace

std::unique_ptr<EarlyEncoder> EarlyEncoder::For(const WriteTarget& target,
                                                const ReadOptions& read) {
  const Layout forced = ForcedLayoutOf(target);
  if (target.spec.declares_columns() || !target.spec.partition.empty() ||
      !ExpectsOnlyNewRows(target, read) || !WritesParquet(target) ||
      (forced != nullptr && IsPinned(forced))) {
    return nullptr;
  }
  // Each thread must be able to hold a run, and a file two. Row groups may shrink a little for it.
  const Resources& resources = target.options.resources;
  const int64_t usual = UsualRowGroupBytes(resources);
  const int64_t run_bytes =
      std::min({usual, StagedInput::RowBudget(resources) / ThreadCount(resources.threads),
                target.options.file_bytes.value_or(kDefaultFileBytes) / 2});
  if (run_bytes == 0 || run_bytes < usual / 2) return nullptr;
  return std::make_unique<EarlyEncoder>(target, run_bytes);
}

EarlyEncoder::EarlyEncoder(const WriteTarget& target, int64_t run_bytes)
    : target_(target),
      threads_(ThreadCount(target.options.resources.threads)),
      run_bytes_(run_bytes),
      budget_(StagedInput::RowBudget(target.options.resources)) {}

Status EarlyEncoder::Add(int64_t number, std::shared_ptr<arrow::RecordBatch> documents,
                         const arrow::ArrayVector& path_values, StagedInput& staged) {
  const bool is_empty = documents->num_rows() == 0;
  Held chunk{.number = number, .bytes = is_empty ? 0 : arrow::util::TotalBufferSize(*documents)};
  if (!is_empty) {
    chunk.documents = std::move(documents);
    for (const size_t column : target_.spec.key) chunk.keys.push_back(path_values[column]);
  }
  std::unique_lock lock(mutex_);
  held_bytes_ += chunk.bytes;
  unclaimed_.emplace(number, std::move(chunk));
  // Far more is held if documents are huge, or if a thread is stuck on a chunk that others follow.
  const bool stops = is_stopped_ || held_bytes_ > budget_ + budget_ / 2;
  // Once it has begun, there is no reason to hold more than keeps all threads busy.
  const int64_t enough = next_ == 0 ? budget_ : threads_ * run_bytes_;
  Run run = stops || held_bytes_ < enough ? Run() : ClaimRun();
  lock.unlock();
  if (stops) return Stop({}, staged);
  if (run.empty()) return Status::OK();
  const Result<bool> is_encoded = Encode(run, staged);
  // A document that this layout cannot take may not be written at all, or with another.
  if (!is_encoded.status().IsCapacityError()) ARROW_RETURN_NOT_OK(is_encoded.status());
  return is_encoded.ValueOr(false) ? Status::OK() : Stop(std::move(run), staged);
}

/// With the lock held. Empty unless the oldest chunks are all there to fill a row group.
EarlyEncoder::Run EarlyEncoder::ClaimRun() {
  int64_t bytes = 0;
  int64_t rows = 0;
  auto end = unclaimed_.begin();
  for (int64_t number = next_; bytes < run_bytes_; ++end, ++number) {
    if (end == unclaimed_.end() || end->first != number) return {};
    const Held& chunk = end->second;
    if (chunk.documents == nullptr) continue;
    const bool is_first = rows == 0;
    bytes += chunk.bytes;
    rows += chunk.documents->num_rows();
    if (!is_first && (bytes > run_bytes_ || rows > kMostRowGroupRows)) break;
  }
  if (next_ == 0) {
    for (const auto& [number, chunk] : unclaimed_) {
      if (chunk.documents != nullptr) sample_.push_back(chunk.documents);
    }
  }
  Run run;
  for (auto next = unclaimed_.begin(); next != end; next = unclaimed_.erase(next), ++next_) {
    if (next->second.documents != nullptr) run.push_back(std::move(next->second));
  }
  return run;
}

EarlyEncoder::Run EarlyEncoder::TakeAll() {
  const std::scoped_lock lock(mutex_);
  Run all;
  for (auto& [number, chunk] : std::exchange(unclaimed_, {})) {
    if (chunk.documents != nullptr) all.push_back(std::move(chunk));
  }
  return all;
}

/// False if the bet is off.
Result<bool> EarlyEncoder::Encode(const Run& run, StagedInput& staged) {
  std::vector<uint64_t> hashes;
  arrow::RecordBatchVector documents;
  for (const Held& chunk : run) {
    AppendHashes(chunk.keys, hashes);
    documents.push_back(chunk.documents);
  }
  if (!RowsWithRepeatedHashes(hashes).empty()) return false;
  ARROW_ASSIGN_OR_RAISE(const Plan* plan, plan_.Get([this] { return MakePlan(); }));
  ARROW_ASSIGN_OR_RAISE(const bool fits, Fits(*plan, run));
  if (!fits) return false;
  ARROW_ASSIGN_OR_RAISE(
      auto encoded, EncodedRun::Encode(documents, plan->file, staged.run_store, staged.run_pages));
  Settle(run, std::move(encoded));
  return true;
}

Result<EarlyEncoder::Plan> EarlyEncoder::MakePlan() {
  std::vector<Piece> sample;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& batch : std::exchange(sample_, {})) sample.emplace_back([batch] { return batch; });
  }
  std::vector<const Piece*> pieces(sample.size());
  std::ranges::transform(sample, pieces.begin(), [](const Piece& piece) { return &piece; });
  const std::shared_ptr<arrow::Schema>& schema = target_.spec.document_schema;
  ARROW_ASSIGN_OR_RAISE(Layouts layouts, ChooseLayouts(*schema, target_.forced_layouts, pieces));
  Plan plan{.layout = layouts.begin()->second};
  ARROW_ASSIGN_OR_RAISE(plan.file, PlanFile(FileFormat::kParquet, schema, std::move(layouts)));
  return plan;
}

Result<bool> EarlyEncoder::Fits(const Plan& plan, const Run& run) const {
  if (ForcedLayoutOf(target_) != nullptr) return true;
  arrow::RecordBatchVector documents(run.size());
  std::ranges::transform(run, documents.begin(), &Held::documents);
  return LayoutFits(plan.layout, documents);
}

/// From now on, chunks are staged as they are.
Status EarlyEncoder::Stop(Run unencoded, StagedInput& staged) {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
    sample_.clear();
  }
  std::ranges::move(TakeAll(), std::back_inserter(unencoded));
  for (Held& chunk : unencoded) {
    ARROW_ASSIGN_OR_RAISE(SpillableBatch stored,
                          staged.row_store.Put(*std::exchange(chunk.documents, nullptr)));
    const std::scoped_lock lock(mutex_);
    stored_[chunk.number] = std::move(stored);
  }
  return Status::OK();
}

void EarlyEncoder::Settle(std::span<const Held> run, std::shared_ptr<EncodedRun> encoded) {
  const std::scoped_lock lock(mutex_);
  Settled& settled = runs_[run.front().number];
  settled.encoded = std::move(encoded);
  for (const Held& chunk : run) {
    settled.numbers_and_bytes.emplace_back(chunk.number, chunk.bytes);
    held_bytes_ -= chunk.bytes;
  }
}

/// Cuts the end of the input into equal runs, as many for each thread.
void EarlyEncoder::SettleRest(std::span<const Held> rest) {
  int64_t bytes = 0;
  int64_t rows = 0;
  for (const Held& chunk : rest) {
    bytes += chunk.bytes;
    rows += chunk.documents->num_rows();
  }
  const int64_t fewest = std::max(CeilDiv(bytes, run_bytes_), CeilDiv(rows, kMostRowGroupRows));
  // Unless they would be far smaller than the others.
  int64_t count =
      std::max(fewest, std::min(CeilDiv(fewest, threads_) * threads_, 4 * bytes / run_bytes_));
  for (; !rest.empty(); --count) {
    size_t size = 0;
    for (const int64_t left = bytes - bytes / count; size == 0 || bytes > left;) {
      bytes -= rest[size++].bytes;
    }
    Settle(rest.first(size), nullptr);
    rest = rest.subspan(size);
  }
}

Status EarlyEncoder::Finish(std::map<int64_t, StagedChunk>& chunks, StagedInput& staged) {
  Run rest = TakeAll();
  EarlyRowGroups& early = staged.early;
  if (!runs_.empty()) {
    ARROW_ASSIGN_OR_RAISE(const Plan* plan, plan_.Get([this] { return MakePlan(); }));
    early = {.column = target_.spec.document_schema->field(0),
             .layout = plan->layout,
             .is_layout_forced = ForcedLayoutOf(target_) != nullptr};
    if (Fits(*plan, rest).ValueOr(false)) SettleRest(rest);
  }
  ARROW_RETURN_NOT_OK(Stop(std::move(rest), staged));
  for (auto& [number, stored] : stored_) chunks.at(number).rows = std::move(stored);

  auto next = chunks.begin();
  size_t place = 0;
  for (const auto& [first, run] : runs_) {
    for (; next->first != first; ++next) ++place;
    early.runs.push_back({place, run.numbers_and_bytes.size(), run.encoded});
    if (run.encoded == nullptr) continue;
    for (size_t i = 0; const auto [number, bytes] : run.numbers_and_bytes) {
      chunks.at(number).encoded = {.run = run.encoded, .index = i++, .bytes = bytes};
    }
  }
  return Status::OK();
}

}  // namespace varlake
