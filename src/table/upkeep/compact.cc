#include "varlake/table/upkeep/compact.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/hudi/service_plans.h"
#include "varlake/shredding/pins.h"
#include "varlake/shredding/shred_batch.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/read/data_file.h"
#include "varlake/table/spread/coordinator.h"
#include "varlake/table/upkeep/rewriting.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

/// Whether both have the same leaf columns and VARIANT annotations. Writers differ in the order of
/// members, in what is required, and in what they call a list's elements.
bool SameColumns(const arrow::Field& stored_field, const arrow::Field& wanted_field) {
  if (IsVariant(stored_field) != IsVariant(wanted_field)) return false;
  const arrow::DataType& stored = *stored_field.type();
  const arrow::DataType& wanted = *wanted_field.type();
  if (stored.id() != wanted.id() || stored.num_fields() != wanted.num_fields()) return false;
  if (wanted.num_fields() == 0) return stored.Equals(wanted);
  if (wanted.id() != arrow::Type::STRUCT) return SameColumns(*stored.field(0), *wanted.field(0));
  return std::ranges::all_of(wanted.fields(), [&](const auto& member) {
    const auto found = static_cast<const arrow::StructType&>(stored).GetFieldByName(member->name());
    return found != nullptr && SameColumns(*found, *member);
  });
}

Result<Layouts> LayoutsOfRewrite(const std::shared_ptr<const Snapshot>& table,
                                 const hudi::FileSlice& slice, const Layouts& forced,
                                 const Resources& resources) {
  const auto is_fixed = [](const auto& entry) { return !IsPinned(entry.second); };
  if (std::ranges::count_if(forced, is_fixed) == std::ssize(VariantPlaces(*table->schema)))
    return forced;
  ARROW_ASSIGN_OR_RAISE(const auto rows, ReadStoredRows(table, {&slice}, table->schema, resources));
  std::vector<const Piece*> pieces;
  std::vector<const Piece*> all_rows;
  for (const RowChunk& chunk : rows[0].chunks) {
    pieces.push_back(chunk.head != nullptr ? chunk.head.get() : &chunk.load);
    all_rows.push_back(&chunk.load);
  }
  return ChooseLayouts(*table->schema, forced, pieces, all_rows);
}

Result<Distribution> ToOwnFiles(const std::shared_ptr<const Snapshot>& table, const Slices& slices,
                                const Resources& resources) {
  ARROW_ASSIGN_OR_RAISE(auto stored, ReadStoredRows(table, slices, table->schema, resources));
  Distribution job;
  for (StoredRows& rows : stored) {
    job.destination_of_row.insert(job.destination_of_row.end(), rows.rows,
                                  static_cast<int32_t>(job.destinations.size()));
    // Without rows too, since only a new base file hides the old one.
    job.destinations.push_back({.even_if_empty = true, .row_group_bytes = rows.row_group_bytes});
    std::ranges::move(rows.chunks, std::back_inserter(job.chunks));
  }
  return job;
}

Status WriteSuccessors(Rewrite& rewrite, const std::shared_ptr<const Snapshot>& table,
                       const Slices& slices, const Resources& resources) {
  for (const Slices& wave : InWaves(slices, resources)) {
    ARROW_ASSIGN_OR_RAISE(Distribution rows, ToOwnFiles(table, wave, resources));
    ARROW_RETURN_NOT_OK(rewrite.WriteFiles(std::move(rows), wave,
                                           [&](size_t i) { return StatOfSuccessor(*wave[i]); }));
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Schema>> ShreddedSchemaOf(const Snapshot& table,
                                                        const hudi::DataFile& base) {
  ARROW_ASSIGN_OR_RAISE(
      const ColumnarFile file,
      OpenDataFile(
          {.storage = table.timeline.table().storage, .path = base.path, .length = base.size},
          std::make_shared<ReadMeter>()));
  return file.read_shredded_schema ? file.read_shredded_schema() : file.schema;
}

}  // namespace

Result<RewriteSummary> CompactSlices(const std::shared_ptr<const Snapshot>& table,
                                     const SliceTest& wanted, const Layouts& forced,
                                     const RewriteOptions& options,
                                     const Coordinator* coordinator) {
  Rewrite rewrite(table, forced, options);
  ARROW_ASSIGN_OR_RAISE(const Slices unclaimed, rewrite.UnclaimedSlices());
  Slices slices;
  for (const hudi::FileSlice* slice : unclaimed) {
    ARROW_ASSIGN_OR_RAISE(const bool is_wanted, wanted(*slice));
    if (is_wanted) slices.push_back(slice);
  }
  if (slices.empty()) return rewrite.summary();

  const auto plan = [&](const hudi::Properties& extra) {
    return hudi::SerializeCompactionPlan(slices, extra);
  };
  const auto write = [&] {
    return coordinator != nullptr
               ? coordinator->CompactSlices(*table, slices, rewrite.transaction())
               : WriteSuccessors(rewrite, table, slices, options.resources);
  };
  ARROW_RETURN_NOT_OK(rewrite.Commit(
      slices, {.action = hudi::Action::kCompaction, .operation = "COMPACT", .plan = plan},
      {.compacted = true}, write));
  return rewrite.summary();
}

Status WriteCompacted(hudi::Transaction& transaction, const std::shared_ptr<const Snapshot>& table,
                      const std::vector<hudi::FileSlice>& slices, const Layouts& forced,
                      const RewriteOptions& options) {
  Slices inputs;
  for (const hudi::FileSlice& slice : slices) inputs.push_back(&slice);
  Rewrite rewrite(table, forced, options);
  rewrite.Join(transaction);
  return WriteSuccessors(rewrite, table, inputs, options.resources);
}

Result<bool> LacksPins(const Snapshot& table, const hudi::FileSlice& slice, const Layouts& forced) {
  const auto is_pinned = [](const auto& entry) { return IsPinned(entry.second); };
  if (!slice.base_file || std::ranges::none_of(forced, is_pinned)) return false;
  ARROW_ASSIGN_OR_RAISE(const auto schema, ShreddedSchemaOf(table, *slice.base_file));
  return !HasPins(*schema, forced);
}

Result<bool> HasLayouts(const std::shared_ptr<const Snapshot>& table, const hudi::FileSlice& slice,
                        const Layouts& forced, const Resources& resources) {
  if (!slice.base_file) return false;
  ARROW_ASSIGN_OR_RAISE(const auto schema, ShreddedSchemaOf(*table, *slice.base_file));
  ARROW_ASSIGN_OR_RAISE(const Layouts layouts, LayoutsOfRewrite(table, slice, forced, resources));
  const auto wanted = ShreddedSchema(*table->schema, layouts);
  return std::ranges::all_of(table->schema->fields(), [&](const auto& field) {
    const auto stored = schema->GetFieldByName(field->name());
    return !ContainsVariant(*field) ||
           (stored != nullptr && SameColumns(*stored, *wanted->GetFieldByName(field->name())));
  });
}

}  // namespace varlake
