#include "varlake/parquet/footer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "varlake/util/bytes.h"

namespace varlake {
namespace {

/// The footer's length, then the format's mark.
constexpr int64_t kTrailerBytes = 8;
constexpr int64_t kFirstReadBytes = int64_t{16} << 10;

/// Found by their bytes, so that no change to a file can make one stale. Thread-safe.
class RecentFooters {
 public:
  std::shared_ptr<const ParsedFooter> Find(const std::string& bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, bytes, &Entry::bytes);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->parsed;
  }

  void Add(std::string bytes, std::shared_ptr<const ParsedFooter> parsed) {
    if (bytes.size() > kMostBytes) return;
    std::list<Entry> dropped;  // Freed without the lock.
    const std::scoped_lock lock(mutex_);
    total_bytes_ += bytes.size();
    entries_.push_front({std::move(bytes), std::move(parsed)});
    while (total_bytes_ > kMostBytes || entries_.size() > kMostEntries) {
      total_bytes_ -= entries_.back().bytes.size();
      dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
    }
  }

 private:
  /// As stored. Parsed, they take about ten times as much.
  static constexpr size_t kMostBytes = size_t{1} << 20;
  static constexpr size_t kMostEntries = 32;

  struct Entry {
    std::string bytes;
    std::shared_ptr<const ParsedFooter> parsed;
  };

  std::mutex mutex_;
  /// The last used first.
  std::list<Entry> entries_;
  size_t total_bytes_ = 0;
};

Result<std::string> FetchFooter(arrow::io::RandomAccessFile& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.GetSize());
  const int64_t tail_size = std::min(size, kFirstReadBytes);
  ARROW_ASSIGN_OR_RAISE(const auto buffer, file.ReadAt(size - tail_size, tail_size));
  std::string_view tail(*buffer);
  if (tail.ends_with("PARE")) return Status::NotImplemented("the Parquet file is encrypted");
  if (std::ssize(tail) != tail_size || tail_size < kTrailerBytes || !tail.ends_with("PAR1")) {
    return Status::Invalid("it does not end as Parquet does; it is cut short or of another format");
  }
  const int64_t length = Load<uint32_t>(&tail[tail_size - kTrailerBytes]);
  if (length > size - kTrailerBytes) {
    return Status::Invalid("the footer claims ", length, " bytes of a file of ", size);
  }
  tail.remove_suffix(kTrailerBytes);
  const int64_t missing = length - std::ssize(tail);
  if (missing <= 0) return std::string(tail.substr(-missing));
  std::string bytes(length, '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        file.ReadAt(size - kTrailerBytes - length, missing, bytes.data()));
  if (read != missing) return Status::IOError("the file shrank while its footer was read");
  tail.copy(&bytes[missing], tail.size());
  return bytes;
}

/// Arrow's own function builds a stream for each.
std::string DottedPath(const parquet::schema::Node& node) {
  const parquet::schema::Node& parent = *node.parent();
  return parent.parent() == nullptr ? node.name() : DottedPath(parent) + '.' + node.name();
}

Result<std::shared_ptr<const ParsedFooter>> Parse(const std::string& bytes) {
  auto footer = std::make_shared<ParsedFooter>();
  auto length = static_cast<uint32_t>(bytes.size());
  footer->metadata = parquet::FileMetaData::Make(bytes.data(), &length);
  ARROW_ASSIGN_OR_RAISE(footer->columns, DescribeColumns(*footer->metadata, ArrowProperties()));
  const parquet::SchemaDescriptor& schema = *footer->metadata->schema();
  for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
    footer->leaf_paths.push_back(DottedPath(*schema.Column(leaf)->schema_node()));
  }
  return footer;
}

}  // namespace

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  // Nanoseconds would overflow for Spark's timestamps outside the years 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

Result<std::shared_ptr<const ParsedFooter>> ReadFooter(arrow::io::RandomAccessFile& file) {
  // Never destroyed, as a scan's threads may outlive main().
  static auto* const recent = new RecentFooters;
  ARROW_ASSIGN_OR_RAISE(std::string bytes, FetchFooter(file));
  if (auto known = recent->Find(bytes)) return known;
  ARROW_ASSIGN_OR_RAISE(auto parsed, Parse(bytes));
  recent->Add(std::move(bytes), parsed);
  return parsed;
}

}  // namespace varlake
