#include "varlake/parquet/int96.h"

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/schema.h>

#include "varlake/parquet/schema_node.h"

namespace varlake {
namespace {

using DataPtr = std::shared_ptr<arrow::ArrayData>;

std::shared_ptr<arrow::DataType> WithFields(const arrow::DataType& group,
                                            const arrow::FieldVector& fields) {
  if (group.id() == arrow::Type::LARGE_LIST) return arrow::large_list(fields[0]);
  if (group.id() != arrow::Type::FIXED_SIZE_LIST) return WithChildFields(group, fields);
  return arrow::fixed_size_list(fields[0],
                                static_cast<const arrow::FixedSizeListType&>(group).list_size());
}

/// Meets the leaves of a batch in the order of the file.
class Retyper {
 public:
  Retyper(const parquet::SchemaDescriptor& schema, const std::set<int>& leaves)
      : schema_(schema), leaf_(leaves.begin()), end_(leaves.end()) {}

  /// Gives whether any has changed.
  bool Retype(arrow::ArrayDataVector& members, arrow::FieldVector& fields) {
    bool changed = false;
    for (size_t i = 0; i < members.size(); ++i) {
      DataPtr retyped = Retype(*members[i]);
      if (retyped == nullptr) continue;
      fields[i] = fields[i]->WithType(retyped->type);
      members[i] = std::move(retyped);
      changed = true;
    }
    return changed;
  }

 private:
  /// Null if it stays as it is.
  DataPtr Retype(const arrow::ArrayData& data) {
    const arrow::DataType& type =
        data.type->id() == arrow::Type::EXTENSION
            ? *static_cast<const arrow::ExtensionType&>(*data.type).storage_type()
            : *data.type;
    DataPtr copy = data.Copy();
    if (data.child_data.empty()) {
      if (leaf_ == end_) return nullptr;
      const bool is_int96 = schema_.Column(*leaf_++)->physical_type() == parquet::Type::INT96;
      copy->type = Int96Type();
      return is_int96 && type.id() == arrow::Type::TIMESTAMP ? copy : nullptr;
    }
    arrow::FieldVector fields = type.fields();
    if (!Retype(copy->child_data, fields)) return nullptr;
    copy->type = WithFields(type, fields);
    return copy;
  }

  const parquet::SchemaDescriptor& schema_;
  std::set<int>::const_iterator leaf_;
  std::set<int>::const_iterator end_;
};

}  // namespace

std::shared_ptr<arrow::DataType> Int96Type() {
  return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
}

std::shared_ptr<arrow::RecordBatch> WithInt96Type(const arrow::RecordBatch& batch,
                                                  const parquet::SchemaDescriptor& schema,
                                                  const std::set<int>& leaves) {
  arrow::ArrayDataVector columns = batch.column_data();
  arrow::FieldVector fields = batch.schema()->fields();
  Retyper(schema, leaves).Retype(columns, fields);
  return arrow::RecordBatch::Make(arrow::schema(fields), batch.num_rows(), std::move(columns));
}

}  // namespace varlake
