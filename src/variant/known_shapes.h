#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/container_plan.h"
#include "varlake/variant/scalar_reader.h"

namespace varlake {

/// Encodes JSON documents that differ from an earlier one only in their scalars.
///
/// The text between two scalars (keys, punctuation, spaces) is a *gap*, and a document's gaps are
/// its *shape*. A document of a known shape is valid if its scalars are, and has known metadata and
/// headers. So gaps are only compared, and no key is looked up or sorted.
class KnownShapes {
 public:
  struct Encoded {
    std::string_view metadata;
    std::string_view value;
  };

  /// `json` is padded as for JsonParser. The result is valid until the next call of any method.
  std::optional<Encoded> Encode(std::string_view json, LongNumbers long_numbers);

  /// Offers what the parser made of a document without duplicate keys that Encode() did not take.
  void Learn(std::string_view json, const Variant& parsed);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  /// Shapes form a tree, in which those that start alike share their first gaps.
  struct Gap {
    uint32_t start = 0;  ///< In `texts_`.
    uint32_t size = 0;
    /// The first of the gaps that have followed this one, or its shape if it is a last one.
    uint32_t next = kNone;
    uint32_t sibling = kNone;
    bool is_last = false;
  };

  struct Shape {
    std::string metadata;
    ContainerPlan containers;
  };

  /// Leaves the scalars in `scalars_` and `starts_`.
  Shape* Match(std::string_view json, LongNumbers long_numbers);
  uint32_t FindOrAdd(uint32_t parent, std::string_view text, bool is_last);

  /// The first stands before all documents.
  std::vector<Gap> gaps_ = {Gap{}};
  std::string texts_;
  std::vector<Shape> shapes_;
  size_t memory_ = 0;
  /// Earned by documents and spent on learning, so that input without repeats loses little.
  int64_t credit_ = 0;
  uint32_t misses_in_a_row_ = 0;

  ScalarReader reader_;
  ByteBuffer scalars_;
  std::vector<uint32_t> starts_;
  ByteBuffer room_;
};

}  // namespace varlake
