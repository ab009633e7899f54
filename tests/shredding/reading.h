#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/variant_options.h"

// What the tests of reading shredded columns share.

namespace varlake::test {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using Texts = std::vector<std::string>;

inline constexpr UnshredOptions kParquet = {};
inline constexpr UnshredOptions kSpark = UnshredOptions::Spark();

/// Stands for SQL NULL among texts.
inline constexpr const char* kSqlNull = "<NULL>";

/// The Outcome() of that error.
inline constexpr const char* kMalformed = "<MALFORMED_VARIANT>";

/// Metadata with the keys a, b and c, as a JSON string.
inline constexpr const char* kAbc = R"("\u0001\u0003\u0000\u0001\u0002\u0003abc")";

ArrayPtr FromJson(const TypePtr& type, std::string_view json);

/// struct<value, typed_value>, and the same with metadata.
TypePtr Group(const TypePtr& typed);
TypePtr Root(const TypePtr& typed);

ArrayPtr StructOf(const std::vector<std::string>& names, const arrow::ArrayVector& children);
ArrayPtr Binaries(const Texts& rows);

/// The array with these rows NULL, and all beneath them left in place.
ArrayPtr Hide(const ArrayPtr& array, const std::vector<int>& rows);

/// Each row as Spark shows it when cast to string, and a Variant as JSON.
Texts TextsOf(const arrow::Array& array);

/// TextsOf(), or the one text "<CLASS>" for an error of that class.
Texts Outcome(const Result<ArrayPtr>& result);

/// Outcome() of Unshred().
Texts Unshredded(const ArrayPtr& stored, const UnshredOptions& options = {});

/// "metadata value" of one row of an unshredded array, in hex.
std::string HexOf(const arrow::Array& variants, int64_t row);

}  // namespace varlake::test
