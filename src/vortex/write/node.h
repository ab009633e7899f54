#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"
#include "varlake/vortex/write/statistics.h"

namespace varlake::vortex {

/// The encodings that are written. A file lists them all, in this order.
enum class ArrayId : uint8_t {
  kNull,
  kBool,
  kPrimitive,
  kDecimal,
  kVarBin,
  kList,
  kListView,
  kFixedSizeList,
  kMap,
  kStruct,
  kExtension,
  kVariant,
  kConstant,
  kMasked,
  kDictionary,
  kSparse,
  kRunEnd,
  kSequence,
  kZigZag,
  kFrameOfReference,
  kBitPacked,
  kAlp,
  kAlpRd,
  kFsst,
  kOnPair,
  kDateTimeParts,
  kDecimalParts,
};

inline constexpr std::array kWrittenArrayIds = {"vortex.null",
                                                "vortex.bool",
                                                "vortex.primitive",
                                                "vortex.decimal",
                                                "vortex.varbin",
                                                "vortex.list",
                                                "vortex.listview",
                                                "vortex.fixed_size_list",
                                                "vortex.map",
                                                "vortex.struct",
                                                "vortex.ext",
                                                "vortex.parquet.variant",
                                                "vortex.constant",
                                                "vortex.masked",
                                                "vortex.dict",
                                                "vortex.sparse",
                                                "vortex.runend",
                                                "vortex.sequence",
                                                "vortex.zigzag",
                                                "fastlanes.for",
                                                "fastlanes.bitpacked",
                                                "vortex.alp",
                                                "vortex.alprd",
                                                "vortex.fsst",
                                                "vortex.onpair",
                                                "vortex.datetimeparts",
                                                "vortex.decimal_byte_parts"};

struct Patches;

/// An encoded array, as a file holds it: its type and length come from above. Unless it was given
/// a validity, it serves for a type that is nullable and for one that is not.
struct Node {
  struct Buffer {
    ByteBuffer bytes;
    int alignment;
  };

  /// About what a node takes in a file, apart from its buffers.
  static constexpr double kOverhead = 56;

  explicit Node(ArrayId array_id, std::string array_metadata = "")
      : id(array_id), metadata(std::move(array_metadata)) {}

  /// `alignment` is the width of an element. More would make the Rust reader fail.
  Node With(ByteBuffer bytes, int alignment) &&;
  Node With(std::string_view bytes, int alignment = 1) &&;
  Node With(Node child) &&;

  /// In a file, about.
  double Size() const;

  ArrayId id;
  std::string metadata;
  std::vector<Buffer> buffers;
  std::vector<Node> children;
  /// What its last two children were made from, if they are patches.
  std::shared_ptr<const Patches> patches;
  std::optional<StoredStatistics> statistics;
};

/// `scalar` is a ScalarValue message.
Node ConstantNode(std::string_view scalar);

bool HasValidityOfFirstChild(ArrayId id);

/// Gives `values` a validity, in whichever place its encoding has for one.
Node WithValidity(Node values, Node validity);

/// One way to encode an array.
struct Candidate {
  /// A guess, from statistics and a sample.
  double size;
  /// Nothing if the guess turns out to be far off.
  std::function<std::optional<Node>()> encode;
};

/// Tries the most promising one, and others while they promise to be much smaller than it came out.
/// One of them must not give up.
Node Cheapest(std::vector<Candidate> candidates);

}  // namespace varlake::vortex
