#include "varlake/hudi/partition.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/text.h"

namespace varlake::hudi {
namespace {

constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";

bool IsPartitionMetadata(const FileEntry& entry) {
  // It may also be a Parquet file, with that extension.
  return !entry.is_folder && entry.name.starts_with(kPartitionMetadataFile);
}

bool IsDataFile(const FileEntry& entry) {
  return !entry.is_folder && (BaseFileName::Parse(entry.name) || LogFileName::Parse(entry.name));
}

bool IsWithinAny(const std::string& folder, const std::vector<PartitionListing>& partitions) {
  return std::ranges::any_of(partitions, [&](const PartitionListing& listing) {
    return folder.starts_with(listing.partition + "/");
  });
}

Status FindPartitions(const TableLocation& table, const std::string& folder,
                      std::vector<PartitionListing>& found, std::set<std::string>& links) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.Path(folder)));
  // Another table inside this one's folder: its files are neither ours to read nor to clean.
  if (!folder.empty() && std::ranges::find(entries, ".hoodie", &FileEntry::name) != entries.end()) {
    return Status::OK();
  }
  if (std::ranges::any_of(entries, IsPartitionMetadata)) {
    found.push_back({.partition = folder});
    std::ranges::copy_if(entries, std::back_inserter(found.back().files),
                         [](const FileEntry& entry) { return !entry.is_folder; });
    // Without escaping, the values `a` and `a/b` put one partition inside another. But whatever
    // lies in a folder of an unpartitioned table is not its data.
    if (folder.empty()) return Status::OK();
  } else if (std::ranges::any_of(entries, IsDataFile) && !IsWithinAny(folder, found)) {
    // It is made before any data file, so only one that appeared during the listing was missed.
    ARROW_ASSIGN_OR_RAISE(
        const auto late, table.storage->Stat(table.Path(JoinPath(folder, kPartitionMetadataFile))));
    if (!late) {
      return Status::Invalid(
          table.Path(folder), " has Hudi data files but no ", kPartitionMetadataFile,
          "; if the table was copied, copy its hidden files too, or else move those files out");
    }
  }
  for (const FileEntry& entry : entries) {
    if (!entry.is_folder || entry.name == ".hoodie") continue;
    const std::string inner = JoinPath(folder, entry.name);
    if (entry.is_link || links.contains(folder)) links.insert(inner);
    ARROW_RETURN_NOT_OK(FindPartitions(table, inner, found, links));
  }
  return Status::OK();
}

/// A link such as `latest` would show a partition's rows twice.
Status CheckNoAlias(const TableLocation& table, const std::vector<PartitionListing>& partitions,
                    const std::set<std::string>& links) {
  std::map<std::string_view, const std::string*> holders;
  for (const auto& [partition, files] : partitions) {
    const auto file = std::ranges::find_if(files, IsDataFile);
    if (file == files.end()) continue;
    const std::string& other = *holders.try_emplace(file->name, &partition).first->second;
    if (other == partition || (!links.contains(other) && !links.contains(partition))) continue;
    return Status::Invalid(table.Path(other), " and ", table.Path(partition),
                           " are the same partition; move the link out of the table");
  }
  return Status::OK();
}

Status CheckPartition(std::string_view partition) {
  if (partition.empty() || IsDataPath(partition)) return Status::OK();
  return Status::Invalid(Quoted(partition), " cannot be a partition folder");
}

}  // namespace

std::string EscapePartitionValue(std::string_view value) {
  if (value.empty()) return std::string(kDefaultPartition);
  constexpr std::string_view kReserved = "\"#%'*/:=?\\{[]^\x7F";
  std::string escaped;
  for (const char c : value) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < ' ' || kReserved.find(c) != std::string_view::npos) {
      escaped += fmt::format("%{:02X}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

Result<std::string> PartitionPath(const TableConfig& config, std::span<const std::string> values) {
  if (values.size() != config.partition_fields.size()) {
    return Status::Invalid("the table has ", config.partition_fields.size(),
                           " partition fields, not ", values.size());
  }
  std::string path;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) path += '/';
    if (config.hive_style_partitions) path += config.partition_fields[i] + "=";
    const bool escape = config.url_encoded_partitions || values[i].empty();
    path += escape ? EscapePartitionValue(values[i]) : values[i];
  }
  ARROW_RETURN_NOT_OK(CheckPartition(path));
  return path;
}

bool IsDataPath(std::string_view relative) {
  return std::ranges::none_of(Split(relative, '/'), [](std::string_view step) {
    return step.empty() || step == "." || step == ".." || step == ".hoodie" ||
           step.starts_with(kPartitionMetadataFile) || step.find('\0') != std::string_view::npos;
  });
}

Result<std::vector<PartitionListing>> ListPartitions(const TableLocation& table) {
  std::vector<PartitionListing> partitions;
  std::set<std::string> links;
  ARROW_RETURN_NOT_OK(FindPartitions(table, "", partitions, links));
  if (!links.empty()) ARROW_RETURN_NOT_OK(CheckNoAlias(table, partitions, links));
  std::ranges::sort(partitions, {}, &PartitionListing::partition);
  return partitions;
}

Status CreatePartition(const TableLocation& table, std::string_view partition,
                       std::string_view instant_time) {
  ARROW_RETURN_NOT_OK(CheckPartition(partition));
  const std::string folder = table.Path(partition);
  const std::string path = JoinPath(folder, kPartitionMetadataFile);
  ARROW_ASSIGN_OR_RAISE(const auto existing, table.storage->Stat(path));
  if (existing) return Status::OK();

  const size_t depth = partition.empty() ? 0 : Split(partition, '/').size();
  ARROW_ASSIGN_OR_RAISE(const std::string text,
                        FormatProperties({{"commitTime", std::string(instant_time)},
                                          {"partitionDepth", std::to_string(depth)}}));
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(folder));
  const Status status = table.storage->Publish(path, text);
  return status.IsAlreadyExists() ? Status::OK() : status;
}

}  // namespace varlake::hudi
