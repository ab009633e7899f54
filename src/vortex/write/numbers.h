#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "varlake/vortex/dtype.h"
#include "varlake/vortex/write/bitmap.h"
#include "varlake/vortex/write/node.h"

namespace varlake::vortex {

/// Numbers of any type, each in 64 bits: integers by value, and floats by their bits.
struct Numbers {
  size_t size() const { return values.size(); }

  std::span<const uint64_t> values;
  PType type;
};

/// Which ways of exploiting repetition an array may use. Each bars itself from its children, which
/// ends the cascade.
struct Schemes {
  bool sparse = true;
  bool runs = true;
  bool dictionary = true;
};
inline constexpr Schemes kNoRepetition = {false, false, false};

Node CompressNumbers(Numbers numbers, Schemes schemes = {});
Node CompressBits(const Bitmap& bits);

/// Integers whose type is their parent's to choose, and to name in its metadata.
struct Integers {
  uint64_t ptype() const { return static_cast<uint64_t>(type); }

  Node node;
  PType type;
};

/// In the narrowest type that holds them.
Integers CompressUnsigned(std::span<const uint64_t> values, Schemes schemes = {});
Integers CompressSigned(std::span<const uint64_t> values);

/// As a ScalarValue message.
std::string NumberScalar(uint64_t value, PType type);

/// One pass over numbers. The bounds of floats mean nothing.
struct Survey {
  explicit Survey(Numbers numbers);

  uint64_t min;
  uint64_t max;
  size_t runs;
};

Node PrimitiveNode(Numbers numbers);

/// The best way to store each number on its own, going by a sample.
Candidate PlanIntegers(Numbers numbers, const Survey& survey, std::span<const uint64_t> sample);
Candidate PlanFloats(Numbers numbers, std::span<const uint64_t> sample);

/// Without patches: all must fit.
Node BitPackedNode(std::span<const uint16_t> values, int bit_width);

}  // namespace varlake::vortex
