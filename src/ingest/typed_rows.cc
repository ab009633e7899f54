#include "varlake/ingest/typed_rows.h"

#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "varlake/expr/cell_encoder.h"
#include "varlake/ingest/value_tools.h"
#include "varlake/shredding/conform.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

using arrow::Type;
using FieldPtr = std::shared_ptr<arrow::Field>;

bool IsMetaColumn(const FieldPtr& field) {
  return field->name().starts_with("_hoodie_") && field->name() != "_hoodie_is_deleted";
}

/// With Variants marked as Varlake marks them, and unshredded. What holds none stays as it is.
FieldPtr WithPlainVariants(const FieldPtr& field) {
  if (CellTypeOf(*field) == CellType::kVariant) return VariantField(field->name());
  const arrow::DataType& type = *field->type();
  arrow::FieldVector children;
  for (const FieldPtr& child : type.fields()) children.push_back(WithPlainVariants(child));
  if (std::ranges::none_of(children,
                           [](const FieldPtr& child) { return ContainsVariant(*child); })) {
    return field;
  }
  if (type.id() == Type::STRUCT) return field->WithType(arrow::struct_(children));
  if (type.id() == Type::MAP) return field->WithType(std::make_shared<arrow::MapType>(children[0]));
  return field->WithType(arrow::list(children[0]));
}

std::shared_ptr<arrow::DataType> IntegerColumnType(const arrow::DataType& type) {
  if (type.id() == Type::UINT64) return arrow::decimal128(20, 0);
  const int bits = type.bit_width() + int{arrow::is_unsigned_integer(type.id())};
  if (bits <= 16) return bits <= 8 ? arrow::int8() : arrow::int16();
  return bits <= 32 ? arrow::int32() : arrow::int64();
}

/// The field in the types that a schema can declare. Where none fits, that is a Variant.
Result<FieldPtr> AsColumn(const FieldPtr& field) {
  const auto type = ValueTypeOf(field->type());
  const auto with = [&](std::shared_ptr<arrow::DataType> column_type) {
    return arrow::field(field->name(), std::move(column_type));
  };
  const CellType kind = CellTypeOf(*field);
  arrow::FieldVector children =
      kind == CellType::kMap ? type->field(0)->type()->fields() : type->fields();
  if (kind == CellType::kVariant) children.clear();
  for (FieldPtr& child : children) {
    ARROW_ASSIGN_OR_RAISE(child, AsColumn(child));
  }
  switch (kind) {
    case CellType::kNull:
    case CellType::kBoolean:
    case CellType::kDouble:
      return with(type);
    case CellType::kInteger:
      return with(IntegerColumnType(*type));
    case CellType::kDecimal: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return with(
          arrow::decimal128(std::max(decimal.precision(), decimal.scale()), decimal.scale()));
    }
    case CellType::kFloat:
      return with(arrow::float32());
    case CellType::kText:
    case CellType::kUuid:
      return with(arrow::utf8());
    case CellType::kBinary:
      return with(arrow::binary());
    case CellType::kDate:
      return with(arrow::date32());
    case CellType::kTime:
      return with(arrow::time64(arrow::TimeUnit::MICRO));
    case CellType::kTimestamp:
      return with(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
    case CellType::kTimestampNtz:
      return with(arrow::timestamp(arrow::TimeUnit::MICRO));
    case CellType::kStruct:
      return children.empty() ? VariantField(field->name()) : with(arrow::struct_(children));
    case CellType::kList:
      return with(arrow::list(children[0]->WithName("element")));
    case CellType::kMap:
      return with(arrow::map(arrow::utf8(), children[1]->WithName("value")));
    case CellType::kUnsupported:
      return Status::NotImplemented("the column ", Quoted(field->name()), " has the type ", *type,
                                    ", which is not supported; cast it, or leave it out");
    default:
      return VariantField(field->name());
  }
}

/// A column that has only ever been NULL could turn out to be anything.
FieldPtr WithoutNullTypes(const FieldPtr& field) {
  const arrow::DataType& type = *field->type();
  if (type.id() == Type::NA) return VariantField(field->name());
  if (IsVariant(*field) || type.num_fields() == 0) return field;
  arrow::FieldVector children;
  for (const FieldPtr& child : type.fields()) children.push_back(WithoutNullTypes(child));
  if (type.id() == Type::MAP) return field->WithType(std::make_shared<arrow::MapType>(children[0]));
  return field->WithType(type.id() == Type::STRUCT ? arrow::struct_(children)
                                                   : arrow::list(children[0]));
}

/// Whether a cast changes only how the values are laid out. Documents would sort a map's entries.
bool MeansTheSame(const FieldPtr& given, const FieldPtr& declared) {
  const CellType kind = CellTypeOf(*given);
  if (kind != CellTypeOf(*declared) || kind == CellType::kVariant || kind == CellType::kMap)
    return false;
  return std::ranges::equal(ValueTypeOf(given->type())->fields(), declared->type()->fields(),
                            [&](const FieldPtr& left, const FieldPtr& right) {
                              return (kind == CellType::kList || left->name() == right->name()) &&
                                     MeansTheSame(left, right);
                            });
}

/// In buffers of its own, since a slice would be stored with all of its parent.
Result<std::shared_ptr<arrow::Array>> CopyAs(const arrow::Array& column,
                                             const arrow::Field& declared) {
  ARROW_ASSIGN_OR_RAISE(const auto cast, arrow::compute::Cast(column, declared.type()));
  ARROW_ASSIGN_OR_RAISE(auto copy, arrow::Concatenate({cast}));
  ARROW_RETURN_NOT_OK(copy->ValidateFull());
  return copy;
}

}  // namespace

bool AreBareDocuments(const arrow::Schema& schema) {
  return schema.num_fields() == 1 && CellTypeOf(*schema.field(0)) == CellType::kVariant;
}

Result<std::string> ColumnsAsDdl(const std::vector<std::shared_ptr<arrow::Schema>>& schemas) {
  if (std::ranges::all_of(schemas, [](const auto& schema) { return AreBareDocuments(*schema); }))
    return "";
  std::vector<std::shared_ptr<arrow::Schema>> declarable;
  for (const auto& schema : schemas) {
    arrow::FieldVector columns;
    for (const FieldPtr& field : schema->fields()) {
      if (IsMetaColumn(field)) continue;
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), AsColumn(field));
    }
    declarable.push_back(arrow::schema(columns));
  }
  // Beyond 2^53 an integer would be rounded.
  arrow::Field::MergeOptions merging = arrow::Field::MergeOptions::Permissive();
  merging.promote_integer_to_float = merging.promote_decimal_to_float = false;
  ARROW_ASSIGN_OR_RAISE(const auto all, WithContext(arrow::UnifySchemas(declarable, merging),
                                                    "the input's columns need a --schema"));
  std::string ddl;
  for (const FieldPtr& column : all->fields()) {
    ddl += fmt::format("{}{} {}", ddl.empty() ? "" : ", ", QuoteNameIfNeeded(column->name()),
                       TypeToString(*WithoutNullTypes(column)));
  }
  return ddl;
}

std::shared_ptr<arrow::RecordBatch> ScannedDocuments(
    const arrow::RecordBatch& rows, const std::vector<std::string>& table_columns) {
  const auto is_known = [&](const FieldPtr& field) {
    return IsMetaColumn(field) || std::ranges::count(table_columns, field->name()) != 0;
  };
  if (!std::ranges::all_of(rows.schema()->fields(), is_known)) return nullptr;
  const auto data = rows.SelectColumns({rows.schema()->GetFieldIndex("data")}).ValueOr(nullptr);
  return data != nullptr && AreBareDocuments(*data->schema()) ? data : nullptr;
}

std::shared_ptr<arrow::RecordBatch> CopyAsColumns(const arrow::RecordBatch& rows,
                                                  const std::shared_ptr<arrow::Schema>& columns) {
  const auto fits = [&](const FieldPtr& declared) {
    const FieldPtr given = rows.schema()->GetFieldByName(declared->name());
    return given != nullptr && MeansTheSame(given, declared);
  };
  if (rows.num_columns() != columns->num_fields() ||
      !std::ranges::all_of(columns->fields(), fits)) {
    return nullptr;
  }
  arrow::ArrayVector copies;
  for (const FieldPtr& declared : columns->fields()) {
    // The way through documents will name the row that does not fit.
    copies.push_back(CopyAs(*rows.GetColumnByName(declared->name()), *declared).ValueOr(nullptr));
    if (copies.back() == nullptr) return nullptr;
  }
  return arrow::RecordBatch::Make(columns, rows.num_rows(), std::move(copies));
}

Status RowDocuments::Open(const arrow::RecordBatch& rows, int64_t first_row, bool may_be_bare) {
  columns_.clear();
  is_bare_ = may_be_bare && AreBareDocuments(*rows.schema());
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (IsMetaColumn(rows.schema()->field(i))) continue;
    const FieldPtr field = WithPlainVariants(rows.schema()->field(i));
    std::shared_ptr<arrow::Array> column = rows.column(i);
    if (ContainsVariant(*field)) {
      ARROW_ASSIGN_OR_RAISE(
          column, Conform(column, *field, RowSelection::All(rows.num_rows(), first_row), {}));
    }
    ARROW_ASSIGN_OR_RAISE(columns_.emplace_back(), Cells::Make(*field, std::move(column)));
  }
  return Status::OK();
}

Result<Variant> RowDocuments::At(int64_t row) {
  builder_.Reset();
  ARROW_RETURN_NOT_OK(is_bare_ ? Append(columns_[0], row, 0) : AppendFields(columns_, row, 0));
  return Built(builder_);
}

Status RowDocuments::AppendFields(const std::vector<Cells>& fields, int64_t row, int depth) {
  const VariantBuilder::Container object = builder_.BeginContainer();
  for (const Cells& field : fields) {
    const bool is_untyped = field.type() == CellType::kVariant || field.type() == CellType::kNull;
    if (is_untyped && field.IsNull(row)) continue;
    builder_.AddField(object, field.name());
    if (const Status status = Append(field, row, depth + 1); !status.ok()) [[unlikely]] {
      return WithContext(status, field.name());
    }
  }
  return builder_.EndObject(object);
}

Status RowDocuments::Append(const Cells& cells, int64_t row, int depth) {
  if (cells.IsNull(row)) return EncodeCell(builder_, cells, row, depth);
  if (cells.type() == CellType::kStruct) return AppendFields(cells.children(), row, depth);
  if (cells.type() == CellType::kTime && cells.unit() == 1 && cells.Integer(row) % 1000 != 0) {
    return Status::Invalid("a time is finer than microseconds");
  }
  if (cells.type() == CellType::kText && !IsValidUtf8(cells.Bytes(row))) {
    return Status::Invalid("the text is not valid UTF-8");
  }
  if (cells.type() != CellType::kList) return EncodeCell(builder_, cells, row, depth);
  const VariantBuilder::Container array = builder_.BeginContainer();
  for (auto [element, end] = cells.Entries(row); element < end; ++element) {
    builder_.AddElement(array);
    ARROW_RETURN_NOT_OK(Append(cells.children()[0], element, depth + 1));
  }
  builder_.EndArray(array);
  return Status::OK();
}

}  // namespace varlake
