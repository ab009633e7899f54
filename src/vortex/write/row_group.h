#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/vortex/write/column.h"
#include "varlake/vortex/write/segment.h"
#include "varlake/vortex/write/statistics.h"

namespace varlake::vortex {

struct FilePlan {
  /// As batches arrive, with Variants unshredded.
  std::shared_ptr<arrow::Schema> schema;
  Layouts layouts;
  /// A struct of the columns, shredded.
  Shape root;
};

/// The rows of one column that were compressed together. It has the column's shape as far as that
/// is made of structs, whose members are stored apart.
struct Stripe {
  int64_t rows = 0;
  /// Of a struct these are its validity, if it is nullable.
  std::vector<WrittenSegment> chunks;
  std::optional<WrittenSegment> zone_table;
  Statistics statistics;
  std::vector<Stripe> members;
};

struct EncodedRowGroup {
  /// The stripes point into it.
  std::shared_ptr<const FilePlan> plan;
  std::vector<Stripe> stripes;
};

}  // namespace varlake::vortex
