#include "varlake/table/write/unchanged_values.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "varlake/ingest/connect_values.h"
#include "varlake/ingest/typed_rows.h"
#include "varlake/table/caches/stored_keys.h"
#include "varlake/table/read/row_fetcher.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/table/write/row_intake.h"
#include "varlake/table/write/write_input.h"
#include "varlake/util/hash.h"
#include "varlake/util/parallel.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

/// A field of a staged row that is to get its value from another version of its key.
struct Gap {
  std::string_view field;
  /// The value's metadata and then its bytes, once found. Such values are large, so they wait on
  /// disk.
  std::optional<SpillFile::Extent> value;
  size_t metadata_size = 0;
};

class Filler {
 public:
  Filler(StagedInput& staged, const RowSource& source, std::shared_ptr<const Snapshot> table,
         const WriteOptions& options)
      : staged_(staged),
        source_(source),
        table_(std::move(table)),
        options_(options),
        rules_(source.spec(), nullptr, WriteOperation::kUpsert, true,
               ReadOptionsFor(options, source.spec().options).key_order),
        documents_(rules_.key_order),
        builder_(rules_.key_order) {}

  Status Run() {
    ARROW_RETURN_NOT_OK(FindDonors());
    for (auto donor = donors_.begin(); donor != donors_.end();) {
      ARROW_ASSIGN_OR_RAISE(donor, donor->first < 0 ? CopyFromTable(donor) : CopyFromInput(donor));
    }
    for (auto row = gaps_.begin(); row != gaps_.end();) {
      StagedChunk& chunk = ChunkOf(row->first);
      ARROW_RETURN_NOT_OK(Rebuild(chunk));
      row = gaps_.lower_bound(chunk.first_row + chunk.num_rows);
    }
    if (unfilled_ == 0) return Status::OK();
    const std::string cause = fmt::format(
        "values that an update left out as unchanged, and that no earlier row has, such as in {}: "
        "{}",
        Quoted(unfilled_field_), unfilled_);
    if (options_.documents.strict) return Status::Invalid(cause);
    staged_.warnings.push_back(cause);
    return Status::OK();
  }

 private:
  /// By a KeyVersion's origin.
  using Donors = std::multimap<int64_t, Gap*>;

  StagedChunk& ChunkOf(int64_t row) const {
    return *--std::ranges::upper_bound(staged_.chunks, row, {}, &StagedChunk::first_row);
  }

  bool Deletes(int64_t origin) const {
    return origin >= 0 && ChunkOf(origin).deletes[origin - ChunkOf(origin).first_row];
  }

  bool Lacks(int64_t origin, const std::string& field) const {
    if (origin < 0) return false;
    const StagedChunk& chunk = ChunkOf(origin);
    const auto rows = chunk.unchanged.find(field);
    return rows != chunk.unchanged.end() &&
           std::ranges::binary_search(rows->second, origin - chunk.first_row);
  }

  Status FindDonors() {
    StringInterner keys;
    StoredKeys stored(table_, staged_.num_rows, options_.resources);
    for (const StagedChunk& chunk : staged_.chunks) {
      if (chunk.unchanged.empty()) continue;
      ARROW_ASSIGN_OR_RAISE(const auto identities, source_.Identify(chunk));
      stored.Want(*identities.keys.keys);
      for (const auto& [field, rows] : chunk.unchanged) {
        for (const int32_t row : rows) keys.Intern(identities.keys.keys->GetView(row));
      }
    }
    KeyBuckets buckets(keys.size(), ThreadCount(options_.resources.threads),
                       options_.resources.memory_limit / 8);
    for (const StagedChunk& chunk : staged_.chunks) {
      ARROW_ASSIGN_OR_RAISE(const auto identities, source_.Identify(chunk));
      for (int64_t row = 0; row < chunk.num_rows; ++row) {
        const KeyVersion version{chunk.first_row + row, identities.keys.keys->GetView(row),
                                 identities.keys.ordering->GetView(row)};
        if (keys.Find(version.key))
          ARROW_RETURN_NOT_OK(buckets.Add(0, HashBytes(version.key), version));
      }
    }
    if (!table_->slices.empty()) ARROW_RETURN_NOT_OK(stored.AddTo(buckets));
    for (int64_t bucket = 0; bucket < buckets.size(); ++bucket) {
      ARROW_RETURN_NOT_OK(
          buckets.VisitKeys(bucket, [&](auto versions) { ChooseDonors(versions); }));
    }
    return Status::OK();
  }

  void ChooseDonors(std::span<const KeyVersion> by_origin) {
    std::vector<KeyVersion> versions(by_origin.begin(), by_origin.end());
    std::ranges::stable_sort(versions, {}, &KeyVersion::ordering);
    const int64_t last = versions.back().origin;
    if (last < 0) return;
    for (const auto& [field, rows] : ChunkOf(last).unchanged) {
      if (!Lacks(last, field)) continue;
      Gap& gap = gaps_.emplace(last, Gap{.field = field})->second;
      const auto earlier = versions | std::views::reverse;
      const auto donor = std::ranges::find_if(
          earlier, [&](const KeyVersion& version) { return !Lacks(version.origin, field); });
      if (donor != earlier.end() && !Deletes(donor->origin)) donors_.emplace(donor->origin, &gap);
    }
  }

  Status Open(const arrow::RecordBatch& rows) {
    return documents_.Open(rows, 0, /*may_be_bare=*/!rules_.spec.declares_columns());
  }

  /// From a row of those that are open.
  Status Copy(int64_t row, Gap& gap) {
    ARROW_ASSIGN_OR_RAISE(const Variant document, documents_.At(row));
    const Variant value = FieldOrNull(document, gap.field);
    if (IsUnchangedValue(value)) return Status::OK();
    gap.metadata_size = value.metadata.bytes().size();
    return values_.Write(std::array{value.metadata.bytes(), value.value.bytes()})
        .Value(&gap.value.emplace());
  }

  /// These two serve the donors of one chunk or slice, and give the next.
  Result<Donors::iterator> CopyFromInput(Donors::iterator donor) {
    const StagedChunk& chunk = ChunkOf(donor->first);
    ARROW_ASSIGN_OR_RAISE(const auto rows, chunk.rows.Load());
    ARROW_RETURN_NOT_OK(Open(*rows));
    for (; donor != donors_.end() && donor->first < chunk.first_row + chunk.num_rows; ++donor) {
      ARROW_RETURN_NOT_OK(Copy(donor->first - chunk.first_row, *donor->second));
    }
    return donor;
  }

  Result<Donors::iterator> CopyFromTable(Donors::iterator first) {
    const size_t slice = StoredRow::Of({.origin = first->first}).slice;
    const auto end = donors_.upper_bound(StoredRow{.slice = slice}.origin());
    ARROW_ASSIGN_OR_RAISE(const auto reader, SliceReader::Open(table_, table_->slices[slice],
                                                               std::make_shared<ReadMeter>()));
    const std::vector<int64_t> starts = StartsOf(reader->row_groups());
    arrow::FieldVector fields = rules_.spec.document_schema->fields();
    for (auto& field : fields) field = table_->schema->GetFieldByName(field->name());
    RowFetcher fetcher(reader->row_groups(), fields);
    // Origins descend as positions ascend.
    for (const auto& [origin, gap] : std::ranges::subrange(first, end) | std::views::reverse) {
      const int64_t position = StoredRow::Of({.origin = origin}).position;
      const auto start = std::ranges::upper_bound(starts, position) - 1;
      const RowRef place{static_cast<int32_t>(start - starts.begin()),
                         static_cast<int32_t>(position - *start)};
      ARROW_ASSIGN_OR_RAISE(const auto row, fetcher.Fetch({&place, 1}));
      ARROW_RETURN_NOT_OK(Open(*arrow::RecordBatch::Make(arrow::schema(fields), 1, row->fields())));
      ARROW_RETURN_NOT_OK(Copy(0, *gap));
    }
    return end;
  }

  Status Rebuild(StagedChunk& chunk) {
    ARROW_ASSIGN_OR_RAISE(const auto before, chunk.rows.Load());
    ARROW_RETURN_NOT_OK(Open(*before));
    ARROW_ASSIGN_OR_RAISE(const auto rows, rules_.MakeRowBuilder());
    for (int64_t row = 0; row < chunk.num_rows; ++row) {
      ARROW_ASSIGN_OR_RAISE(Variant document, documents_.At(row));
      if (gaps_.contains(chunk.first_row + row)) {
        ARROW_ASSIGN_OR_RAISE(document, WithValues(document, chunk.first_row + row));
      }
      ARROW_RETURN_NOT_OK(rows->Append(document));
    }
    ARROW_ASSIGN_OR_RAISE(const auto after, rows->Finish());
    return staged_.row_store.Put(*after).Value(&chunk.rows);
  }

  Result<Variant> WithValues(const Variant& document, int64_t row) {
    builder_.Reset();
    const VariantBuilder::Container object = builder_.BeginContainer();
    ARROW_RETURN_NOT_OK(VisitFields(document, [&](std::string_view name, const Variant& field) {
      builder_.AddField(object, name);
      return builder_.AppendCopy(field.metadata, field.value);
    }));
    for (auto [entry, end] = gaps_.equal_range(row); entry != end; ++entry) {
      const Gap& gap = entry->second;
      if (!gap.value) {
        ++unfilled_;
        unfilled_field_ = gap.field;
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const auto buffer, values_.Read(*gap.value));
      const std::string_view bytes(*buffer);
      ARROW_ASSIGN_OR_RAISE(const Variant value, Variant::Make(bytes.substr(0, gap.metadata_size),
                                                               bytes.substr(gap.metadata_size)));
      builder_.AddField(object, gap.field);
      ARROW_RETURN_NOT_OK(builder_.AppendCopy(value.metadata, value.value));
    }
    ARROW_RETURN_NOT_OK(builder_.EndObject(object, DuplicateKeys::kLastWins));
    return Built(builder_);
  }

  StagedInput& staged_;
  const RowSource& source_;
  const std::shared_ptr<const Snapshot> table_;
  const WriteOptions& options_;
  const IntakeRules rules_;
  RowDocuments documents_;
  VariantBuilder builder_;
  SpillFile values_;
  /// By staged row.
  std::multimap<int64_t, Gap> gaps_;
  Donors donors_;
  int64_t unfilled_ = 0;
  std::string_view unfilled_field_;
};

}  // namespace

Status FillUnchangedValues(StagedInput& staged, const RowSource& source,
                           const std::shared_ptr<const Snapshot>& table,
                           const WriteOptions& options) {
  const bool has_gaps = std::ranges::any_of(
      staged.chunks, [](const StagedChunk& chunk) { return !chunk.unchanged.empty(); });
  if (!has_gaps || options.operation == WriteOperation::kDelete) return Status::OK();
  return Filler(staged, source, table, options).Run();
}

}  // namespace varlake
