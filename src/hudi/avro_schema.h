#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::hudi {

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kRecord,
    kEnum,
    kArray,
    kMap,
    kFixed,
    kUnion,
  };

  Kind kind = Kind::kNull;
  /// A record's field types, a union's branches, or the one item type of an array or map.
  std::vector<std::shared_ptr<const AvroType>> children;
  /// A record's field names, or an enum's symbols.
  std::vector<std::string> names;
  std::string logical_type;
  int64_t precision = 0;
  int64_t scale = 0;
  int64_t fixed_size = 0;
  /// The types in and beneath this one, and their levels, with names expanded.
  int64_t type_count = 1;
  int depth = 1;

  /// The null branch of a union, or -1.
  int NullBranch() const;
  /// This type, or the one branch of a union that is not null. Null if there is no single one.
  const AvroType* ValueType() const;
};

/// Refuses recursive types, and bounds size and depth, so a walk over the result always ends.
Result<std::shared_ptr<const AvroType>> ParseAvroSchema(std::string_view json);

}  // namespace varlake::hudi
