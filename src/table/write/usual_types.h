#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/ingest/documents.h"
#include "varlake/table/write/write.h"
#include "varlake/table/write/write_target.h"

namespace varlake {

/// Where rejects are saved, the first good document would decide which ordering values fit. This
/// gives the columns to check them against instead, by a vote of the reader's next documents.
/// Null if the table's own will do.
Result<std::shared_ptr<arrow::Schema>> UsualOrderingTypes(DocumentReader& reader,
                                                          const WriteTarget& target,
                                                          const InputPart& part);

}  // namespace varlake
