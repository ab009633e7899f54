#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "varlake/shredding/layout.h"
#include "varlake/shredding/split_group.h"
#include "varlake/util/error.h"

namespace varlake {

/// Splits columns of unshredded Variants by one layout, losing nothing. Each row keeps its
/// metadata, so residuals are copied as bytes. Reuse it for many batches; it is not thread-safe.
///
/// It works a layout node at a time, not a row at a time, so a row pays only for the fields that
/// it has. It is fastest when a batch fits the processor's cache.
class Shredder {
 public:
  explicit Shredder(Layout layout);
  ~Shredder();

  /// `variants` has the children `metadata` and `value`, in that order and in any binary form.
  Result<std::shared_ptr<arrow::StructArray>> Shred(const arrow::StructArray& variants);

  /// Short of making arrays: gives the root, whose slots are `rows` of the `variants`. It is valid
  /// until the next call, and while they last.
  Result<const SplitGroup*> Split(const arrow::StructArray& variants,
                                  std::span<const int32_t> rows);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace varlake
