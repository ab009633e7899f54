#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/hudi/avro_schema.h"
#include "varlake/storage/spill_file.h"
#include "varlake/table/files/row_chunk.h"

namespace varlake {

/// A write's rows as Avro records, by destination. They wait on disk for their file's turn, so the
/// input is read once however many files it is spread over.
class AvroSpool {
 public:
  /// Some of one chunk's rows that share a destination.
  struct Part {
    std::shared_ptr<arrow::RecordBatch> rows;
    size_t destination = 0;
    /// The number of the chunk, and how many of its rows are in earlier parts.
    int64_t chunk = 0;
    int64_t first_row = 0;
  };
  /// Gives a part's rows the columns of the records. Called from several threads at once.
  using Completer = std::function<Result<std::shared_ptr<arrow::RecordBatch>>(const Part&)>;

  struct Record {
    /// Empty for a row that has none yet.
    std::string_view key;
    std::string_view datum;
    /// For Read().
    SpillFile::Extent extent;
  };

  /// Takes the rows whose destination is `wanted`.
  Status Fill(std::span<const RowChunk> chunks, std::span<const int32_t> destination_of_row,
              const std::vector<bool>& wanted, const hudi::AvroType& schema, int threads,
              const Completer& complete = {});

  /// In input order. These two are thread-safe.
  Status Visit(size_t destination, const std::function<Status(const Record&)>& visit);
  Result<std::shared_ptr<arrow::Buffer>> Read(SpillFile::Extent datum) { return file_.Read(datum); }

 private:
  Status Add(const Part& part, const arrow::RecordBatch& rows, const hudi::AvroType& schema);

  SpillFile file_;
  std::mutex mutex_;
  /// By destination and chunk: keys and datums in turn, each after its length.
  std::map<std::pair<size_t, int64_t>, SpillFile::Extent> runs_;
};

}  // namespace varlake
