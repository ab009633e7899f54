#pragma once

#include <optional>
#include <vector>

#include "varlake/hudi/file_slice.h"

// A table keeps the files of its whole retained history, so listing them costs more with every
// commit. The slice list is a cache of the latest snapshot's files, which saves that listing. It
// names the last write that it reflects. Varlake's later commits say what has changed since; after
// one of another engine the list is of no use.

namespace varlake {

/// Nothing if there is no list for the table as the active timeline has it, or it is damaged.
std::optional<std::vector<hudi::FileSlice>> LoadSliceList(const hudi::Timeline& active);

/// Whether the table has so many commits that listing its files is worth avoiding.
Result<bool> HasLongHistory(const hudi::Timeline& active);

/// Brings the list up to date, unless the table has too few commits to gain from one. The caller
/// keeps other writers out.
Status SaveSliceList(const hudi::Timeline& active, const std::vector<hudi::FileSlice>& slices);

}  // namespace varlake
