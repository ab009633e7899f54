#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/parquet/parked_column.h"
#include "varlake/storage/batch_store.h"
#include "varlake/util/error.h"
#include "varlake/util/parallel.h"

namespace varlake {

/// The documents of consecutive staged chunks, kept only as the pages of a row group. Thread-safe.
class EncodedRun {
 public:
  /// `chunks` have just a Variant column, as has `plan`. The store and the file must outlive it.
  static Result<std::shared_ptr<EncodedRun>> Encode(const arrow::RecordBatchVector& chunks,
                                                    std::shared_ptr<const PlannedFile> plan,
                                                    BatchStore& store, SpillFile& file);

  const ParkedColumn& pages() const { return *pages_; }

  /// The first chunk is also kept as it was, for samples.
  static bool IsCheapToLoad(size_t chunk) { return chunk == 0; }

  /// For any other, all are first decoded into the store. Their values are equal, as in a rewrite.
  Result<std::shared_ptr<arrow::RecordBatch>> Load(size_t chunk);

 private:
  Result<std::vector<SpillableBatch>> Decode() const;

  std::shared_ptr<const ParkedColumn> pages_;
  std::shared_ptr<arrow::Field> column_;
  std::vector<int64_t> chunk_rows_;
  BatchStore* store_ = nullptr;
  SpillableBatch first_;
  Lazy<std::vector<SpillableBatch>> decoded_;
};

}  // namespace varlake
