#include "varlake/hudi/avro_encoder.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>

#include "varlake/util/binary_column.h"

namespace varlake::hudi {

using Kind = AvroType::Kind;
using ArrayPtr = std::shared_ptr<arrow::Array>;

class AvroRowEncoder::Column {
 public:
  /// `array` is null for a column that is absent.
  static Result<Column> Make(const AvroType& declared, const ArrayPtr& array, std::string name) {
    Column column;
    column.name_ = std::move(name);
    column.type_ = declared.ValueType();
    if (column.type_ == nullptr) return Status::NotImplemented("a union of several types");
    column.is_union_ = declared.kind == Kind::kUnion;
    column.null_branch_ = declared.NullBranch();
    if (array == nullptr || column.type_->kind == Kind::kNull) return column;
    column.array_ = array;
    if (!column.HasDeclaredType()) {
      return Status::TypeError(Quoted(column.name_), " is ", *array->type(),
                               ", unlike its Avro type");
    }
    ARROW_RETURN_NOT_OK(column.Bind());
    return column;
  }

  Status Encode(int64_t row, AvroWriter& out) const {
    if (array_ == nullptr || array_->IsNull(row)) {
      if (null_branch_ >= 0) out.Long(null_branch_);
      if (null_branch_ >= 0 || type_->kind == Kind::kNull) return Status::OK();
      return Status::Invalid(Quoted(name_), " is required, but is null");
    }
    if (is_union_) out.Long(null_branch_ == 0 ? 1 : 0);
    return EncodeValue(row, out);
  }

 private:
  bool HasDeclaredType() const {
    const arrow::DataType& type = *array_->type();
    switch (type_->kind) {
      case Kind::kBoolean:
        return type.id() == arrow::Type::BOOL;
      case Kind::kInt:
      case Kind::kFloat:
        return arrow::is_primitive(type.id()) && type.byte_width() == sizeof(int32_t);
      case Kind::kLong:
      case Kind::kDouble:
        return arrow::is_primitive(type.id()) && type.byte_width() == sizeof(int64_t);
      case Kind::kRecord:
        return type.id() == arrow::Type::STRUCT;
      case Kind::kArray:
        return type.id() == arrow::Type::LIST;
      case Kind::kMap:
        return type.id() == arrow::Type::MAP;
      default:
        return type_->logical_type == "decimal" ? type.id() == arrow::Type::DECIMAL128
                                                : BinaryColumn::Supports(type);
    }
  }

  Status Bind() {
    static const AvroType kMapKey{.kind = Kind::kString};
    if (type_->kind == Kind::kRecord) {
      const auto& record = static_cast<const arrow::StructArray&>(*array_);
      for (size_t i = 0; i < type_->names.size(); ++i) {
        const std::string& name = type_->names[i];
        ARROW_RETURN_NOT_OK(AddChild(*type_->children[i], record.GetFieldByName(name), name));
      }
    } else if (type_->kind == Kind::kArray) {
      return AddChild(*type_->children[0], lists().values(), name_);
    } else if (type_->kind == Kind::kMap) {
      const auto& entries = static_cast<const arrow::StructArray&>(*lists().values());
      ARROW_RETURN_NOT_OK(AddChild(kMapKey, entries.field(0), name_));
      return AddChild(*type_->children[0], entries.field(1), name_);
    } else if (type_->logical_type != "decimal" && BinaryColumn::Supports(*array_->type())) {
      ARROW_ASSIGN_OR_RAISE(bytes_, BinaryColumn::Make(array_));
    }
    return Status::OK();
  }

  Status AddChild(const AvroType& declared, const ArrayPtr& array, const std::string& name) {
    ARROW_ASSIGN_OR_RAISE(Column child, Make(declared, array, name));
    children_.push_back(std::move(child));
    return Status::OK();
  }

  const arrow::ListArray& lists() const { return static_cast<const arrow::ListArray&>(*array_); }

  template <typename T>
  T ValueAt(int64_t row) const {
    const arrow::ArrayData& data = *array_->data();
    return Load<T>(data.buffers[1]->data() + (data.offset + row) * sizeof(T));
  }

  Status EncodeValue(int64_t row, AvroWriter& out) const {
    switch (type_->kind) {
      case Kind::kBoolean:
        out.Boolean(static_cast<const arrow::BooleanArray&>(*array_).Value(row));
        break;
      case Kind::kInt:
        out.Long(ValueAt<int32_t>(row));
        break;
      case Kind::kLong:
        out.Long(ValueAt<int64_t>(row));
        break;
      case Kind::kFloat:
        out.Raw(BytesOf(ValueAt<float>(row)));
        break;
      case Kind::kDouble:
        out.Raw(BytesOf(ValueAt<double>(row)));
        break;
      case Kind::kRecord:
        return EncodeChildren(row, out);
      case Kind::kArray:
      case Kind::kMap:
        return EncodeItems(row, out);
      default:
        if (bytes_) return EncodeBytes((*bytes_)[row], out);
        EncodeDecimal(ValueAt<Int128>(row), out);
    }
    return Status::OK();
  }

  Status EncodeChildren(int64_t row, AvroWriter& out) const {
    for (const Column& child : children_) ARROW_RETURN_NOT_OK(child.Encode(row, out));
    return Status::OK();
  }

  Status EncodeItems(int64_t row, AvroWriter& out) const {
    const int64_t first = lists().value_offset(row);
    const int64_t count = lists().value_length(row);
    if (count != 0) out.Long(count);
    for (int64_t item = first; item < first + count; ++item) {
      ARROW_RETURN_NOT_OK(EncodeChildren(item, out));
    }
    out.Long(0);
    return Status::OK();
  }

  Status EncodeBytes(std::string_view bytes, AvroWriter& out) const {
    if (type_->kind == Kind::kEnum) {
      const auto symbol = std::ranges::find(type_->names, bytes);
      if (symbol == type_->names.end()) {
        return Status::Invalid(Quoted(bytes), " is not a symbol of the enum ", Quoted(name_));
      }
      out.Long(symbol - type_->names.begin());
    } else if (type_->kind == Kind::kFixed) {
      out.Raw(bytes);
    } else {
      out.Bytes(bytes);
    }
    return Status::OK();
  }

  /// Big-endian two's complement.
  void EncodeDecimal(Int128 unscaled, AvroWriter& out) const {
    const int64_t size = type_->kind == Kind::kFixed ? type_->fixed_size : sizeof(Int128);
    if (type_->kind != Kind::kFixed) out.Long(size);
    for (int64_t byte = size - 1; byte >= 0; --byte) {
      out.Raw(BytesOf(static_cast<uint8_t>(unscaled >> std::min<int64_t>(byte * 8, 127))));
    }
  }

  std::string name_;
  const AvroType* type_ = nullptr;
  bool is_union_ = false;
  int null_branch_ = -1;
  ArrayPtr array_;
  std::optional<BinaryColumn> bytes_;
  std::vector<Column> children_;
};

Result<AvroRowEncoder> AvroRowEncoder::Make(const AvroType& record,
                                            const arrow::RecordBatch& rows) {
  const auto records = std::make_shared<arrow::StructArray>(arrow::struct_(rows.schema()->fields()),
                                                            rows.num_rows(), rows.columns());
  ARROW_ASSIGN_OR_RAISE(Column root, Column::Make(record, records, ""));
  AvroRowEncoder encoder;
  encoder.root_ = std::make_shared<const Column>(std::move(root));
  return encoder;
}

Status AvroRowEncoder::Encode(int64_t row, AvroWriter& out) const {
  return root_->Encode(row, out);
}

}  // namespace varlake::hudi
