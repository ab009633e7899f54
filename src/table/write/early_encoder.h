#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/table/write/staging.h"
#include "varlake/table/write/write_target.h"
#include "varlake/util/parallel.h"

namespace varlake {

/// Keeps the documents of a large load. Where they would spill, the oldest are encoded as a row
/// group instead, which takes a fraction of the room and is work that would be done anyway.
///
/// That is a bet that they will all be written, side by side and with this layout. If it is lost,
/// their pages are filtered or decoded. It stops betting at a repeated key, or
/// when the documents change their shape. Thread-safe.
class EarlyEncoder {
 public:
  /// Null where the bet is a poor one. The target must outlive it.
  static std::unique_ptr<EarlyEncoder> For(const WriteTarget& target, const ReadOptions& read);

  EarlyEncoder(const WriteTarget& target, int64_t run_bytes);

  /// Takes every chunk of a read, empty ones too, and may encode some. `path_values` has a binary
  /// array for each PathColumn.
  Status Add(int64_t number, std::shared_ptr<arrow::RecordBatch> documents,
             const arrow::ArrayVector& path_values, StagedInput& staged);

  /// Gives the chunks their documents, and `staged` its early row groups.
  Status Finish(std::map<int64_t, StagedChunk>& chunks, StagedInput& staged);

 private:
  struct Held {
    int64_t number = 0;
    std::shared_ptr<arrow::RecordBatch> documents;
    int64_t bytes = 0;
    /// Its path values for the key.
    arrow::ArrayVector keys;
  };
  using Run = std::vector<Held>;

  struct Plan {
    Layout layout;
    std::shared_ptr<const PlannedFile> file;
  };

  /// A run, without its documents.
  struct Settled {
    std::vector<std::pair<int64_t, int64_t>> numbers_and_bytes;
    std::shared_ptr<EncodedRun> encoded;
  };

  Run ClaimRun();
  Run TakeAll();
  Result<bool> Encode(const Run& run, StagedInput& staged);
  Result<Plan> MakePlan();
  Result<bool> Fits(const Plan& plan, const Run& run) const;
  Status Stop(Run unencoded, StagedInput& staged);
  void Settle(std::span<const Held> run, std::shared_ptr<EncodedRun> encoded);
  void SettleRest(std::span<const Held> rest);

  const WriteTarget& target_;
  const int threads_;
  const int64_t run_bytes_;
  const int64_t budget_;
  Lazy<Plan> plan_;

  std::mutex mutex_;
  bool is_stopped_ = false;
  /// What no thread has claimed, from `next_` on.
  std::map<int64_t, Held> unclaimed_;
  int64_t next_ = 0;
  /// Of those, and of the runs that are being encoded.
  int64_t held_bytes_ = 0;
  /// All that was held when the first run was claimed, until a layout is inferred from it.
  arrow::RecordBatchVector sample_;
  /// By the number of their first chunk.
  std::map<int64_t, Settled> runs_;
  std::map<int64_t, SpillableBatch> stored_;
};

}  // namespace varlake
