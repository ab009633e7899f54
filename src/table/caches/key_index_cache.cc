#include "varlake/table/caches/key_index_cache.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "varlake/table/read/position_merge.h"
#include "varlake/table/row_keys.h"
#include "varlake/table/table_spec.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

std::string NameFor(const Fingerprint& fingerprint) {
  return fmt::format("{:016x}", fingerprint.value());
}

}  // namespace

KeyIndexCache::KeyIndexCache(const Snapshot& table)
    : table_(&table), folder_(AuxPath(table.timeline.table(), "keys")) {}

Result<KeyIndexCache> KeyIndexCache::Open(const Snapshot& table) {
  KeyIndexCache cache(table);
  // The version also stands for HashBytes() and EncodeOrdering().
  cache.reading_.Add("key index, version 1");
  for (const std::string& name : table.config().key_fields) cache.reading_.Add(name);
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector ordering,
                        OrderingFields(table, OrderedAs::kWriter));
  for (const auto& field : ordering)
    cache.reading_.Add(field->name()).Add(field->type()->ToString());

  std::set<std::string> wanted;
  for (const hudi::FileSlice& slice : table.slices) {
    const auto want = [&](const hudi::DataFile& file) {
      wanted.insert(NameFor(cache.FileFor(slice, file).fingerprint));
    };
    if (slice.base_file) want(*slice.base_file);
    std::ranges::for_each(slice.log_files, want);
  }
  cache.present_ = KeepOnly(*table.timeline.table().storage, cache.folder_, wanted);
  return cache;
}

KeyIndex::File KeyIndexCache::FileFor(const hudi::FileSlice& slice,
                                      const hudi::DataFile& file) const {
  const Fingerprint fingerprint = Fingerprint(reading_).Add(slice.partition).Add(file);
  return {table_->timeline.table().storage, JoinPath(folder_, NameFor(fingerprint)), fingerprint};
}

std::optional<KeyIndex> KeyIndexCache::IndexOf(const hudi::FileSlice& slice,
                                               const hudi::DataFile& file) const {
  const KeyIndex::File stored = FileFor(slice, file);
  if (!present_.contains(NameFor(stored.fingerprint))) return std::nullopt;
  Result<KeyIndex> index = KeyIndex::Open(stored);
  if (!index.ok()) return std::nullopt;
  return *std::move(index);
}

Result<KeyIndex> KeyIndexCache::Build(const hudi::FileSlice& slice, const hudi::DataFile& file,
                                      std::span<const RowGroupPtr> row_groups,
                                      const Resources& resources) const {
  const KeyIndex::File target = FileFor(slice, file);
  ARROW_RETURN_NOT_OK(target.storage->CreateFolders(folder_));
  ARROW_RETURN_NOT_OK(target.storage->Remove(target.path));

  const std::vector<int64_t> starts = StartsOf(row_groups);
  const int threads = ThreadCount(resources.threads);
  KeyBuckets buckets(starts.back(), threads, resources.memory_limit / 32);
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(row_groups), threads, [&](int64_t i, int worker) {
    return VisitRowKeys(
        *table_, *row_groups[i],
        [&](const RowKeys& batch, int64_t first) {
          for (int64_t row = 0; row < batch.keys->length(); ++row) {
            const KeyVersion version{starts[i] + first + row, batch.keys->GetView(row),
                                     batch.ordering->GetView(row)};
            ARROW_RETURN_NOT_OK(buckets.Add(worker, HashBytes(version.key), version));
          }
          return Status::OK();
        },
        OrderedAs::kWriter);
  }));
  const Status written = KeyIndex::Write(target, buckets, starts.back(), threads);
  // If the disk is full, the write itself needs the room.
  if (!written.ok()) std::ignore = target.storage->Remove(target.path);
  ARROW_RETURN_NOT_OK(written);
  return KeyIndex::Open(target);
}

}  // namespace varlake
