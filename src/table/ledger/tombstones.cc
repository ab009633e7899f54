#include "varlake/table/ledger/tombstones.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/text.h"
#include "varlake/table/caches/input_keys.h"
#include "varlake/table/caches/key_index.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/row_keys.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"
#include "varlake/variant/number_parse.h"

// A file is a KeyIndex whose row numbers are 0. In place of an ordering value it has, in Avro's
// encoding, the time of the delete, the partition and the ordering value. Its line in the ledger is
// `NAME COUNT OLDEST NEWEST LAYOUT`.

namespace varlake {
namespace {

constexpr std::string_view kExtension = ".tombstones";

KeyIndex::File Locate(const hudi::TableLocation& table, const std::string& name) {
  return {table.storage, LedgerPath(table, name),
          Fingerprint().Add("tombstones, version 1").Add(name)};
}

std::optional<Tombstone> Decode(std::string_view bytes) {
  hudi::AvroReader in(bytes);
  Tombstone tombstone;
  tombstone.deleted_at = in.Long();
  tombstone.partition = in.Bytes();
  tombstone.ordering = in.Bytes();
  return in.Finish().ok() ? std::optional(tombstone) : std::nullopt;
}

Status AddVersion(KeyBuckets& buckets, int worker, std::string_view key, uint64_t hash,
                  const Tombstone& tombstone) {
  thread_local hudi::AvroWriter out;
  out.Clear();
  out.Long(tombstone.deleted_at);
  out.Bytes(tombstone.partition);
  out.Bytes(tombstone.ordering);
  return buckets.Add(worker, hash, {Tombstone::kOrigin, key, out.view()});
}

/// Of two that tie, the later delete stands, and then the first.
bool IsOutdone(const KeyVersion& version, std::span<const KeyVersion> versions) {
  const Tombstone own = Tombstone::Of(version);
  return std::ranges::any_of(versions, [&](const KeyVersion& rival) {
    const Tombstone other = Tombstone::Of(rival);
    return other.partition == own.partition &&
           std::tuple(other.ordering, other.deleted_at, &version) >
               std::tuple(own.ordering, own.deleted_at, &rival);
  });
}

}  // namespace

Tombstone Tombstone::Of(const KeyVersion& version) { return *Decode(version.ordering); }

void TombstoneList::Add(std::string_view key, std::string_view partition,
                        std::string_view ordering) {
  for (const std::string_view part : {key, partition, ordering}) {
    bytes_ += BytesOf(static_cast<uint32_t>(part.size()));
    bytes_ += part;
  }
  ++size_;
}

Status TombstoneList::Visit(const std::function<Status(std::string_view, Tombstone)>& visit) const {
  hudi::ByteReader in(bytes_);
  const auto take = [&in] { return in.Take(in.LittleEndian<uint32_t>()); };
  for (int64_t i = 0; i < size_; ++i) {
    const std::string_view key = take();
    ARROW_RETURN_NOT_OK(visit(key, {.partition = take(), .ordering = take()}));
  }
  return Status::OK();
}

Result<Tombstones::File> Tombstones::ParseFile(std::string_view line) {
  const std::vector<std::string_view> parts = hudi::Split(line, ' ');
  if (parts.size() == 5 && IsLedgerFileName(parts[0], kExtension)) {
    const auto number = [&](size_t i) { return ParseInteger(parts[i]).value_or(-1); };
    const std::optional<OrderingLayout> layout = OrderingLayout::Parse(parts[4]);
    if (layout && std::min({number(1), number(2), number(3)}) >= 0 &&
        number(1) < int64_t{1} << 48) {
      return File{std::string(parts[0]), number(1), number(2), number(3), *layout};
    }
  }
  return Status::Invalid("the last commit's list of tombstones is damaged: ", Quoted(line));
}

Result<Tombstones> Tombstones::Open(const Snapshot& table, std::string_view files,
                                    std::chrono::seconds retention) {
  Tombstones tombstones;
  tombstones.table_ = table.timeline.table();
  tombstones.retention_ = retention;
  tombstones.now_ = hudi::SystemTime().time_since_epoch().count();
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector ordering,
                        OrderingFields(table, OrderedAs::kWriter));
  // Without ordering values the later event always wins, and none is older than a delete.
  if (ordering.empty()) tombstones.retention_ = {};
  tombstones.layout_ = OrderingLayout::Of(ordering);
  for (const std::string_view line : hudi::Split(files, '\n')) {
    if (line.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(File file, WithContext(ParseFile(line), tombstones.table_.base_path));
    if (tombstones.IsExpired(file.newest)) {
      tombstones.dropped_files_ = true;
    } else {
      tombstones.files_.push_back(std::move(file));
    }
  }
  return tombstones;
}

bool Tombstones::IsExpired(int64_t deleted_at) const {
  return !keeps_any() || deleted_at <= now_ - retention_.count();
}

bool Tombstones::has_expired() const {
  return dropped_files_ ||
         std::ranges::any_of(files_, [&](const File& file) { return IsExpired(file.oldest); });
}

Status Tombstones::Visit(const File& file, InputKeys* input, const Visitor& visit) const {
  const KeyIndex::File stored = Locate(table_, file.name);
  Status visited;
  const bool has_widened = file.layout != layout_;
  const auto visit_row = [&](std::string_view key, uint64_t hash, std::string_view bytes) {
    if (input != nullptr && !input->MayHave(hash)) return Status::OK();
    std::optional<Tombstone> tombstone = Decode(bytes);
    if (!tombstone) return Status::Invalid("a tombstone is damaged");
    if (IsExpired(tombstone->deleted_at)) return Status::OK();
    std::optional<std::string> widened;
    if (has_widened) {
      widened = file.layout.Convert(tombstone->ordering, layout_);
      if (!widened) return Status::Invalid("the table's ordering has changed its meaning");
      tombstone->ordering = *widened;
    }
    return visited = visit(key, hash, *tombstone);
  };
  const auto read = [&] {
    ARROW_ASSIGN_OR_RAISE(const KeyIndex index, KeyIndex::Open(stored));
    if (input == nullptr || !input->has_hashes() || input->count() >= file.count) {
      return index.VisitAll(visit_row);
    }
    ARROW_ASSIGN_OR_RAISE(const auto matches, index.Find(input->SortedHashes()));
    for (const KeyIndex::Match& match : matches) {
      ARROW_RETURN_NOT_OK(visit_row(match.key, match.hash, match.ordering));
    }
    return Status::OK();
  };
  Status status = read();
  if (status.ok() || !visited.ok()) return status;
  return status.WithMessage("cannot read the tombstones in ", stored.path, " (", status.message(),
                            "), so old events could bring deleted rows back; restore the file, ",
                            "or forget all deletes with 'varlake clean --retain-tombstones 0'");
}

Status Tombstones::AddTo(KeyBuckets& buckets, InputKeys& input, int threads) const {
  return ParallelFor(std::ssize(files_), threads, [&](int64_t i, int worker) {
    return Visit(files_[i], &input, std::bind_front(AddVersion, std::ref(buckets), worker));
  });
}

Status Tombstones::Check() const {
  for (const File& file : files_) {
    ARROW_RETURN_NOT_OK(Visit(file, nullptr, [](const auto&... /*unused*/) { return Status(); }));
  }
  return Status::OK();
}

Result<std::string> Tombstones::With(std::span<const TombstoneList> added,
                                     const std::string& instant, const Resources& resources) const {
  if (!keeps_any()) return "";
  int64_t count = 0;
  for (const TombstoneList& list : added) count += list.size();
  size_t first_merged = files_.size();
  while (first_merged > 0 && files_[first_merged - 1].count <= 2 * count) {
    count += files_[--first_merged].count;
  }
  return Replace(first_merged, added, instant, resources);
}

Result<std::string> Tombstones::Merged(const std::string& instant,
                                       const Resources& resources) const {
  return Replace(0, {}, instant, resources);
}

Result<std::string> Tombstones::Replace(size_t first_merged, std::span<const TombstoneList> added,
                                        const std::string& instant,
                                        const Resources& resources) const {
  const std::span merged = std::span(files_).subspan(first_merged);
  std::vector<File> files(files_.begin(), files_.begin() + first_merged);
  int64_t count = 0;
  for (const TombstoneList& list : added) count += list.size();
  for (const File& file : merged) count += file.count;
  if (count != 0) {
    KeyBuckets versions(count, /*workers=*/1, resources.memory_limit / 16);
    const auto add = std::bind_front(AddVersion, std::ref(versions), /*worker=*/0);
    for (const File& file : merged) ARROW_RETURN_NOT_OK(Visit(file, nullptr, add));
    for (const TombstoneList& list : added) {
      ARROW_RETURN_NOT_OK(list.Visit([&](std::string_view key, Tombstone tombstone) {
        tombstone.deleted_at = now_;
        return add(key, HashBytes(key), tombstone);
      }));
    }
    ARROW_ASSIGN_OR_RAISE(files.emplace_back(), Write(versions, count, instant, resources));
  }
  std::string lines;
  for (const File& file : files) {
    lines += fmt::format("{} {} {} {} {}\n", file.name, file.count, file.oldest, file.newest,
                         file.layout.ToString());
  }
  return lines;
}

Result<Tombstones::File> Tombstones::Write(KeyBuckets& versions, int64_t most,
                                           const std::string& instant,
                                           const Resources& resources) const {
  File file{.name = instant + std::string(kExtension), .layout = layout_};
  KeyBuckets standing(most, /*workers=*/1, resources.memory_limit / 16);
  Status status;
  for (int64_t bucket = 0; bucket < versions.size(); ++bucket) {
    ARROW_RETURN_NOT_OK(versions.VisitKeys(bucket, [&](std::span<const KeyVersion> of_key) {
      for (const KeyVersion& version : of_key) {
        if (of_key.size() > 1 && IsOutdone(version, of_key)) continue;
        const int64_t deleted_at = Tombstone::Of(version).deleted_at;
        ++file.count;
        file.oldest = std::min(file.oldest, deleted_at);
        file.newest = std::max(file.newest, deleted_at);
        status &= standing.Add(0, HashBytes(version.key), {0, version.key, version.ordering});
      }
    }));
    ARROW_RETURN_NOT_OK(status);
  }
  ARROW_RETURN_NOT_OK(PrepareLedgerFile(table_, file.name));
  ARROW_RETURN_NOT_OK(KeyIndex::Write(Locate(table_, file.name), standing, file.count,
                                      ThreadCount(resources.threads)));
  return file;
}

Status CheckTombstones(const Snapshot& table) {
  constexpr std::chrono::years kForEver(1000);
  ARROW_ASSIGN_OR_RAISE(const Ledger ledger, Ledger::Read(table.timeline));
  if (ledger.tombstones.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto all, Tombstones::Open(table, ledger.tombstones, kForEver));
  return all.Check();
}

}  // namespace varlake
