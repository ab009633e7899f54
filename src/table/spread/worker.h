#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/hudi/table_location.h"
#include "varlake/table/spread/workers.h"
#include "varlake/table/write/write_input.h"

// A worker's steps in a spread write; see workers.h. `options` are always the coordinator's, apart
// from the resources.

namespace varlake {

/// Opens a local file of input under another name. Refuses options that one process must follow.
Result<WriteInput> OpenPart(const hudi::TableLocation& table, const std::string& file,
                            const std::string& name, const WriteOptions& options);

/// Reads and checks a part of the input. Gives its report, and then its rows as pieces.
Result<Messages> StagePart(const std::string& table, const std::string& file, int64_t part,
                           const WriteOptions& options);

struct DealtPiece {
  int32_t task = 0;
  std::string piece;
};
using DealtPieces = std::function<Result<std::optional<DealtPiece>>()>;

/// Cuts a part's pieces into those that tasks need.
DealtPieces Deal(std::string route, Messages pieces);

/// Writes a task's files from what was dealt to it, in any order. Gives the result.
Result<std::string> RunTask(const std::string& table, std::string_view task, const Messages& pieces,
                            const WriteOptions& options);

}  // namespace varlake
