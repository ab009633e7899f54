#include "varlake/table/caches/stored_keys.h"

#include <arrow/array.h>

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "varlake/table/caches/input_keys.h"
#include "varlake/table/caches/key_index_cache.h"
#include "varlake/table/caches/superseded_rows.h"
#include "varlake/table/read/position_merge.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/table/row_keys.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// The keys of a smaller table are read in about the time that a commit takes.
constexpr int64_t kFewestRowsToIndex = 32'768;
/// About how many stored keys can be read for the price of one that an index finds.
constexpr int64_t kRowsPerLookup = 128;

using Matches = std::vector<KeyIndex::Match>;

/// A slice that its base file's index alone cannot answer for.
struct OpenSlice {
  /// The slice's row groups from `first` to before `end`.
  struct File {
    /// Null if it cannot have an index.
    const hudi::DataFile* file;
    size_t first;
    size_t end;
    /// Nothing if it must be scanned.
    std::optional<Matches> matches;
  };

  size_t number = 0;
  /// Whether what the base file holds has been added already.
  bool base_is_done = false;
  std::shared_ptr<SliceReader> reader;
  /// The position of each row group, and of the end.
  std::vector<int64_t> starts;
  std::vector<File> files;
};

class KeySearch {
 public:
  KeySearch(std::shared_ptr<const Snapshot> table, KeyIndexCache indexes, InputKeys& input,
            KeyBuckets& found, const Resources& resources)
      : table_(std::move(table)),
        indexes_(std::move(indexes)),
        input_(input),
        found_(found),
        resources_(resources),
        threads_(ThreadCount(resources.threads)) {}

  Status Run() {
    std::vector<std::optional<OpenSlice>> left(table_->slices.size());
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(left), threads_, [&](int64_t slice, int worker) {
      return SearchUnopened(slice, worker).Value(&left[slice]);
    }));
    // A few slices at a time, so that their footers and merged logs do not pile up.
    std::vector<OpenSlice> wave;
    for (std::optional<OpenSlice>& slice : left) {
      if (slice) wave.push_back(*std::move(slice));
      if (std::ssize(wave) < int64_t{threads_} * 4) continue;
      ARROW_RETURN_NOT_OK(SearchWave(std::exchange(wave, {})));
    }
    return SearchWave(std::move(wave));
  }

 private:
  /// Judges the table by this file, whose share of the input's keys is not known yet.
  bool IsWorthAnIndex(int64_t file_rows) const {
    const double table_rows =
        static_cast<double>(file_rows) * static_cast<double>(table_->slices.size());
    return input_.has_hashes() && file_rows >= 2 * input_.count() &&
           table_rows >=
               static_cast<double>(std::max(kFewestRowsToIndex, kRowsPerLookup * input_.count()));
  }

  std::optional<Matches> LookUp(const std::optional<KeyIndex>& index) {
    if (!index || !IsWorthAnIndex(index->num_rows())) return std::nullopt;
    Result<Matches> matches = index->Find(input_.SortedHashes());
    if (!matches.ok()) return std::nullopt;
    return *std::move(matches);
  }

  Status Add(const KeyIndex::Match& match, StoredRow row, int worker) {
    return found_.Add(worker, match.hash, {row.origin(), match.key, match.ordering});
  }

  /// Opens no data file, and gives what is left to do. Logs of ours hold no key that the base file
  /// lacks, so they matter only if they supersede one of its matches.
  Result<std::optional<OpenSlice>> SearchUnopened(size_t number, int worker) {
    const hudi::FileSlice& slice = table_->slices[number];
    OpenSlice left{.number = number};
    const auto index = slice.base_file ? indexes_.IndexOf(slice, *slice.base_file) : std::nullopt;
    if (!index) return left;
    const auto superseded = SupersededRows::Load(table_->timeline.table(), slice);
    const auto matches = superseded ? LookUp(index) : std::nullopt;
    if (!superseded || !matches) return left;

    bool needs_logs = false;
    for (const KeyIndex::Match& match : *matches) {
      if (superseded->Contains(match.row)) {
        needs_logs = true;
      } else {
        ARROW_RETURN_NOT_OK(Add(match, {number, match.row}, worker));
      }
    }
    if (!needs_logs) return std::nullopt;
    left.base_is_done = true;
    return left;
  }

  Status SearchWave(std::vector<OpenSlice> wave) {
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(wave), threads_,
                                    [&](int64_t i, int /*worker*/) { return Open(wave[i]); }));
    std::vector<std::function<Status(int)>> tasks;
    for (OpenSlice& slice : wave) {
      for (OpenSlice::File& file : slice.files) {
        if (!file.matches) file.matches = BuildAndLookUp(slice, file);
        if (file.matches) {
          tasks.emplace_back([&](int worker) { return AddMatches(slice, file, worker); });
          continue;
        }
        for (size_t i = file.first; i < file.end; ++i) {
          tasks.emplace_back([&, i](int worker) { return Scan(slice, i, worker); });
        }
      }
    }
    return ParallelFor(std::ssize(tasks), threads_,
                       [&](int64_t task, int worker) { return tasks[task](worker); });
  }

  Status Open(OpenSlice& open) {
    const hudi::FileSlice& slice = table_->slices[open.number];
    ARROW_ASSIGN_OR_RAISE(open.reader, SliceReader::Open(table_, slice, meter_));
    const std::vector<RowGroupPtr>& row_groups = open.reader->row_groups();
    open.starts = StartsOf(row_groups);

    for (size_t first = 0, end = 0; first < row_groups.size(); first = end) {
      const std::string& path = row_groups[first]->file_name();
      // What a partial row holds depends on other files, so no index of this one can know it.
      bool is_partial = false;
      for (; end < row_groups.size() && row_groups[end]->file_name() == path; ++end) {
        is_partial = is_partial || open.reader->IsPartial(end);
      }
      if (open.base_is_done && path == slice.base_file->path) continue;
      OpenSlice::File file{
          .file = is_partial ? nullptr : FileAt(slice, path), .first = first, .end = end};
      const auto index = file.file != nullptr ? indexes_.IndexOf(slice, *file.file) : std::nullopt;
      if (index && index->num_rows() == open.starts[end] - open.starts[first]) {
        file.matches = LookUp(index);
      }
      open.files.push_back(std::move(file));
    }
    return Status::OK();
  }

  static const hudi::DataFile* FileAt(const hudi::FileSlice& slice, const std::string& path) {
    if (slice.base_file && slice.base_file->path == path) return &*slice.base_file;
    const auto log = std::ranges::find(slice.log_files, path, &hudi::DataFile::path);
    return log != slice.log_files.end() ? &*log : nullptr;
  }

  /// Keys that only ever grow overlap nothing, and so never pay for an index.
  std::optional<Matches> BuildAndLookUp(const OpenSlice& slice, const OpenSlice::File& file) {
    const auto row_groups =
        std::span(slice.reader->row_groups()).subspan(file.first, file.end - file.first);
    int64_t rows_to_scan = 0;
    for (const RowGroupPtr& rows : row_groups) {
      if (input_.MayOverlap(*rows)) rows_to_scan += rows->num_rows();
    }
    if (file.file == nullptr || !IsWorthAnIndex(rows_to_scan)) return std::nullopt;
    // If the data file is at fault, the scan will say so.
    auto index = indexes_.Build(table_->slices[slice.number], *file.file, row_groups, resources_);
    return index.ok() ? LookUp(*std::move(index)) : std::nullopt;
  }

  static Result<bool> IsLive(const OpenSlice& slice, int64_t position) {
    const size_t row_group =
        std::ranges::upper_bound(slice.starts, position) - slice.starts.begin() - 1;
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.reader->LiveRows(row_group));
    return live == nullptr || std::ranges::binary_search(*live, position - slice.starts[row_group]);
  }

  Status AddMatches(const OpenSlice& slice, const OpenSlice::File& file, int worker) {
    for (const KeyIndex::Match& match : *file.matches) {
      const int64_t position = slice.starts[file.first] + match.row;
      ARROW_ASSIGN_OR_RAISE(const bool is_live, IsLive(slice, position));
      if (is_live) ARROW_RETURN_NOT_OK(Add(match, {slice.number, position}, worker));
    }
    return Status::OK();
  }

  Status Scan(const OpenSlice& slice, size_t row_group, int worker) {
    const RowGroup& rows = *slice.reader->row_groups()[row_group];
    if (!input_.MayOverlap(rows)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, slice.reader->LiveRows(row_group));
    return VisitRowKeys(
        *table_, rows,
        [&](const RowKeys& batch, int64_t first) {
          for (int64_t row = 0; row < batch.keys->length(); ++row) {
            const std::string_view key = batch.keys->GetView(row);
            const uint64_t hash = HashBytes(key);
            if (!input_.MayHave(hash)) continue;
            if (live != nullptr && !std::ranges::binary_search(*live, first + row)) continue;
            const StoredRow stored{slice.number, slice.starts[row_group] + first + row};
            ARROW_RETURN_NOT_OK(
                found_.Add(worker, hash, {stored.origin(), key, batch.ordering->GetView(row)}));
          }
          return Status::OK();
        },
        OrderedAs::kWriter);
  }

  const std::shared_ptr<const Snapshot> table_;
  const KeyIndexCache indexes_;
  InputKeys& input_;
  KeyBuckets& found_;
  const Resources resources_;
  const int threads_;
  const std::shared_ptr<ReadMeter> meter_ = std::make_shared<ReadMeter>();
};

}  // namespace

void PruneCaches(const Snapshot& latest) {
  SupersededRows::Prune(latest);
  std::ignore = KeyIndexCache::Open(latest);
}

StoredKeys::StoredKeys(std::shared_ptr<const Snapshot> table, int64_t input_rows,
                       const Resources& resources)
    : table_(std::move(table)),
      resources_(resources),
      input_(std::make_unique<InputKeys>(input_rows, resources.memory_limit / 16)) {}

StoredKeys::~StoredKeys() = default;

void StoredKeys::Want(const arrow::StringArray& keys) { input_->Add(keys); }

Status StoredKeys::AddTo(KeyBuckets& buckets) {
  ARROW_ASSIGN_OR_RAISE(KeyIndexCache indexes, KeyIndexCache::Open(*table_));
  return KeySearch(table_, std::move(indexes), *input_, buckets, resources_).Run();
}

}  // namespace varlake
