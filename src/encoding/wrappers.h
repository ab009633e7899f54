#pragma once

#include <cstdint>
#include <functional>

#include "varlake/encoding/flat.h"

// Lazy arrays that others are put together from.

namespace varlake::lazy {

/// Unlike FromArrow(), keeps the array's type whatever it is.
LazyArrayPtr Plain(ArrayPtr array);

/// Some rows of `base`, which has them.
LazyArrayPtr Window(LazyArrayPtr base, int64_t offset, int64_t length);

/// Works row by row. It is handed its input, so that it can make that Writable().
using Kernel = std::function<Result<ArrayPtr>(ArrayPtr)>;

/// `kernel` of each row of `source`.
LazyArrayPtr Transformed(Encoding encoding, const TypePtr& type, LazyArrayPtr source,
                         Kernel kernel);

/// Calls a caller's function, and holds it to the type and the length.
Result<ArrayPtr> Apply(const LazyArray::RowFunction& function, const TypePtr& type,
                       const ArrayPtr& values);

/// Its result for one NULL of type `from`.
Result<ArrayPtr> ApplyToNull(const LazyArray::RowFunction& function, const TypePtr& type,
                             const TypePtr& from);

/// The parts of what Masked() made. For any other array, itself and null.
struct Unmasked {
  LazyArrayPtr values;
  LazyArrayPtr validity;
};
Unmasked Unmask(const LazyArrayPtr& array);

/// For some rows of a `validity` child, which may be null, a bitmap or null.
Result<BufferPtr> ValidityBits(const LazyArrayPtr& validity, int64_t offset, int64_t length);
Result<BufferPtr> ValidityBits(const LazyArrayPtr& validity, Rows rows);

/// All rows of what Cached() made, once enough have been `wanted`. Null until then, and if some row
/// is damaged.
ArrayPtr WholeOf(const LazyArray& cached, int64_t wanted);

/// Dictionary() under another name.
LazyArrayPtr Lookup(Encoding encoding, LazyArrayPtr codes, LazyArrayPtr values);

}  // namespace varlake::lazy
