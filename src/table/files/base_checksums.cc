#include "varlake/table/files/base_checksums.h"

#include <map>
#include <string>

#include "varlake/hudi/file_checksum.h"
#include "varlake/util/parallel.h"

namespace varlake {

Status CheckVortexBases(const Snapshot& table, const std::vector<const hudi::FileSlice*>& slices,
                        int threads) {
  std::map<std::string, std::vector<const hudi::FileSlice*>> by_time;
  for (const hudi::FileSlice* slice : slices) {
    if (!slice->base_file || !slice->base_file->name.ends_with(".vortex")) continue;
    by_time[slice->base_file->instant_time].push_back(slice);
  }
  hudi::Timeline timeline = table.timeline;
  std::vector<std::pair<std::string, std::string>> checksums;
  for (const auto& [time, written] : by_time) {
    if (timeline.FindWrite(time) == nullptr) {
      ARROW_ASSIGN_OR_RAISE(timeline, timeline.WithArchive(time));
    }
    const hudi::Instant* write = timeline.FindWrite(time);
    if (write == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(hudi::CommitMetadata commit, timeline.ReadCommit(*write));
    for (const hudi::FileSlice* slice : written) {
      const std::string key = hudi::ChecksumKey(JoinPath(slice->partition, slice->base_file->name));
      checksums.emplace_back(slice->base_file->path, commit.extra[key]);
    }
  }
  return ParallelFor(std::ssize(checksums), threads, [&](int64_t i, int /*worker*/) {
    return hudi::CheckContent(*timeline.table().storage, checksums[i].first, checksums[i].second);
  });
}

}  // namespace varlake
