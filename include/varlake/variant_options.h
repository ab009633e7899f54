#pragma once

#include <cstdint>

namespace varlake {

/// The order in which an object lists its fields. Varlake finds keys in any order.
enum class KeyOrder : uint8_t {
  kUtf8,   ///< By UTF-8 bytes, as the specification requires.
  kUtf16,  ///< By UTF-16 code units, as Spark 4.1 expects. It differs only where a character
           ///< above U+FFFF meets one in U+E000..U+FFFF.
};

/// How to read a root or list element whose value and typed_value are both null.
enum class MissingValuePolicy : uint8_t {
  kParquet,  ///< As Variant null, which the shredding specification requires.
  kSpark,    ///< As an error, matching Spark's MALFORMED_VARIANT.
};

/// How to read a scalar or list that has both a typed value and a residual.
enum class ConflictPolicy : uint8_t {
  kReject,          ///< As an error.
  kTypedValueWins,  ///< As the typed value; the residual is not looked at.
};

/// How to read a shredded field whose name the row's metadata lacks.
enum class UnlistedNamePolicy : uint8_t {
  kReject,  ///< As an error.
  kAccept,  ///< As a field like any other.
};

/// Which of the many encodings of one value a rebuilt Variant gets.
enum class RebuiltBytes : uint8_t {
  kStored,  ///< The stored metadata, and each typed column's own width.
  kSpark,   ///< Spark's: a new dictionary, the narrowest numbers, UTF-16 field order.
};

/// How shredded columns are read. The defaults follow the Parquet specification.
struct UnshredOptions {
  MissingValuePolicy missing_value = MissingValuePolicy::kParquet;
  ConflictPolicy conflict = ConflictPolicy::kReject;
  UnlistedNamePolicy unlisted_name = UnlistedNamePolicy::kReject;
  RebuiltBytes bytes = RebuiltBytes::kStored;

  /// Everything as Spark's reader does it.
  static constexpr UnshredOptions Spark() {
    return {.missing_value = MissingValuePolicy::kSpark,
            .conflict = ConflictPolicy::kTypedValueWins,
            .unlisted_name = UnlistedNamePolicy::kAccept,
            .bytes = RebuiltBytes::kSpark};
  }
};

/// What a JSON object that repeats a key gives.
enum class DuplicateKeys : uint8_t { kReject, kLastWins };

struct ParseJsonOptions {
  DuplicateKeys duplicate_keys = DuplicateKeys::kReject;
  KeyOrder key_order = KeyOrder::kUtf8;
};

}  // namespace varlake
