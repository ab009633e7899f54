#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/value.h"

namespace varlake {

/// The objects and arrays of a Variant without its scalars, to be put around other scalars.
class ContainerPlan {
 public:
  /// `model` is a container as VariantBuilder makes them, with no gap between members.
  explicit ContainerPlan(VariantValue model);

  size_t memory() const;

  /// `scalars` has as many as the model, encoded, in stored order. `starts` has the offset of each,
  /// and their end. The result lies in `room`.
  std::string_view Fill(std::string_view scalars, std::span<const uint32_t> starts,
                        ByteBuffer& room);

 private:
  /// A place in the value, by how many of each are stored before it.
  struct Place {
    uint32_t scalars = 0;
    uint32_t headers = 0;
  };

  struct Container {
    uint32_t scalars_before = 0;
    Place end;
    uint32_t first_member = 0;
    uint32_t members = 0;
    /// In `counts_and_ids_`.
    uint32_t ids_start = 0;
    uint32_t ids_size = 0;
    /// Without the width of offsets.
    uint8_t first_byte = 0;
  };

  void Add(VariantValue value, Place& next);

  /// In stored order.
  std::vector<Container> containers_;
  /// For each container, in the order of its header.
  std::vector<Place> members_;
  std::string counts_and_ids_;
  /// While filling: for each container, the size of its header and all later ones.
  std::vector<uint32_t> headers_from_;
};

}  // namespace varlake
