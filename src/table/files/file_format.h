#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/file_format.h"
#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

// Writing a file of either format in two steps: its row groups are encoded on different threads,
// and only appended in turn.

namespace varlake {

/// A row group in compressed form. Only a writer of the same plan can take it.
class EncodedRows {
 public:
  virtual ~EncodedRows() = default;
};

/// Not thread-safe.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  /// The batch has the plan's columns, though bytes and text may be in any Arrow form.
  virtual Status Append(const arrow::RecordBatch& batch) = 0;
  /// Ends the encoder's use.
  virtual Result<std::shared_ptr<const EncodedRows>> Finish() = 0;
};

class FileWriter {
 public:
  virtual ~FileWriter() = default;

  virtual Status Append(const EncodedRows& row_group) = 0;
  virtual Status Finish() = 0;
};

/// The format and the columns of a file that is to be written. Shared by the threads that do so.
class PlannedFile {
 public:
  virtual ~PlannedFile() = default;

  virtual std::unique_ptr<RowEncoder> NewEncoder() const = 0;
  /// The file starts at the sink's position 0. The sink is not closed.
  virtual std::unique_ptr<FileWriter> NewWriter(
      std::shared_ptr<arrow::io::OutputStream> sink) const = 0;
};

/// What a file is to be good at, besides scans.
struct ExpectedReads {
  bool narrow_ranges = false;
  /// Searched for single values.
  std::vector<std::string> key_columns;
};

/// `layouts` has an entry for every Variant of `schema`.
Result<std::unique_ptr<PlannedFile>> PlanFile(FileFormat format,
                                              std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts, const ExpectedReads& reads = {});

}  // namespace varlake
