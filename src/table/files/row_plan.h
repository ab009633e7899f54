#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "varlake/table/files/row_chunk.h"

namespace varlake {

/// The destination of a row that is not to be written.
inline constexpr int32_t kNowhere = -1;

/// Calls `visit(chunk, rows)` for neighbours in a chunk that go to the same place. `rows` is their
/// part of `destination_of_row`.
template <typename Destination, typename Visit>
void VisitStretches(std::span<const RowChunk> chunks, std::span<Destination> destination_of_row,
                    Visit visit) {
  for (const RowChunk& chunk : chunks) {
    for (std::span rest = destination_of_row.first(chunk.rows); !rest.empty();) {
      const int32_t destination = rest[0];
      const auto end = std::ranges::find_if(rest, [=](int32_t to) { return to != destination; });
      if (destination != kNowhere) visit(chunk, std::span(rest.begin(), end));
      rest = {end, rest.end()};
    }
    destination_of_row = destination_of_row.subspan(chunk.rows);
  }
}

struct DestinationLimits {
  /// As staged, before compression. 0 for no limit.
  int64_t file_bytes = 0;
  /// It gets a file even if no row goes there.
  bool even_if_empty = false;
  /// As staged, for row groups smaller than usual. 0 for the usual.
  int64_t row_group_bytes = 0;
  /// If set, its rows are one row group, in a file with those of its neighbours of the same number.
  std::optional<int64_t> shared_file;
};

/// Rows dealt into row groups, row groups into files, and both into tasks.
struct RowPlan {
  /// Consecutive row groups.
  struct Run {
    int32_t first = 0;
    int32_t end = 0;
  };
  struct File {
    /// That of its first row group.
    size_t destination = 0;
    Run row_groups;
  };

  std::vector<File> files;
  std::vector<size_t> file_of_row_group;
  std::vector<size_t> destination_of_row_group;
  /// What one thread writes at a time: a large row group, or several whole small files.
  std::vector<Run> tasks;
  std::vector<int32_t> task_of_row_group;
};

/// Replaces each row's destination with its row group. A destination's rows keep their order, in
/// row groups of equal size that are as near `row_group_bytes` as still gives all threads work.
/// Among chunks that have a head, a cut moves by up to one row group to where a head begins.
RowPlan PlanRows(std::span<const RowChunk> chunks, std::span<const DestinationLimits> destinations,
                 int64_t row_group_bytes, int threads, std::vector<int32_t>& destination_of_row);

}  // namespace varlake
