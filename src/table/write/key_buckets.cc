#include "varlake/table/write/key_buckets.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "varlake/util/bytes.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

constexpr int64_t kVersionsPerBucket = 16'384;
constexpr int64_t kMostBuckets = 4096;
/// Buckets that doubled would touch several times the memory that they end up with.
constexpr size_t kBlockBytes = size_t{16} << 10;

int64_t BucketsFor(int64_t versions) {
  // A small input gets smaller ones, so that threads end together and reuse their memory.
  const int64_t small = std::min<int64_t>(8 * versions / kVersionsPerBucket, 64);
  return std::min(1 + std::max(versions / kVersionsPerBucket, small), kMostBuckets);
}

struct Header {
  int64_t origin;
  uint32_t key_size;
  uint32_t ordering_size;
};

void ParseVersions(std::string_view bytes, std::vector<KeyVersion>& versions) {
  while (!bytes.empty()) {
    const auto header = Load<Header>(bytes.data());
    bytes.remove_prefix(sizeof(Header));
    versions.push_back({.origin = header.origin,
                        .key = bytes.substr(0, header.key_size),
                        .ordering = bytes.substr(header.key_size, header.ordering_size)});
    bytes.remove_prefix(size_t{header.key_size} + header.ordering_size);
  }
}

}  // namespace

KeyBuckets::KeyBuckets(int64_t expected_versions, int workers, int64_t memory_budget)
    : bucket_count_(BucketsFor(expected_versions)),
      budget_per_worker_(memory_budget / workers),
      workers_(workers) {
  for (Worker& worker : workers_) worker.buckets.resize(bucket_count_);
}

Status KeyBuckets::Add(int worker, uint64_t key_hash, const KeyVersion& version) {
  Worker& own = workers_[worker];
  Part& part = own.buckets[BucketOf(key_hash, bucket_count_)];
  ByteBuffer& out = part.pending;
  const size_t size = sizeof(Header) + version.key.size() + version.ordering.size();
  if (!out.empty() && out.size() + size > kBlockBytes) {
    part.blocks.push_back(out.Finish());
    out.Reserve(kBlockBytes);
  }
  out.AppendValue(Header{.origin = version.origin,
                         .key_size = static_cast<uint32_t>(version.key.size()),
                         .ordering_size = static_cast<uint32_t>(version.ordering.size())});
  out.Append(version.key);
  out.Append(version.ordering);
  own.pending_bytes += static_cast<int64_t>(size);
  return own.pending_bytes > budget_per_worker_ ? Spill(own) : Status::OK();
}

Status KeyBuckets::Spill(Worker& worker) {
  for (Part& part : worker.buckets) {
    if (part.pending.empty()) continue;
    std::vector<std::string_view> pieces = {part.pending.view()};
    for (const auto& block : part.blocks) pieces.emplace_back(*block);
    ARROW_ASSIGN_OR_RAISE(part.spilled.emplace_back(), file_.Write(pieces));
    part.blocks.clear();
    part.pending.Clear();
  }
  worker.pending_bytes = 0;
  return Status::OK();
}

Result<KeyBuckets::Contents> KeyBuckets::Take(int64_t bucket) {
  Contents contents;
  auto& [versions, buffers] = contents;
  for (Worker& worker : workers_) {
    for (const SpillFile::Extent extent : worker.buckets[bucket].spilled) {
      ARROW_ASSIGN_OR_RAISE(buffers.emplace_back(), file_.Read(extent));
    }
    std::ranges::move(worker.buckets[bucket].blocks, std::back_inserter(buffers));
    buffers.push_back(worker.buckets[bucket].pending.Finish());
  }
  for (const auto& buffer : buffers) ParseVersions(std::string_view(*buffer), versions);
  return contents;
}

Status KeyBuckets::VisitKeys(int64_t bucket,
                             const std::function<void(std::span<const KeyVersion>)>& visit) {
  ARROW_ASSIGN_OR_RAISE(const Contents contents, Take(bucket));
  const std::vector<KeyVersion>& versions = contents.versions;

  // A counting sort by key.
  StringInterner keys;
  std::vector<uint32_t> key_of(versions.size());
  std::vector<size_t> starts(versions.size() + 2);
  for (size_t i = 0; i < versions.size(); ++i) {
    key_of[i] = keys.Intern(versions[i].key);
    ++starts[key_of[i] + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<KeyVersion> sorted(versions.size());
  for (size_t i = 0; i < versions.size(); ++i) sorted[starts[key_of[i] + 1]++] = versions[i];

  for (uint32_t key = 0; key < keys.size(); ++key) {
    const auto of_key = std::span(sorted).subspan(starts[key], starts[key + 1] - starts[key]);
    if (of_key.size() > 1) std::ranges::sort(of_key, {}, &KeyVersion::origin);
    visit(of_key);
  }
  return Status::OK();
}

}  // namespace varlake
