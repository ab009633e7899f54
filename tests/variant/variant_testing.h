#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/value.h"
#include "varlake/variant_options.h"

namespace varlake::test {

/// A Variant that owns its bytes.
struct Encoded {
  std::string value;
  std::string metadata{kEmptyMetadata};

  Result<Variant> Open() const { return Variant::Make(metadata, value); }
};

Encoded FromJson(std::string_view json, ParseJsonOptions options = {});
Result<std::string> ToJson(const Encoded& encoded);
Result<std::string> SchemaOf(const Encoded& encoded);

/// The result of variant_get as Spark shows it: `[1, null]`, `{a -> 1}`, binary in hex and a
/// Variant as JSON. SQL NULL is `NULL`, and an error its message.
std::string Get(const Encoded& encoded, std::string_view path, std::string_view type,
                CastMode mode = CastMode::kStrict);
std::string Show(const arrow::Field& field, const arrow::Array& array, int64_t row);

// An encoder of its own, which can choose any width and break any rule.

std::string LittleEndian(uint64_t value, int width);
std::string Primitive(VariantType type, int64_t value, int width);
std::string Metadata(const std::vector<std::string>& keys, int width = 1, bool sorted = false);

struct Widths {
  int offset = 1;
  int id = 1;
  bool large = false;
};
std::string Array(const std::vector<std::string>& elements, Widths widths = {});
std::string Object(const std::vector<uint32_t>& ids, const std::vector<std::string>& values,
                   Widths widths = {});

/// A line of recordings. Nested names are joined by dots, and null is `NULL`.
using Recording = std::map<std::string, std::string>;
std::vector<Recording> ReadRecordings(const std::filesystem::path& path);

}  // namespace varlake::test
