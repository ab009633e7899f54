#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "varlake/hudi/transaction.h"
#include "varlake/table/spread/workers.h"
#include "varlake/table/write/write_commit.h"
#include "varlake/upkeep.h"

namespace varlake {

/// Has workers do the steps of a write or a compaction that touch rows; see workers.h.
class Coordinator {
 public:
  explicit Coordinator(Workers workers) : workers_(std::move(workers)) {}

  /// Write(). `no_rows` is a local file in the format and with the columns of the input.
  Result<WriteSummary> Write(const std::string& table, const std::string& no_rows,
                             const WriteOptions& options);

  /// Adds the workers' reports to `staged`, whose chunks then have no rows to load.
  Status Gather(const WriteTarget& target, StagedInput& staged);
  const std::vector<std::string>& part_names() const { return part_names_; }

  /// In place of WriteCommitFiles().
  Status WriteFiles(const WriteTarget& target, const std::string& avro_schema, TableChange& change,
                    hudi::Transaction& transaction) const;

  /// Gives each slice a new base file.
  Status CompactSlices(const Snapshot& table, std::span<const hudi::FileSlice* const> slices,
                       hudi::Transaction& transaction) const;

 private:
  Status Run(const Snapshot& table, const std::vector<std::string>& routes,
             const std::vector<std::string>& tasks, hudi::Transaction& transaction) const;

  Workers workers_;
  std::vector<std::string> part_names_;
  std::vector<size_t> chunks_of_part_;
  std::vector<int64_t> bytes_of_chunk_;
};

}  // namespace varlake
