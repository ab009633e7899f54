#include "varlake/table/row_keys.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "varlake/hudi/meta_columns.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/ordering.h"

namespace varlake {
namespace {

Status VisitBatches(const arrow::FieldVector& fields, const RowGroup& rows,
                    const std::function<Status(const RowKeys&, int64_t)>& visit) {
  std::vector<ColumnUse> uses;
  for (const auto& field : fields) uses.push_back({.column = {field->name()}});
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        rows.Read(uses, std::min<int64_t>(rows.BatchRows(uses), 16'384)));
  for (int64_t first = 0; first < rows.num_rows();) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
    const auto all = RowSelection::All(batch->num_rows(), rows.first_row() + first);
    arrow::ArrayVector columns;
    for (const auto& field : fields) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                            Conform(batch->GetColumnByName(field->name()), *field, all, {}));
    }
    RowKeys keys{.keys = std::static_pointer_cast<arrow::StringArray>(columns.back())};
    if (keys.keys->null_count() != 0) {
      return Status::NotImplemented("rows without a ", hudi::kRecordKeyColumn,
                                    " (hoodie.populate.meta.fields=false) cannot be merged");
    }
    columns.pop_back();
    ARROW_ASSIGN_OR_RAISE(keys.ordering, EncodeOrdering(columns, batch->num_rows()));
    ARROW_RETURN_NOT_OK(visit(keys, first));
    first += batch->num_rows();
  }
  return Status::OK();
}

}  // namespace

Result<arrow::FieldVector> OrderingFields(const Snapshot& table) {
  arrow::FieldVector fields;
  if (table.config().merge_mode == hudi::MergeMode::kCommitTime) return fields;
  for (const std::string& name : table.config().ordering_fields) {
    fields.push_back(table.schema->GetFieldByName(name));
    if (fields.back() == nullptr) {
      return Status::NotImplemented("the ordering field ", Quoted(name),
                                    " is not a top-level column");
    }
  }
  return fields;
}

Status VisitRowKeys(const Snapshot& table, const RowGroup& rows,
                    const std::function<Status(const RowKeys&, int64_t)>& visit) {
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, OrderingFields(table));
  fields.push_back(arrow::field(std::string(hudi::kRecordKeyColumn), arrow::utf8()));
  return WithContext(VisitBatches(fields, rows, visit), rows.file_name());
}

}  // namespace varlake
