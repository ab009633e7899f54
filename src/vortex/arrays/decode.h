#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "varlake/lazy_encodings.h"
#include "varlake/vortex/arrays/array_node.h"
#include "varlake/vortex/arrays/request.h"

// From serialized arrays to lazy ones. Buffers are fetched and shapes checked, but no row is read.

namespace varlake::vortex {

using lazy::Made;

/// The result has the node's Arrow type, less the members that are not wanted, and with Variants as
/// Parquet stores them.
Made Decode(const ArrayNode& node, const Request& request = {});

/// What was decoded with all of it wanted, as exactly ArrowType(type).
Made AsDeclared(LazyArrayPtr values, const DType& type);

/// Joins `count` arrays of one `type`. Where they come out with different Arrow types, as Variants
/// with different layouts do, they are read again in full and rebuilt.
Made Concatenate(int64_t count, const DType& type, const Request& request,
                 const std::function<Made(int64_t index, const Request& request)>& read);

class Decoder;

struct Encoding {
  static constexpr int kAnyBuffers = -1;

  std::string_view id;
  bool (*holds)(const DType& type);
  int buffers;
  Made (*decode)(Decoder& in);
};

std::span<const Encoding> KnownEncodings();

}  // namespace varlake::vortex
