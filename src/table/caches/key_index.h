#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/storage/storage.h"
#include "varlake/table/caches/cache_files.h"
#include "varlake/table/write/key_buckets.h"

namespace varlake {

/// The key, ordering value and row number of each row of one data file, as a hash table on disk.
///
/// Keys are held whole: to confirm a hash in the data file would cost a page for every key.
/// Tombstones are stored in this format too, and they cannot be rebuilt: it must stay readable.
class KeyIndex {
 public:
  struct File {
    std::shared_ptr<Storage> storage;
    std::string path;
    /// Of the data file and of how its keys are read. It opens with no other.
    Fingerprint fingerprint;
  };

  struct Match {
    int64_t row = 0;
    uint64_t hash = 0;
    std::string key;
    std::string ordering;
  };

  /// Each version's origin is its row number, and there are `count`. Empties `rows`.
  static Status Write(const File& file, KeyBuckets& rows, int64_t count, int threads);

  /// Any error, here or from Find(), means that the index is of no use.
  static Result<KeyIndex> Open(const File& file);

  int64_t num_rows() const { return num_rows_; }

  /// The rows whose keys have one of these ascending values of HashBytes(). Reads 192 bytes for
  /// each hash, and about 128 rows for each match.
  Result<std::vector<Match>> Find(std::span<const uint64_t> hashes) const;

  using RowVisitor =
      std::function<Status(std::string_view key, uint64_t hash, std::string_view ordering)>;
  Status VisitAll(const RowVisitor& visit) const;

 private:
  class Search;

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  Fingerprint fingerprint_;
  int64_t file_size_ = 0;
  int64_t num_rows_ = 0;
  int64_t num_slots_ = 0;
};

}  // namespace varlake
