#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/commit_metadata.h"
#include "varlake/table/spread/message.h"
#include "varlake/table/write/routing.h"

// The messages of a spread write; see workers.h.

namespace varlake {

/// What the coordinator learns of a part of the input.
struct PartReport {
  static Result<PartReport> Decode(std::string_view message);
  Result<std::string> Encode() const;

  struct Chunk {
    int64_t staged_bytes = 0;
    std::shared_ptr<arrow::RecordBatch> path_values;
  };
  std::vector<Chunk> chunks;
  int64_t text_bytes = 0;
  std::vector<SeenKinds> seen;
  std::vector<std::string> warnings;
};

/// A part's route is a list of these, which cover its rows in order.
struct RouteRun {
  static RouteRun Take(MessageReader& in) { return {in.Long(), in.Int(), in.Int()}; }
  void Put(MessageWriter& out) const;

  static constexpr std::string_view kKind = "route";

  int64_t rows = 0;
  /// Both kNowhere for rows that are not written.
  int32_t task = 0;
  int32_t destination = 0;
};

/// Some files of a commit.
struct WriteTask {
  static Result<WriteTask> Decode(MessageReader& in);
  Result<std::string> Encode() const;

  static constexpr std::string_view kKind = "write";

  std::string instant;
  int64_t number = 0;
  /// The table's afterwards, without meta columns.
  std::shared_ptr<arrow::Schema> schema;
  std::string avro_schema;
  /// What the routes call each partition, and then each slice.
  std::vector<int32_t> destinations;
  std::vector<std::string> partitions;
  std::vector<hudi::FileSlice> slices;
  std::vector<SliceEdit> edits;
};

struct CompactionTask {
  static Result<CompactionTask> Decode(MessageReader& in);
  std::string Encode() const;

  static constexpr std::string_view kKind = "compact";

  std::string instant;
  std::vector<hudi::FileSlice> slices;
};

struct TaskResult {
  static Result<TaskResult> Decode(std::string_view message);
  Result<std::string> Encode() const;

  /// The name of the folder that has its files.
  std::string attempt;
  hudi::CommitMetadata files;
};

/// How messages name a part of the input.
std::string NameOfPart(int64_t part);

}  // namespace varlake
