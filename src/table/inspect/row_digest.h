#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

/// Equal for rows with equal values, whatever their encodings: key order, widths of numbers and
/// trailing zeros do not count. 128 bits, so that no two rows of any table meet by chance.
using RowDigest = std::array<uint64_t, 2>;

/// Appends one for each row, made of the batch's columns that `columns` names.
Status DigestRows(const arrow::RecordBatch& rows, const arrow::Schema& columns,
                  std::vector<RowDigest>& digests);

}  // namespace varlake
