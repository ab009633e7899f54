#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::cli {

enum class OutputFormat : uint8_t { kTable, kJsonLines, kCsv, kArrow };

/// The format asked for; else a table on a terminal, and JSON Lines elsewhere.
OutputFormat RowFormat(std::optional<OutputFormat> asked);

/// Streams batches of one schema to standard output.
class RowOutput {
 public:
  static Result<std::unique_ptr<RowOutput>> Open(OutputFormat format,
                                                 const std::shared_ptr<arrow::Schema>& schema);
  virtual ~RowOutput() = default;

  virtual Status Write(const arrow::RecordBatch& batch) = 0;
  virtual Status Finish() = 0;
};

std::unique_ptr<RowOutput> MakeTableOutput(const arrow::Schema& schema);

/// Named values, for a report that is one row.
using Record = std::vector<std::pair<std::string, std::shared_ptr<arrow::Scalar>>>;

Result<std::shared_ptr<arrow::Scalar>> AsStruct(const Record& record);
Status WriteRows(OutputFormat format, const arrow::RecordBatch& rows);
Status WriteRecord(OutputFormat format, const Record& record);

}  // namespace varlake::cli
