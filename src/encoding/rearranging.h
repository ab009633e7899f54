#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "varlake/encoding/text.h"

namespace varlake::lazy {

inline Status ReadFrom(const LazyArray& array, int64_t offset, std::span<Bytes> out,
                       arrow::ArrayVector& owners) {
  return array.ReadBytes(offset, out, owners);
}
inline Status ReadFrom(const LazyArray& array, int64_t offset, std::span<int64_t> out,
                       arrow::ArrayVector& /*owners*/) {
  return array.ReadLengths(offset, out);
}

inline int64_t LengthOf(const Bytes& row) {
  return row ? std::ssize(*row) : LazyArray::kNullLength;
}

/// A row as a walk of `Item`s gives it.
template <typename Item>
Item ItemOf(const Bytes& row) {
  if constexpr (std::is_same_v<Item, Bytes>) {
    return row;
  } else {
    return LengthOf(row);
  }
}

/// An encoding that only picks rows of its children, and so walks bytes and lengths alike, with
/// `template <typename Item> Status Derived::Read(offset, std::span<Item> out, owners)`.
template <typename Derived>
class Rearranging : public LazyArray {
  friend Derived;

  Rearranging(Encoding encoding, const TypePtr& type, int64_t length)
      : LazyArray(encoding, type, length) {}

  Status DoReadBytes(int64_t offset, std::span<Bytes> out, arrow::ArrayVector& owners) const final {
    return static_cast<const Derived*>(this)->Read(offset, out, owners);
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const final {
    arrow::ArrayVector owners;
    return static_cast<const Derived*>(this)->Read(offset, out, owners);
  }
};

}  // namespace varlake::lazy
