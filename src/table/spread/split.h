#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "varlake/hudi/file_slice.h"
#include "varlake/table/read/folder_columns.h"
#include "varlake/util/bytes.h"

namespace varlake {

struct FileSplit {
  std::string path;
  FolderValues folder_values;
};

struct SliceSplit {
  std::string table;
  std::string avro_schema;
  /// When the snapshot's last write completed.
  std::string completed;
  hudi::FileSlice slice;
  /// A condition on the commit time, or empty.
  std::string where;
};

/// The changes of one commit.
struct CommitSplit {
  std::string table;
  /// The whole feed's bounds, of which the second decides the columns.
  std::string since;
  std::string until;
  std::string commit;
};

/// A part of a scan that any process can read, and that gives the same rows whenever it does.
struct Split {
  static Result<Split> Decode(std::string_view message);
  std::string Encode() const;

  std::variant<FileSplit, SliceSplit, CommitSplit> source;
  /// Of its files.
  int64_t bytes = 0;
};

/// Some of a split, measured in its bytes. Ranges that cover a split without overlap give each of
/// its rows once, though not from exactly those bytes.
struct SplitRange {
  /// Whether the range has the item that lies from `start` for `length` among items of `total`.
  bool Has(int64_t start, int64_t length, int64_t total, const Split& split) const {
    const auto middle =
        static_cast<int64_t>((Int128{start} * 2 + length) * split.bytes / (Int128{total} * 2));
    return middle >= begin && middle < end;
  }

  int64_t begin = 0;
  int64_t end = 0;
};

}  // namespace varlake
