#include "varlake/abi/named_options.h"

#include <algorithm>

#include "varlake/expr/diagnostics.h"
#include "varlake/util/limits.h"

namespace varlake {
namespace {

void Fill(OptionReader& from, Resources& options) {
  constexpr int kMostThreads = 1024;
  from.Take("threads", options.threads);
  from.Take("memory_limit", options.memory_limit);
  if (options.threads > kMostThreads) {
    from.Reject("threads", "at most 1024", std::to_string(options.threads));
  }
  if (options.memory_limit < kLeastMemoryLimit) {
    from.Reject("memory_limit", "at least 1 MB, in bytes", std::to_string(options.memory_limit));
  }
}

template <typename Option>
void FillKeyOrder(OptionReader& from, Option& order) {
  from.Choose<KeyOrder>("key_order", order,
                        {{"utf8", KeyOrder::kUtf8}, {"utf16", KeyOrder::kUtf16}});
}

void Fill(OptionReader& from, DocumentOptions& options) {
  from.Take("schema", options.schema);
  from.Take("shredding", options.shredding);
  FillKeyOrder(from, options.key_order);
  from.Choose<InputFormat>("format", options.format,
                           {{"auto", InputFormat::kAuto},
                            {"json", InputFormat::kJson},
                            {"debezium", InputFormat::kDebezium},
                            {"mongo", InputFormat::kMongo},
                            {"parquet", InputFormat::kParquet},
                            {"arrow", InputFormat::kArrow}});
  from.Take("records", options.records);
  from.Take("rejects", options.rejects);
  from.Take("strict", options.strict);
}

void FillSeconds(OptionReader& from, const char* name, std::optional<std::chrono::seconds>& time) {
  std::optional<int64_t> seconds;
  from.Take(name, seconds);
  if (seconds) time = std::chrono::seconds(*seconds);
}

void Fill(OptionReader& from, Retention& options) {
  FillSeconds(from, "retain", options.time);
  from.Take("retain_commits", options.commits);
}

void Fill(OptionReader& from, UpkeepOptions& options) {
  from.Take("auto_compact", options.compact);
  from.Take("auto_clean", options.clean);
  from.Take("auto_archive", options.archive);
  from.Take("compact_logs", options.compact_logs);
  from.Take("compact_percent", options.compact_percent);
  from.Take("active_commits", options.active_commits);
  FillSeconds(from, "retain_tombstones", options.tombstone_retention);
  Fill(from, options.retention);
}

/// A number of documents, or of milliseconds as in "500ms", or one of each.
void Fill(OptionReader& from, CommitInterval& options) {
  std::vector<std::string> limits;
  from.Take("commit_every", limits);
  for (const std::string& limit : limits) {
    int64_t count = 0;
    const char* end = limit.data() + limit.size();
    const std::string_view unit(std::from_chars(limit.data(), end, count).ptr, end);
    if (count <= 0 || (!unit.empty() && unit != "ms")) {
      from.Reject("commit_every", "a number of documents or a duration, above 0", limit);
    } else if (unit.empty()) {
      options.documents = count;
    } else {
      options.time = std::chrono::milliseconds(count);
    }
  }
}

}  // namespace

void OptionReader::Take(const char* name, std::vector<std::string>& option) {
  known_.emplace_back(name);
  for (const auto& [given, value] : given_) {
    if (given == name) option.push_back(value);
  }
}

void OptionReader::Take(const char* name, std::string& option) {
  if (const std::string* text = Find(name)) option = *text;
}

const std::string* OptionReader::Find(const char* name) {
  if (known_.empty() || known_.back() != name) known_.emplace_back(name);
  const std::string* found = nullptr;
  for (const auto& [given, value] : given_) {
    if (given != name) continue;
    if (found != nullptr) error_ &= UsageError(name, " takes one value, not several");
    found = &value;
  }
  return found;
}

void OptionReader::Reject(std::string_view name, std::string_view wanted, std::string_view text) {
  error_ &= UsageError(name, " must be ", wanted, ", not ", Quoted(text));
}

Status OptionReader::Finish() const {
  for (const auto& [name, value] : given_) {
    if (std::ranges::find(known_, name) != known_.end()) continue;
    return UsageError("there is no option ", Quoted(name), "; ", expr::Suggestion(name, known_));
  }
  return error_;
}

void Fill(OptionReader& from, UnshredOptions& options) {
  from.Choose<UnshredOptions>("policy", options,
                              {{"parquet", {}}, {"spark", UnshredOptions::Spark()}});
}

void Fill(OptionReader& from, ParseJsonOptions& options) {
  from.Choose<DuplicateKeys>(
      "duplicate_keys", options.duplicate_keys,
      {{"reject", DuplicateKeys::kReject}, {"last_wins", DuplicateKeys::kLastWins}});
  FillKeyOrder(from, options.key_order);
}

void Fill(OptionReader& from, WriteOptions& options) {
  from.Take("key", options.key);
  from.Take("order_by", options.order_by);
  from.Take("partition_by", options.partition_by);
  from.Choose<WriteOperation>("op", options.operation,
                              {{"upsert", WriteOperation::kUpsert},
                               {"insert", WriteOperation::kInsert},
                               {"delete", WriteOperation::kDelete},
                               {"overwrite", WriteOperation::kOverwrite}});
  from.Choose<TableType>("type", options.type,
                         {{"mor", TableType::kMergeOnRead}, {"cow", TableType::kCopyOnWrite}});
  from.Choose<FileFormat>("base_format", options.base_format,
                          {{"parquet", FileFormat::kParquet}, {"vortex", FileFormat::kVortex}});
  from.Choose<LogFormat>("log_format", options.log_format,
                         {{"parquet", LogFormat::kParquet}, {"avro", LogFormat::kAvro}});
  from.Choose<ChangeLogging>("cdc", options.cdc,
                             {{"op_key_only", ChangeLogging::kOpKeyOnly},
                              {"data_before", ChangeLogging::kDataBefore},
                              {"data_before_after", ChangeLogging::kDataBeforeAfter}});
  from.Take("pin", options.pin);
  from.Take("file_size", options.file_bytes);
  from.Take("remove_metadata_table", options.remove_metadata_table);
  Fill(from, options.documents);
  from.Take("resume", options.resume);
  from.Take("retake_changed", options.retake_changed);
  Fill(from, options.commit_every);
  Fill(from, options.upkeep);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, ScanOptions& options) {
  from.Take("select", options.select);
  from.Take("where", options.where);
  from.Take("limit", options.limit);
  from.Take("variant", options.variant_columns);
  from.Take("as_of", options.as_of);
  from.Take("read_optimized", options.read_optimized);
  Fill(from, options.unshred);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, ChangesOptions& options) {
  from.Take("since", options.since);
  from.Take("until", options.until);
  from.Take("cursor", options.cursor);
  from.Take("latest_state", options.latest_state);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, RewriteOptions& options) {
  from.Take("shredding", options.shredding);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, CleanOptions& options) {
  from.Take("dry_run", options.dry_run);
  FillSeconds(from, "retain_tombstones", options.tombstone_retention);
  Fill(from, options.retention);
}

void Fill(OptionReader& from, ConvertOptions& options) {
  Fill(from, options.documents);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, PathsOptions& options) {
  from.Take("all_keys", options.all_keys);
  from.Take("variant", options.variant_columns);
  Fill(from, options.documents);
  Fill(from, options.resources);
}

void Fill(OptionReader& from, VerifyOptions& options) {
  from.Take("against", options.against);
  from.Take("partial", options.partial);
  Fill(from, options.write.documents);
  Fill(from, options.write.resources);
}

}  // namespace varlake
