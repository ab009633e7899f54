#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

/// Where a document stands in the input. Ordered as the input is.
struct InputPosition {
  /// In place of `byte`, where `line` counts the rows of Parquet or Arrow.
  static constexpr int64_t kRow = -1;

  size_t input = 0;
  int64_t line = 0;
  /// From 1, in the whole text. 0 for a document that starts its line.
  int64_t byte = 0;

  auto operator<=>(const InputPosition&) const = default;
};

/// How far an input was taken: all that is needed to go on from there.
struct InputCursor {
  /// Bytes of text after decoding, or rows of Parquet or Arrow.
  int64_t offset = 0;
  int64_t line = 1;
  /// What encloses the next document. See Framer.
  int64_t state = 0;
  bool finished = false;

  bool operator==(const InputCursor&) const = default;
};

struct Input {
  /// A file, or "-" for standard input. Only for messages if one of the last two is set.
  std::string name;
  InputCursor start;
  std::shared_ptr<arrow::io::InputStream> stream;
  std::shared_ptr<arrow::RecordBatchReader> batches;
  /// For Parquet and Arrow: columns that the rows get unless they have them, each with its one
  /// value.
  std::map<std::string, std::shared_ptr<arrow::Scalar>> constants;
  /// For text: an array is one document, even if the input has nothing else.
  bool keeps_arrays = false;
};

/// The files that paths, globs and folders name. Those of one glob or folder are sorted, and leave
/// out the file `rejects` and names that start with `.` or `_`.
Result<std::vector<std::string>> ExpandInputs(const std::vector<std::string>& patterns,
                                              const std::string& rejects = "");

std::vector<Input> FileInputs(const std::vector<std::string>& files);

/// The name as a message gives it.
std::string DescribeInput(const std::string& name);

/// "events.jsonl: line 7"
std::string DescribePosition(const std::vector<std::string>& inputs, InputPosition position);

}  // namespace varlake
