#include "varlake/table/caches/slice_list.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <span>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/clean.h"
#include "varlake/hudi/partition.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/util/hash.h"

// A checksum of the rest, then in Avro's encoding: the version, the last write's timeline file, and
// an array of {partition, file id, base instant, array of at most one base file, array of logs}.

namespace varlake {
namespace {

constexpr int64_t kVersion = 1;
constexpr const char* kFolder = ".aux/varlake";
constexpr size_t kFewestWrites = 16;

std::string PathOf(const hudi::TableLocation& table) {
  return table.MetaPath(JoinPath(kFolder, "slices"));
}

/// Empty if the table cannot have a list. In layout 1 the last write need not be the latest.
std::string LastWrite(const hudi::Timeline& active) {
  const std::vector<const hudi::Instant*> writes = active.CommittedWrites();
  return !writes.empty() && active.config().timeline_layout == 2 ? writes.back()->FileName() : "";
}

void WriteFiles(std::span<const hudi::DataFile> files, hudi::AvroWriter& out) {
  if (!files.empty()) out.Long(std::ssize(files));
  for (const hudi::DataFile& file : files) {
    out.Bytes(file.name);
    out.Bytes(file.instant_time);
    out.Long(file.size);
  }
  out.Long(0);
}

std::vector<hudi::DataFile> ReadFiles(const hudi::TableLocation& table,
                                      const std::string& partition, hudi::AvroReader& in) {
  std::vector<hudi::DataFile> files;
  in.ForEachItem([&] {
    hudi::DataFile& file = files.emplace_back(std::string(in.Bytes()));
    const std::string relative = JoinPath(partition, file.name);
    file.path = table.Path(relative);
    file.instant_time = in.Bytes();
    file.size = in.Long();
    if (!hudi::IsDataPath(relative) || hudi::TimeOfDataFile(file.name) != file.instant_time ||
        file.size < 0) {
      in.Fail("it names no data file");
    }
  });
  return files;
}

struct SliceList {
  std::string last_write;
  std::map<hudi::FileGroupId, hudi::FileSlice> slices;
};

std::optional<SliceList> ReadList(const hudi::TableLocation& table) {
  const auto content = table.storage->ReadAll(PathOf(table));
  if (!content.ok()) return std::nullopt;
  const std::string_view bytes(**content);
  hudi::AvroReader in(bytes);
  const auto checksum = in.LittleEndian<uint64_t>();
  if (!in.ok() || checksum != HashBytes(bytes.substr(sizeof(checksum))) || in.Long() != kVersion) {
    return std::nullopt;
  }
  SliceList list{.last_write = std::string(in.Bytes())};
  in.ForEachItem([&] {
    hudi::FileSlice slice;
    slice.partition = in.Bytes();
    slice.file_id = in.Bytes();
    slice.base_instant_time = in.Bytes();
    for (auto& base : ReadFiles(table, slice.partition, in)) slice.base_file = std::move(base);
    slice.log_files = ReadFiles(table, slice.partition, in);
    if (!hudi::IsDataPath(JoinPath(slice.partition, slice.file_id)))
      in.Fail("it names no file group");
    const hudi::FileGroupId id(slice.partition, slice.file_id);
    list.slices.emplace_hint(list.slices.end(), id, std::move(slice));
  });
  return in.Finish().ok() ? std::optional(std::move(list)) : std::nullopt;
}

/// False unless the commit is Varlake's. Those never overlap, so each file goes to the last slice.
bool Apply(const hudi::Timeline& active, const hudi::Instant& write, SliceList& list) {
  const Result<hudi::CommitMetadata> commit = active.ReadCommit(write);
  if (!commit.ok() || !Ledger::Of(*commit).ValueOr(std::nullopt)) return false;
  for (const auto& [partition, file_ids] : commit->replaced_file_ids) {
    for (const std::string& file_id : file_ids) list.slices.erase({partition, file_id});
  }
  for (const hudi::WriteStat& stat : commit->stats) {
    std::optional<hudi::DataFile> file = hudi::FileOfStat(active.table(), stat);
    const hudi::FileGroupId id(stat.partition, stat.file_id);
    if (!file || (stat.log && !list.slices.contains(id))) return false;
    if (stat.log) {
      list.slices[id].log_files.push_back(*std::move(file));
    } else {
      list.slices[id] = {stat.partition, stat.file_id, write.time, std::move(file)};
    }
  }
  return true;
}

}  // namespace

Result<bool> HasLongHistory(const hudi::Timeline& active) {
  if (active.CommittedWrites().size() >= kFewestWrites) return true;
  const std::string timeline = active.table().MetaPath(active.config().timeline_folder);
  ARROW_ASSIGN_OR_RAISE(const auto archive,
                        active.table().storage->List(JoinPath(timeline, "history")));
  return !archive.empty();
}

std::optional<std::vector<hudi::FileSlice>> LoadSliceList(const hudi::Timeline& active) {
  std::optional<SliceList> list =
      LastWrite(active).empty() ? std::nullopt : ReadList(active.table());
  if (!list) return std::nullopt;
  const std::vector<const hudi::Instant*> writes = active.CommittedWrites();
  auto write = std::ranges::find(writes, list->last_write, &hudi::Instant::FileName);
  if (write == writes.end()) return std::nullopt;
  while (++write != writes.end()) {
    if (!Apply(active, **write, *list)) return std::nullopt;
  }
  std::vector<hudi::FileSlice> slices;
  slices.reserve(list->slices.size());
  for (auto& [id, slice] : list->slices) slices.push_back(std::move(slice));
  return slices;
}

Status SaveSliceList(const hudi::Timeline& active, const std::vector<hudi::FileSlice>& slices) {
  const std::string last_write = LastWrite(active);
  ARROW_ASSIGN_OR_RAISE(const bool is_long, HasLongHistory(active));
  if (last_write.empty() || !is_long) return Status::OK();
  const hudi::TableLocation& table = active.table();
  if (const auto saved = ReadList(table); saved && saved->last_write == last_write) {
    return Status::OK();
  }
  hudi::AvroWriter out;
  out.Long(kVersion);
  out.Bytes(last_write);
  ARROW_RETURN_NOT_OK(out.Items(slices, [&](const hudi::FileSlice& slice) {
    out.Bytes(slice.partition);
    out.Bytes(slice.file_id);
    out.Bytes(slice.base_instant_time);
    WriteFiles(slice.base_file ? std::span(&*slice.base_file, 1) : std::span<hudi::DataFile>(),
               out);
    WriteFiles(slice.log_files, out);
    return Status::OK();
  }));
  const uint64_t checksum = HashBytes(out.view());
  // A reader that finds no list lists the files, so the old one can go first.
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(table.MetaPath(kFolder)));
  ARROW_RETURN_NOT_OK(table.storage->Remove(PathOf(table)));
  return table.storage->Publish(PathOf(table), std::string(BytesOf(checksum)) + out.Finish());
}

}  // namespace varlake
