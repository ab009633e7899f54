#include "varlake/table/read/scan_source.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "varlake/hudi/meta_columns.h"
#include "varlake/ingest/patterns.h"
#include "varlake/shredding/conform.h"
#include "varlake/shredding/layout.h"
#include "varlake/table/read/data_file.h"
#include "varlake/table/read/folder_columns.h"
#include "varlake/table/time_travel.h"
#include "varlake/util/not_found.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

/// Null if the path is not a table's.
Result<std::shared_ptr<const Snapshot>> OpenTable(const std::string& path,
                                                  const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(std::optional<hudi::Timeline> timeline, FindTimeline(path));
  if (!timeline) return nullptr;
  if (!options.variant_columns.empty()) {
    return UsageError("a table's schema says which columns are Variants; only files need telling");
  }
  if (!options.as_of.empty()) {
    ARROW_ASSIGN_OR_RAISE(timeline, TimelineAsOf(*timeline, options.as_of));
  }
  ARROW_ASSIGN_OR_RAISE(auto table, Snapshot::Of(std::move(*timeline)));
  if (!options.read_optimized) return table;
  Snapshot bases = *table;
  std::erase_if(bases.slices, [](const hudi::FileSlice& slice) { return !slice.base_file; });
  for (hudi::FileSlice& slice : bases.slices) slice.log_files.clear();
  return std::make_shared<const Snapshot>(std::move(bases));
}

struct FoundFiles {
  void Add(FileRange range, FolderValues values) {
    ranges.push_back(std::move(range));
    folder_values.push_back(std::move(values));
  }

  std::vector<FileRange> ranges;
  std::vector<FolderValues> folder_values;
};

Status FindDataFiles(const std::shared_ptr<Storage>& storage, const std::string& folder,
                     const FolderValues& values, FoundFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage->List(folder));
  for (const FileEntry& entry : entries) {
    // Read as plain files, a table would show replaced and uncommitted rows.
    if (entry.name == ".hoodie" || entry.name.starts_with(".hoodie_partition_metadata")) {
      return Status::Invalid(folder, " belongs to a Hudi table; name the table's folder, alone");
    }
    if (entry.name == "_delta_log") return Status::NotImplemented(folder, " is a Delta table");
  }
  for (const FileEntry& entry : entries) {
    if (IsHidden(entry)) continue;
    const std::string path = JoinPath(folder, entry.name);
    if (entry.is_folder) {
      FolderValues inner = values;
      AddFolderValue(entry.name, inner);
      ARROW_RETURN_NOT_OK(FindDataFiles(storage, path, inner, files));
    } else if (entry.name.ends_with(".parquet") || entry.name.ends_with(".vortex")) {
      files.Add({.storage = storage, .path = path, .length = entry.size}, values);
    }
  }
  return Status::OK();
}

/// No shell has expanded a pattern in a URL, or one that comes from a program.
Result<std::vector<PatternMatch>> FindPaths(Storage& storage, const std::string& source) {
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage.Stat(source));
  if (entry) return std::vector<PatternMatch>{{source, *entry}};
  if (HasWildcard(source)) return MatchPattern(storage, source);
  return NotFound(source, ": no such table or file");
}

Result<FoundFiles> FindFiles(const std::vector<std::string>& sources) {
  FoundFiles files;
  for (const std::string& source : sources) {
    ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(source));
    ARROW_ASSIGN_OR_RAISE(const auto matches, FindPaths(*storage, source));
    const size_t known = files.ranges.size();
    for (const auto& [path, entry] : matches) {
      if (entry.is_folder) {
        ARROW_RETURN_NOT_OK(FindDataFiles(storage, path, {}, files));
      } else {
        files.Add({.storage = storage, .path = path, .length = entry.size}, {});
      }
    }
    if (files.ranges.size() == known) {
      return Status::Invalid(source,
                             " is neither a Hudi table nor a folder of Parquet or Vortex files");
    }
  }
  return files;
}

/// Marks the fields at `places` as Variants, and notes those that it finds.
Result<std::shared_ptr<arrow::Field>> MarkVariants(const std::shared_ptr<arrow::Field>& field,
                                                   const std::string& place,
                                                   const std::vector<std::string>& places,
                                                   std::set<std::string>& found) {
  const arrow::DataType& type = *field->type();
  if (std::ranges::find(places, place) != places.end()) {
    if (type.id() != arrow::Type::STRUCT ||
        static_cast<const arrow::StructType&>(type).GetFieldByName("metadata") == nullptr) {
      return UsageError(Quoted(place), " cannot be a Variant: it is ", type);
    }
    found.insert(place);
    return VariantField(field->name(), field->type());
  }
  if (places.empty() || IsVariant(*field) || type.num_fields() == 0) return field;
  if (type.id() == arrow::Type::STRUCT) {
    arrow::FieldVector members;
    for (const auto& member : type.fields()) {
      ARROW_ASSIGN_OR_RAISE(
          members.emplace_back(),
          MarkVariants(member, MemberPlace(place, member->name()), places, found));
    }
    return field->WithType(arrow::struct_(members));
  }
  const bool is_map = type.id() == arrow::Type::MAP;
  ARROW_ASSIGN_OR_RAISE(const auto element,
                        MarkVariants(is_map ? type.field(0)->type()->field(1) : type.field(0),
                                     ElementPlace(place), places, found));
  return field->WithType(is_map ? arrow::map(type.field(0)->type()->field(0)->type(), element)
                                : arrow::list(element));
}

Result<ScanSource> FileSource(const FoundFiles& files,
                              const std::vector<std::string>& variant_columns,
                              const std::shared_ptr<ReadMeter>& meter) {
  // Every footer is needed for the schema. Only so many stay in memory until their turn.
  constexpr int64_t kKeptFooters = 64;
  ScanSource source{.schema = arrow::schema(arrow::FieldVector{})};
  std::set<std::string> marked;
  std::vector<ColumnarFile> kept(files.ranges.size());
  // Beyond 2^53 an integer would be rounded.
  arrow::Field::MergeOptions merging = arrow::Field::MergeOptions::Permissive();
  merging.promote_integer_to_float = false;
  merging.promote_decimal_to_float = false;
  for (const FileRange& range : files.ranges) {
    ARROW_ASSIGN_OR_RAISE(const ColumnarFile file, OpenDataFile(range, meter));
    arrow::FieldVector fields;
    for (const auto& stored : file.schema->fields()) {
      ARROW_ASSIGN_OR_RAISE(const auto field,
                            MarkVariants(stored, stored->name(), variant_columns, marked));
      fields.push_back(UnshreddedField(field)->WithNullable(true));
    }
    ARROW_ASSIGN_OR_RAISE(
        source.schema,
        WithContext(arrow::UnifySchemas({source.schema, arrow::schema(fields)}, merging),
                    range.path));
    if (source.files < kKeptFooters) kept[source.files] = file;
    ++source.files;
    source.bytes += range.length;
  }
  const arrow::FieldVector in_folders = FolderColumns(files.folder_values, *source.schema);
  for (const auto& column : in_folders) {
    ARROW_ASSIGN_OR_RAISE(source.schema,
                          source.schema->AddField(source.schema->num_fields(), column));
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    source.plain_files.emplace_back(files.ranges[i], files.folder_values[i]);
    source.slices.emplace_back([range = files.ranges[i], values = files.folder_values[i],
                                footer = kept[i], in_folders,
                                meter]() mutable -> Result<std::shared_ptr<SliceReader>> {
      ARROW_ASSIGN_OR_RAISE(ColumnarFile file, footer.schema != nullptr
                                                   ? std::exchange(footer, {})
                                                   : OpenDataFile(range, meter));
      ARROW_ASSIGN_OR_RAISE(auto row_groups,
                            WithFolderColumns(std::move(file.row_groups), in_folders, values));
      return std::make_shared<SliceReader>(std::move(row_groups));
    });
  }
  for (const std::string& column : variant_columns) {
    if (!marked.contains(column)) return UsageError("there is no column ", Quoted(column));
  }
  return source;
}

}  // namespace

ScanSource ScanSource::Of(const std::shared_ptr<const Snapshot>& table,
                          const std::shared_ptr<ReadMeter>& meter) {
  ScanSource source{.schema = table->schema,
                    .hidden = {hudi::kMetaColumns.begin(), hudi::kMetaColumns.end()},
                    .table = table};
  for (const hudi::FileSlice& slice : table->slices) {
    source.slices.emplace_back(
        [table, &slice, meter] { return SliceReader::Open(table, slice, meter); });
    source.files += std::ssize(slice.log_files) + (slice.base_file ? 1 : 0);
    source.bytes += slice.base_file ? slice.base_file->size : 0;
    for (const hudi::DataFile& log : slice.log_files) source.bytes += log.size;
  }
  return source;
}

Result<ScanSource> ScanSource::Open(const std::vector<std::string>& paths,
                                    const ScanOptions& options,
                                    const std::shared_ptr<ReadMeter>& meter) {
  if (paths.empty()) return UsageError("there is nothing to scan: name a table or data files");
  if (paths.size() == 1) {
    ARROW_ASSIGN_OR_RAISE(const auto table, OpenTable(paths[0], options));
    if (table != nullptr) {
      ScanSource source = Of(table, meter);
      if (!options.as_of.empty() || options.read_optimized) {
        source.latest = [paths, meter] { return Open(paths, {}, meter); };
      }
      return source;
    }
  }
  ARROW_ASSIGN_OR_RAISE(const auto files, FindFiles(paths));
  if (!options.as_of.empty() || options.read_optimized) {
    return UsageError("--as-of and --read-optimized need a Hudi table, and ", paths[0], " is none");
  }
  return FileSource(files, options.variant_columns, meter);
}

}  // namespace varlake
