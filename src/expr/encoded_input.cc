#include "varlake/expr/encoded_input.h"

#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <utility>
#include <vector>

#include "varlake/encoding/flat.h"
#include "varlake/expr/followed_path.h"
#include "varlake/lazy_encodings.h"

namespace varlake::expr {
namespace {

bool Repeats(const LazyArray& values) {
  using enum LazyArray::Encoding;
  const LazyArray::Encoding encoding = values.encoding();
  // Each chunk has its own encoding.
  return encoding == kConstant || encoding == kSparse || encoding == kRunEnd ||
         encoding == kDictionary || encoding == kRle || encoding == kChunked;
}

/// Null unless a flat array repeats its values by its very form.
LazyArrayPtr AsRepetitive(const ArrayPtr& flat) {
  if (flat->null_count() == flat->length()) {
    return lazy::Constant(flat->type(), arrow::MakeNullScalar(arrow::null()), flat->length())
        .ValueOr(nullptr);
  }
  if (flat->type_id() != arrow::Type::DICTIONARY) return nullptr;
  return lazy::FromArrow(flat).ValueOr(nullptr);
}

/// Null unless a path's typed column says all there is to say of it.
ArrayPtr OnlyTyped(const FollowedPath& followed, const ColumnUse& use) {
  const auto& group = static_cast<const arrow::StructArray&>(*followed.group);
  const ArrayPtr typed = group.GetFieldByName("typed_value");
  // Where a list's element is there but has no value, it is not missing but Variant null.
  const bool only_typed = followed.steps == use.path.size() && typed != nullptr &&
                          group.num_fields() == 1 && typed->null_count() == group.null_count();
  return only_typed ? typed : nullptr;
}

LazyArrayPtr RepetitivePath(const FollowedPath& followed, const ColumnUse& use) {
  const arrow::Array& group = *followed.group;
  if (group.null_count() == group.length()) {
    return lazy::Constant(arrow::boolean(), arrow::MakeNullScalar(arrow::null()), group.length())
        .ValueOr(nullptr);
  }
  const ArrayPtr typed = OnlyTyped(followed, use);
  return typed != nullptr ? AsRepetitive(typed) : nullptr;
}

}  // namespace

const EncodedColumn* FindEncoded(const Input& input, const ColumnUse& use) {
  const EncodedColumn* whole = nullptr;
  for (const EncodedColumn& column : input.encoded) {
    if (column.use == use) return &column;
    if (column.use.path.empty() && column.use.column[0] == use.column[0]) whole = &column;
  }
  return whole;
}

std::optional<EncodedColumn> FindRepetitive(const Input& input, const ColumnUse& use) {
  EncodedColumn found{.use = use};
  if (const EncodedColumn* encoded = FindEncoded(input, use)) {
    found = *encoded;
  } else if (const auto followed = FollowedPath::Find(input.stored, use); followed.group) {
    found.values = RepetitivePath(followed, use);
  } else if (const ArrayPtr column = input.stored.GetColumnByName(use.column[0])) {
    found = {{.column = {use.column[0]}}, AsRepetitive(column)};
  }
  if (found.values == nullptr || !Repeats(*found.values)) return std::nullopt;
  return found;
}

std::shared_ptr<arrow::DictionaryArray> FindDictionary(const arrow::RecordBatch& stored,
                                                       const ColumnUse& use) {
  ArrayPtr values;
  if (const auto followed = FollowedPath::Find(stored, use); followed.group) {
    values = OnlyTyped(followed, use);
  } else if (use.path.empty() && use.column.size() == 1) {
    values = stored.GetColumnByName(use.column[0]);
  }
  if (values == nullptr || values->type_id() != arrow::Type::DICTIONARY) return nullptr;
  return std::static_pointer_cast<arrow::DictionaryArray>(values);
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchOf(const ColumnUse& use, const ArrayPtr& values) {
  if (use.path.empty()) {
    return arrow::RecordBatch::Make(arrow::schema({arrow::field(use.column[0], values->type())}),
                                    values->length(), {values});
  }
  ARROW_ASSIGN_OR_RAISE(auto present, lazy::ValidityOf(*values));
  const FollowedPath followed{
      .group = std::make_shared<arrow::StructArray>(
          arrow::struct_({arrow::field("typed_value", values->type())}), values->length(),
          arrow::ArrayVector{values}, std::move(present), values->null_count()),
      .steps = use.path.size()};
  return arrow::RecordBatch::Make(arrow::schema({followed.FieldFor(use)}), values->length(),
                                  {followed.group});
}

Result<ArrayPtr> SelectedRows(const LazyArray& values, const RowSelection& rows) {
  if (rows.is_all()) return values.Flatten();
  std::vector<int64_t> wanted(rows.size());
  for (int64_t i = 0; i < rows.size(); ++i) wanted[i] = rows[i];
  return values.Take(wanted);
}

}  // namespace varlake::expr
