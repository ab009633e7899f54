#include "varlake/shredding/unshred.h"

#include <arrow/array.h>

#include "varlake/shredding/rebuilder.h"
#include "varlake/shredding/stored_column.h"
#include "varlake/shredding/unshredded_builder.h"

namespace varlake {
namespace {

/// A row of a column without typed_value. As in Spark, its value is not parsed.
Result<Rebuilder::Encoded> ResidualRow(const StoredColumn& column, int64_t row,
                                       const UnshredOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view metadata, column.Metadata(row));
  if (column.root.residual.Has(row)) return Rebuilder::Encoded{metadata, column.root.residual[row]};
  ARROW_RETURN_NOT_OK(WithContext(CheckMissingValue(options), "$"));
  return Rebuilder::Encoded{metadata, kNullValue};
}

/// Gives `take` each selected row as `read` finds it, and a NULL row as no bytes.
template <typename Read, typename Take>
Status ForEachRow(const StoredColumn& column, const RowSelection& rows, const RowNamer& name_row,
                  Read read, Take take) {
  for (int64_t i = 0; i < rows.size(); ++i) {
    const int64_t row = rows[i];
    if (!column.root.validity[row]) {
      take({});
      continue;
    }
    const Result<Rebuilder::Encoded> encoded = read(row);
    if (!encoded.ok()) return WithContext(encoded.status(), name_row(row));
    const Result<VariantMetadata> metadata = VariantMetadata::Make(encoded->metadata);
    if (!metadata.ok()) return WithContext(metadata.status(), name_row(row));
    take(*encoded);
  }
  return Status::OK();
}

template <typename Read>
Result<std::shared_ptr<arrow::Array>> CopyRows(const StoredColumn& column, const RowSelection& rows,
                                               const RowNamer& name_row, Read read) {
  UnshreddedBuilder builder(rows.size());
  ARROW_RETURN_NOT_OK(ForEachRow(column, rows, name_row, read, [&](Rebuilder::Encoded row) {
    builder.Append(row.metadata, row.value);
  }));
  ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(*column.array, rows));
  return builder.Finish(std::move(validity));
}

bool IsPlainBinary(const OptionalBytes& column) {
  return column.array() != nullptr && column.array()->type_id() == arrow::Type::BINARY;
}

/// The children of a result are declared not null, also beneath a NULL row.
std::shared_ptr<arrow::Array> WithoutValidity(const OptionalBytes& column) {
  auto data = column.array()->data()->Copy();
  data->buffers[0] = nullptr;
  data->null_count = 0;
  return arrow::MakeArray(data);
}

Result<std::shared_ptr<arrow::Array>> UnshredResiduals(const StoredColumn& column,
                                                       const RowSelection& rows,
                                                       const UnshredOptions& options,
                                                       const RowNamer& name_row) {
  bool any_missing = false;
  const auto read = [&](int64_t row) {
    any_missing |= !column.root.residual.Has(row);
    return ResidualRow(column, row, options);
  };
  if (rows.is_all() && IsPlainBinary(column.metadata) && IsPlainBinary(column.root.residual)) {
    ARROW_RETURN_NOT_OK(ForEachRow(column, rows, name_row, read, [](Rebuilder::Encoded) {}));
    // A missing value reads as Variant null, a byte that the stored buffers do not have.
    if (!any_missing) {
      ARROW_ASSIGN_OR_RAISE(auto validity, SelectedValidity(*column.array, rows));
      return MakeUnshredded(WithoutValidity(column.metadata), WithoutValidity(column.root.residual),
                            std::move(validity));
    }
  }
  return CopyRows(column, rows, name_row, read);
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> UnshredRows(const std::shared_ptr<arrow::Array>& stored,
                                                  const RowSelection& rows,
                                                  const UnshredOptions& options) {
  return UnshredRows(stored, rows, options,
                     [&](int64_t row) { return "row " + std::to_string(rows.first_row() + row); });
}

Result<std::shared_ptr<arrow::Array>> UnshredRows(const std::shared_ptr<arrow::Array>& stored,
                                                  const RowSelection& rows,
                                                  const UnshredOptions& options,
                                                  const RowNamer& name_row) {
  ARROW_ASSIGN_OR_RAISE(const StoredColumn column, StoredColumn::Make(stored));
  if (column.metadata.array() == nullptr) {
    return InvalidSchema("a Variant has no metadata column");
  }
  if (column.root.typed == nullptr) return UnshredResiduals(column, rows, options, name_row);

  ARROW_ASSIGN_OR_RAISE(RebuildPlan plan, RebuildPlan::Make(column.root, {}));
  Rebuilder rebuilder(std::move(plan), options);
  return CopyRows(column, rows, name_row, [&](int64_t row) -> Result<Rebuilder::Encoded> {
    ARROW_ASSIGN_OR_RAISE(const std::string_view metadata, column.Metadata(row));
    return rebuilder.Rebuild(metadata, row);
  });
}

}  // namespace varlake
