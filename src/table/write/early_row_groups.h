#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/table/files/row_chunk.h"

namespace varlake {

class EncodedRun;
struct Distribution;

/// Row groups that were settled while the input was still read, on the bet that all their rows
/// would be new. See EarlyEncoder.
struct EarlyRowGroups {
  /// Consecutive staged chunks.
  struct Run {
    size_t first_chunk = 0;
    size_t chunks = 0;
    /// Null if they only have their layout.
    std::shared_ptr<EncodedRun> encoded;
  };

  /// Sends those of their rows that are bound for a new file group into files of their own, a row
  /// group for each run. The pages of an encoded run are used as they are, or without the rows that
  /// lost, unless some of its rows go into other files.
  /// Does nothing if the files are no longer what they were encoded for.
  ///
  /// The table has no partitions, and the input's chunks are the distribution's last.
  /// `without_documents` has the same chunks, with anything in place of the Variant.
  void ApplyTo(Distribution& distribution, const std::vector<RowChunk>& without_documents) const;

  std::vector<Run> runs;
  /// The Variant, and how it is shredded.
  std::shared_ptr<arrow::Field> column;
  Layout layout;
  bool is_layout_forced = false;
};

}  // namespace varlake
