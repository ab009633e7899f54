#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "varlake/hudi/archive.h"
#include "varlake/parquet/writer.h"
#include "varlake/storage/file_range.h"

// One Parquet file of the archived timeline.

namespace varlake::hudi {

/// Instants of an action that is not known are left out, as on the active timeline.
Status ReadArchiveFile(const FileRange& file, ArchiveContent content,
                       const std::function<Status(std::span<ArchivedInstant>)>& visit);

class ArchiveFileWriter {
 public:
  static Result<std::unique_ptr<ArchiveFileWriter>> Create(Storage& storage,
                                                           const std::string& path);

  ArchiveFileWriter(std::unique_ptr<PlannedFile> plan,
                    std::shared_ptr<arrow::io::OutputStream> file);

  Status Append(std::span<const ArchivedInstant> instants);

  /// Gives the file's size.
  Result<int64_t> Finish();

 private:
  Status EndRowGroup();

  std::unique_ptr<PlannedFile> plan_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  std::unique_ptr<FileWriter> writer_;
  std::unique_ptr<RowEncoder> row_group_;
  size_t row_group_bytes_ = 0;
};

}  // namespace varlake::hudi
