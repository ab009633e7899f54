#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

// Writing Vortex in two steps, so that the row groups of one file can be shredded and compressed on
// different threads. Only putting them into the file happens in turn.

namespace varlake::vortex {

struct FilePlan;
struct EncodedRowGroup;

/// `layouts` has an entry for every Variant of `schema`.
Result<std::shared_ptr<const FilePlan>> PlanFile(std::shared_ptr<arrow::Schema> schema,
                                                 Layouts layouts);

/// Holds up to 64 MiB of rows as they came, and the rest in compressed form. Not thread-safe.
class RowGroupEncoder {
 public:
  explicit RowGroupEncoder(std::shared_ptr<const FilePlan> plan);
  ~RowGroupEncoder();

  /// The batch has the plan's columns, in any Arrow form.
  Status Append(const arrow::RecordBatch& batch);

  /// Ends the encoder's use.
  Result<std::shared_ptr<const EncodedRowGroup>> Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes row groups, then the zone maps and the footer.
class Writer {
 public:
  /// The file starts at the sink's position 0. The sink is not closed.
  Writer(std::shared_ptr<const FilePlan> plan, std::shared_ptr<arrow::io::OutputStream> sink);
  ~Writer();

  Status Append(const EncodedRowGroup& row_group);
  Status Finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace varlake::vortex
