#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/lazy_array.h"

namespace varlake {

namespace vortex {
struct Footer;
}

/// \brief One Vortex file, by column and row. Scan() filters and projects any number of them.
///
/// Cheap to copy, and safe to use from several threads. What it gives stays valid without it.
/// A column or row that the file lacks is an IndexError, and damage is Invalid.
class VARLAKE_EXPORT VortexFile {
 public:
  /// Reads the footer.
  static arrow::Result<VortexFile> Open(const std::string& path);
  /// Nothing is copied out of a memory-mapped file or a buffer.
  static arrow::Result<VortexFile> Open(const std::shared_ptr<arrow::io::RandomAccessFile>& file);

  /// The fields of the root, or the one column "value" if that is not a struct. Variants are
  /// unshredded.
  const std::shared_ptr<arrow::Schema>& schema() const;
  int64_t num_rows() const;

  /// Fetches the segments that hold the rows, and leaves them in their encoding. If there are
  /// over 128, each is instead fetched whenever it is needed, and the file stays open for that.
  arrow::Result<LazyArrayPtr> Column(int index) const { return Column(index, 0, num_rows()); }
  arrow::Result<LazyArrayPtr> Column(int index, int64_t offset, int64_t length) const;

  /// The given rows, in any order and with repeats, of some columns or else of all.
  arrow::Result<std::shared_ptr<arrow::RecordBatch>> Take(
      std::span<const int64_t> rows, const std::vector<int>& columns = {}) const;

 private:
  VortexFile(std::shared_ptr<const vortex::Footer> footer, std::string name)
      : footer_(std::move(footer)), name_(std::move(name)) {}

  arrow::Status CheckColumn(int index) const;

  std::shared_ptr<const vortex::Footer> footer_;
  std::string name_;
};

}  // namespace varlake
