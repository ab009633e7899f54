#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

// Writing a file of either format in two steps: its row groups are encoded on different threads,
// and only appended in turn.

namespace varlake {

/// A row group in compressed form. Only a writer with the same format and columns can take it.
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

/// For a format whose encoder is made from its plan, and whose writer from that and a sink.
template <typename Encoder, typename Writer, typename Plan>
std::unique_ptr<PlannedFile> PlannedFor(std::shared_ptr<const Plan> plan) {
  struct Planned final : PlannedFile {
    std::unique_ptr<RowEncoder> NewEncoder() const override {
      return std::make_unique<Encoder>(plan);
    }
    std::unique_ptr<FileWriter> NewWriter(
        std::shared_ptr<arrow::io::OutputStream> sink) const override {
      return std::make_unique<Writer>(plan, std::move(sink));
    }

    std::shared_ptr<const Plan> plan;
  };
  auto planned = std::make_unique<Planned>();
  planned->plan = std::move(plan);
  return planned;
}

}  // namespace varlake
