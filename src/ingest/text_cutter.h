#pragma once

#include <memory>

#include "varlake/ingest/cutter.h"
#include "varlake/ingest/read_options.h"

namespace varlake {

/// For JSON in UTF-8. `text` is at `position`, and what lies from there to `start` is skipped.
/// `options` must outlive the cutter.
std::unique_ptr<Cutter> CutText(ByteSourcePtr text, int64_t position, const InputCursor& start,
                                FramingOptions framing, const ReadOptions& options);

}  // namespace varlake
