#include "varlake/hudi/archive.h"

#include <arrow/buffer.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>
#include <set>
#include <tuple>

#include "varlake/hudi/archive_file.h"
#include "varlake/hudi/datum.h"
#include "varlake/hudi/hadoop_checksum.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/text.h"
#include "varlake/storage/leftover.h"

namespace varlake::hudi {
namespace {

constexpr std::string_view kVersionFile = "_version_";
constexpr std::string_view kManifestPrefix = "manifest_";
constexpr std::string_view kExtension = ".parquet";

// Java's defaults. Earlier manifests stay for the readers that are following them.
constexpr size_t kFilesPerMerge = 10;
constexpr int64_t kManifestsKept = 3;
/// The name has one digit for it.
constexpr int kTopLevel = 9;

std::optional<int32_t> ParseNumber(std::string_view text) {
  int32_t number = 0;
  if (!IsDigits(text) || std::from_chars(text.begin(), text.end(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

std::optional<int32_t> ManifestVersion(std::string_view name) {
  if (!name.starts_with(kManifestPrefix)) return std::nullopt;
  return ParseNumber(name.substr(kManifestPrefix.size()));
}

std::string ManifestName(int64_t version) { return fmt::format("{}{}", kManifestPrefix, version); }

struct ArchiveFile {
  static std::optional<ArchiveFile> Parse(std::string_view name) {
    if (!name.ends_with(kExtension)) return std::nullopt;
    const auto parts = Split(name.substr(0, name.size() - kExtension.size()), '_');
    if (parts.size() != 3 || !std::ranges::all_of(parts, IsDigits) || parts[2].size() != 1) {
      return std::nullopt;
    }
    return ArchiveFile{std::string(parts[0]), std::string(parts[1]), parts[2][0] - '0'};
  }

  std::string name() const {
    return fmt::format("{}_{}_{}{}", first_requested, last_completed, level, kExtension);
  }

  void Cover(const std::string& requested, const std::string& completed) {
    if (first_requested.empty() || requested < first_requested) first_requested = requested;
    last_completed = std::max(last_completed, completed);
  }

  std::string first_requested;
  std::string last_completed;
  int level = 0;
  int64_t size = 0;
};

using Manifest = std::vector<ArchiveFile>;

class History {
 public:
  static Result<History> Open(const TableLocation& table, const TableConfig& config) {
    const auto named = config.properties.find("hoodie.timeline.history.path");
    const std::string folder = named != config.properties.end() ? named->second : "history";
    if (!IsDataPath(folder)) {
      return Status::NotImplemented(table.base_path, ": the timeline's history lies outside the ",
                                    "table, at ", Quoted(folder));
    }
    History history;
    history.storage_ = table.storage;
    history.folder_ = table.MetaPath(JoinPath(config.timeline_folder, folder));
    ARROW_ASSIGN_OR_RAISE(history.version_, history.FindVersion());
    if (history.version_) {
      ARROW_ASSIGN_OR_RAISE(history.files_, history.ReadManifest(*history.version_));
    }
    return history;
  }

  Result<std::vector<ArchivedInstant>> Read(ArchiveContent content, std::string_view since) const {
    std::vector<ArchivedInstant> found;
    const auto collect = [&](std::span<ArchivedInstant> instants) {
      for (ArchivedInstant& one : instants) {
        if (one.instant.completion_time >= since) found.push_back(std::move(one));
      }
      return Status::OK();
    };
    for (const ArchiveFile& file : files_) {
      if (file.last_completed < since) continue;
      ARROW_RETURN_NOT_OK(ReadArchiveFile(RangeOf(file), content, collect));
    }
    const auto identity = [](const ArchivedInstant& one) {
      return std::tie(one.instant.time, one.instant.action);
    };
    std::ranges::sort(found, {}, identity);
    found.erase(std::ranges::unique(found, {}, identity).begin(), found.end());
    return found;
  }

  Status Append(std::span<const ArchivedInstant> instants) {
    ArchiveFile file;
    for (const ArchivedInstant& one : instants) {
      file.Cover(one.instant.time, one.instant.completion_time);
    }
    ARROW_RETURN_NOT_OK(storage_->CreateFolders(folder_));
    ARROW_RETURN_NOT_OK(
        AddFile(file, [&](ArchiveFileWriter& writer) { return writer.Append(instants); }));
    for (int level = 0; level < kTopLevel; ++level) ARROW_RETURN_NOT_OK(MergeIfFull(level));
    ARROW_RETURN_NOT_OK(Publish());
    return RemoveUnused();
  }

 private:
  std::string Path(std::string_view name) const { return JoinPath(folder_, name); }

  FileRange RangeOf(const ArchiveFile& file) const {
    return {.storage = storage_, .path = Path(file.name()), .length = file.size};
  }

  Result<std::optional<int64_t>> FindVersion() const {
    // Java removes this file before it writes the next, so it can be missing or empty.
    if (const auto text = storage_->ReadAll(Path(kVersionFile)); text.ok()) {
      if (const auto version = ParseNumber(std::string_view(**text))) return *version;
    }
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage_->List(folder_));
    std::optional<int32_t> highest;
    for (const FileEntry& entry : entries) highest = std::max(highest, ManifestVersion(entry.name));
    return std::optional<int64_t>(highest);
  }

  Result<Manifest> ReadManifest(int64_t version) const {
    const std::string path = Path(ManifestName(version));
    ARROW_ASSIGN_OR_RAISE(const auto text, storage_->ReadAll(path));
    ARROW_ASSIGN_OR_RAISE(const Datum root, WithContext(ParseJson(std::string_view(*text)), path));
    if (!root["files"].Is<Datum::Items>()) return Status::Invalid(path, " has no list of files");
    Manifest files;
    for (const Datum& entry : root["files"].items()) {
      auto file = ArchiveFile::Parse(entry["fileName"].text());
      if (!file) {
        return Status::Invalid(path, ": ", Quoted(entry["fileName"].text()),
                               " is not the name of an archive file");
      }
      file->size = entry["fileLen"].integer();
      files.push_back(std::move(*file));
    }
    return files;
  }

  /// Other instants can span the same times as a file that is there, and an attempt that was cut
  /// short can leave one.
  Result<bool> TryToClaim(const ArchiveFile& file) const {
    if (std::ranges::count(files_, file.name(), &ArchiveFile::name) != 0) return false;
    // In an object store a removal could land late, on the new file.
    if (storage_->is_remote() && file.level < kTopLevel) {
      ARROW_ASSIGN_OR_RAISE(const auto left, storage_->Stat(Path(file.name())));
      return !left;
    }
    ARROW_RETURN_NOT_OK(RemoveWithChecksum(*storage_, folder_, file.name()));
    return true;
  }

  Status AddFile(ArchiveFile file, const std::function<Status(ArchiveFileWriter&)>& fill) {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const bool is_free, TryToClaim(file));
      if (is_free) break;
      if (++file.level > kTopLevel) return Status::Invalid(folder_, " has no free file name");
    }
    ARROW_ASSIGN_OR_RAISE(const auto writer,
                          ArchiveFileWriter::Create(*storage_, Path(file.name())));
    ARROW_RETURN_NOT_OK(fill(*writer));
    ARROW_ASSIGN_OR_RAISE(file.size, writer->Finish());
    files_.push_back(std::move(file));
    return Status::OK();
  }

  Status MergeIfFull(int level) {
    const auto is_of_level = [level](const ArchiveFile& file) { return file.level == level; };
    Manifest sources;
    std::ranges::copy_if(files_, std::back_inserter(sources), is_of_level);
    if (sources.size() < kFilesPerMerge) return Status::OK();
    std::ranges::sort(sources, {}, &ArchiveFile::first_requested);
    ArchiveFile merged{.level = level + 1};
    for (const ArchiveFile& file : sources) merged.Cover(file.first_requested, file.last_completed);
    std::erase_if(files_, is_of_level);
    return AddFile(merged, [&](ArchiveFileWriter& writer) {
      const auto copy = [&](std::span<ArchivedInstant> some) { return writer.Append(some); };
      for (const ArchiveFile& file : sources) {
        ARROW_RETURN_NOT_OK(ReadArchiveFile(RangeOf(file), ArchiveContent::kPlans, copy));
      }
      return Status::OK();
    });
  }

  Status Publish() {
    std::vector<std::string> entries;
    for (const ArchiveFile& file : files_) {
      entries.push_back(fmt::format(R"({{"fileName":"{}","fileLen":{}}})", file.name(), file.size));
    }
    version_ = version_.value_or(0) + 1;
    ARROW_RETURN_NOT_OK(Overwrite(ManifestName(*version_),
                                  fmt::format(R"({{"files":[{}]}})", fmt::join(entries, ","))));
    return Overwrite(kVersionFile, std::to_string(*version_));
  }

  Status Overwrite(std::string_view name, std::string_view content) const {
    const std::string draft = Path(".next");
    ARROW_RETURN_NOT_OK(RemoveLeftover(*storage_, draft));
    ARROW_RETURN_NOT_OK(storage_->Publish(draft, content));
    ARROW_RETURN_NOT_OK(storage_->Remove(ChecksumPath(folder_, name)));
    return storage_->Replace(draft, Path(name));
  }

  Status RemoveUnused() const {
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage_->List(folder_));
    std::set<std::string> used;
    for (const FileEntry& entry : entries) {
      const auto version = ManifestVersion(entry.name);
      if (!version) continue;
      if (*version + kManifestsKept <= version_) {
        ARROW_RETURN_NOT_OK(RemoveWithChecksum(*storage_, folder_, entry.name));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const Manifest files, ReadManifest(*version));
      for (const ArchiveFile& file : files) used.insert(file.name());
    }
    for (const FileEntry& entry : entries) {
      if (!ArchiveFile::Parse(entry.name) || used.contains(entry.name)) continue;
      ARROW_RETURN_NOT_OK(RemoveWithChecksum(*storage_, folder_, entry.name));
    }
    return Status::OK();
  }

  std::shared_ptr<Storage> storage_;
  std::string folder_;
  std::optional<int64_t> version_;
  Manifest files_;
};

}  // namespace

Result<std::vector<ArchivedInstant>> ReadArchive(const TableLocation& table,
                                                 const TableConfig& config, ArchiveContent content,
                                                 std::string_view since) {
  if (config.timeline_layout != 2) return std::vector<ArchivedInstant>();
  ARROW_ASSIGN_OR_RAISE(const History history, History::Open(table, config));
  return history.Read(content, since);
}

Status AppendToArchive(const TableLocation& table, const TableConfig& config,
                       std::span<const ArchivedInstant> instants) {
  if (instants.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(History history, History::Open(table, config));
  std::string_view since = instants[0].instant.time;
  for (const ArchivedInstant& one : instants)
    since = std::min<std::string_view>(since, one.instant.time);
  ARROW_ASSIGN_OR_RAISE(const auto known, history.Read(ArchiveContent::kTimesOnly, since));

  std::vector<ArchivedInstant> missing;
  std::ranges::copy_if(instants, std::back_inserter(missing), [&](const ArchivedInstant& one) {
    return std::ranges::count(known, one.instant, &ArchivedInstant::instant) == 0;
  });
  return missing.empty() ? Status::OK() : history.Append(missing);
}

}  // namespace varlake::hudi
