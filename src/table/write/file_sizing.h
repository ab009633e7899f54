#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/table/files/row_chunk.h"
#include "varlake/table/write/routing.h"

namespace varlake {

inline constexpr int64_t kDefaultFileBytes = int64_t{128} << 20;

/// Sizes base files by what a write's rows take on disk. Where that could matter, it finds out by
/// encoding a sample. The chunks and layouts must outlive it.
class FileSizer {
 public:
  /// `chunks` are as RowSource::Load() gives them, and `schema` has meta columns.
  FileSizer(std::span<const RowChunk> chunks, FileFormat format,
            std::shared_ptr<arrow::Schema> schema, const Layouts& forced_layouts,
            int64_t file_bytes, const Routing& routing);

  /// In place of a sample, where the chunks cannot be loaded.
  void AssumeNoCompression() { ratio_ = 1; }

  /// Sends each partition's new keys into one of its small file groups, if there is one that is
  /// cheap to rewrite and has room for them all.
  Status FillSmallFiles(const Snapshot& table, Routing& routing);

  /// DestinationLimits::file_bytes for a partition's new file groups.
  Result<int64_t> StagedBytesPerFile(size_t partition);

 private:
  struct NewRows {
    int64_t rows = 0;
    int64_t staged_bytes = 0;
  };

  Result<bool> Fits(const NewRows& rows, int64_t room);
  Result<double> DiskBytesPerStagedByte();

  std::span<const RowChunk> chunks_;
  FileFormat format_;
  std::shared_ptr<arrow::Schema> schema_;
  const Layouts& forced_layouts_;
  int64_t file_bytes_;
  /// By Routing::partitions.
  std::vector<NewRows> new_rows_;
  std::optional<double> ratio_;
};

}  // namespace varlake
