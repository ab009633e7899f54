#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/expr/row_group.h"
#include "varlake/storage/spill_file.h"
#include "varlake/util/error.h"

namespace varlake {

struct EncodedChunk;
struct FilePlan;

/// One top-level Variant of a Parquet row group, encoded before the others are known. Its pages
/// wait on disk, and are copied from there into the file. Safe to share.
class ParkedColumn : public std::enable_shared_from_this<ParkedColumn> {
 public:
  /// `encoded` is of `plan`, which has just that column. `file` must outlive the result.
  static Result<std::shared_ptr<const ParkedColumn>> Park(std::shared_ptr<const PlannedFile> plan,
                                                          const EncodedRows& encoded,
                                                          SpillFile& file);

  /// The same column with only the rows that have a 1 in `kept`, of which there are some.
  Result<std::shared_ptr<const ParkedColumn>> Filter(std::span<const uint8_t> kept) const;

  /// An encoder for as many rows, in a file that has this column as its number `index`, with the
  /// same layout. `others` is planned without it. What the batches have in its place is ignored.
  std::unique_ptr<RowEncoder> EncodeAround(int index, std::unique_ptr<RowEncoder> others) const;

  /// For reading its values back. It makes a file of them in `scratch`, which must outlive it.
  Result<RowGroupPtr> Open(SpillFile& scratch) const;

  int leaves() const { return static_cast<int>(leaves_.size()); }
  Result<EncodedChunk> Load(int leaf) const;

 private:
  class Encoder;

  struct Leaf {
    SpillFile::Extent extent;
    size_t bodies_size = 0;
  };

  Status Save(EncodedChunk chunk);

  std::shared_ptr<const PlannedFile> plan_;
  std::shared_ptr<const FilePlan> columns_;
  SpillFile* file_ = nullptr;
  int64_t rows_ = 0;
  std::vector<Leaf> leaves_;
};

}  // namespace varlake
