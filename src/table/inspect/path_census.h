#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <string>

#include "varlake/expr/cells.h"
#include "varlake/table/inspect/path_tree.h"
#include "varlake/table/inspect/variant_sample.h"

namespace varlake {

/// By the place of their Variant.
using VariantSamples = std::map<std::string, VariantSample>;

/// Counts the paths of the rows that one thread reads, within a budget of memory.
class PathCensus {
 public:
  /// `samples` is shared with other threads, has an entry for each Variant that is to be sampled,
  /// and must outlive the census.
  PathCensus(const arrow::Schema& schema, VariantSamples& samples, int64_t memory);

  /// Notes which paths have columns in the next batch, whose file has this schema.
  void NoteColumns(const arrow::Schema& stored);

  /// `seed` tells the batch from all others.
  Status Add(const arrow::RecordBatch& rows, uint64_t seed);

  /// Takes over what another thread has counted.
  void Absorb(PathCensus&& other) { root_.Absorb(std::move(other.root_)); }

  PathNode& root() { return root_; }

 private:
  void Declare(PathNode& node, const arrow::Field& field, const std::string& place);
  void NoteColumn(PathNode& node, const arrow::DataType& stored);
  void NoteGroup(PathNode& node, const arrow::DataType& group);
  Result<int64_t> Count(PathNode& node, const Cells& cells, int64_t row);
  Status Count(PathNode& node, const VariantMetadata& metadata, VariantValue value, int depth);
  PathNode& Field(PathNode& object, std::string_view name);
  PathNode& Child(PathNode::Ptr& child, size_t name_bytes = 0);

  PathNode root_;
  VariantSamples& all_samples_;
  std::map<const PathNode*, VariantSample*> samples_;
  const int64_t memory_;
  int64_t used_ = 0;
  int64_t batch_ = 0;
  uint64_t ticket_ = 0;
};

}  // namespace varlake
