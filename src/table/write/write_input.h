#pragma once

#include <memory>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/ingest/documents.h"
#include "varlake/table.h"

namespace varlake {

struct WriteInput {
  /// The caller's, completed by the format that the table remembers, and for a new table by what
  /// the input implies: the columns of Parquet or Arrow, and the order of a change stream.
  WriteOptions options;
  std::unique_ptr<DocumentReader> reader;
};

/// See ReadOptions for `may_grow`.
Result<WriteInput> OpenWriteInput(const hudi::TableLocation& table, std::vector<Input> inputs,
                                  const WriteOptions& options, bool may_grow = false);

/// The same for rows that go to a new file.
Result<WriteInput> OpenConvertInput(const std::string& pattern, const WriteOptions& options);

/// `remembered` are the table's options.
ReadOptions ReadOptionsFor(const WriteOptions& options, const WriteOptions& remembered);

}  // namespace varlake
