#include "varlake/hudi/avro_block.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/avro_schema.h"
#include "varlake/util/byte_buffer.h"

namespace varlake::hudi {
namespace {

using Kind = AvroType::Kind;

/// What a block may expand to. One null stands for every field beneath it, and may take no bytes.
constexpr int64_t kLeastRoom = int64_t{16} << 20;
constexpr int64_t kRoomPerByte = 1024;

/// Gathers the Arrow buffers of one field, and through its children of all beneath it.
class ColumnDecoder {
 public:
  /// `field` is what AvroToArrowStorage() made of `declared`. `room` is the memory left for the
  /// block. All must outlive the decoder.
  ColumnDecoder(const AvroType& declared, const arrow::Field& field, int64_t& room)
      : room_(room),
        type_(*declared.ValueType()),
        field_(field),
        branch_count_(declared.kind == Kind::kUnion ? declared.children.size() : 0),
        null_branch_(declared.NullBranch()),
        is_decimal_(field.type()->id() == arrow::Type::DECIMAL128),
        width_(field.type()->byte_width()),
        has_offsets_(width_ <= 0 && type_.kind != Kind::kBoolean && type_.kind != Kind::kRecord) {
    offsets_.AppendValue<int32_t>(0);
    const bool is_map = type_.kind == Kind::kMap;
    const arrow::FieldVector& fields =
        (is_map ? field.type()->field(0)->type() : field.type())->fields();
    static const AvroType kMapKey{.kind = Kind::kString};
    if (is_map) children_.emplace_back(kMapKey, *fields[0], room);
    for (const auto& child : type_.children) {
      children_.emplace_back(*child, *fields[children_.size()], room);
    }
  }

  void Read(AvroReader& in) {
    if (branch_count_ != 0 && std::cmp_equal(in.Index(branch_count_), null_branch_)) {
      AppendAbsent();
    } else if (room_ >= 0) {
      ReadValue(in);
      if (!EndRow(true)) in.Fail("a column of the block exceeds 2 GiB");
    }
    if (room_ < 0) in.Fail("the block expands beyond the limit for its size");
  }

  std::shared_ptr<arrow::ArrayData> Finish() {
    if (type_.kind == Kind::kNull) {
      return arrow::ArrayData::Make(field_.type(), length_, {nullptr}, length_);
    }
    arrow::BufferVector buffers = {null_count_ > 0 ? validity_.Finish() : nullptr};
    if (has_offsets_) buffers.push_back(offsets_.Finish());
    if (!arrow::is_nested(field_.type()->id())) buffers.push_back(values_.Finish());
    arrow::ArrayDataVector children;
    for (ColumnDecoder& child : children_) children.push_back(child.Finish());
    if (type_.kind == Kind::kMap) {
      children = {arrow::ArrayData::Make(field_.type()->field(0)->type(), children[0]->length,
                                         {nullptr}, children, 0)};
    }
    return arrow::ArrayData::Make(field_.type(), length_, buffers, children, null_count_);
  }

 private:
  void ReadValue(AvroReader& in) {
    switch (type_.kind) {
      case Kind::kBoolean:
        return AppendBit(in.Boolean(), values_);
      case Kind::kInt:
        return values_.AppendValue(in.Int());
      case Kind::kLong:
        return values_.AppendValue(in.Long());
      case Kind::kFloat:
      case Kind::kDouble:
        return values_.Append(in.Take(width_));
      case Kind::kString:
      case Kind::kBytes:
      case Kind::kFixed: {
        const auto bytes = type_.kind == Kind::kFixed ? in.Take(type_.fixed_size) : in.Bytes();
        return is_decimal_ ? values_.AppendValue(in.Unscaled(bytes)) : values_.Append(bytes);
      }
      case Kind::kEnum: {
        const size_t symbol = in.Index(type_.names.size());
        if (!in.ok()) return;
        room_ -= std::ssize(type_.names[symbol]);
        return values_.Append(type_.names[symbol]);
      }
      case Kind::kRecord:
        return ReadChildren(in);
      case Kind::kArray:
      case Kind::kMap:
        return in.ForEachItem([&] { ReadChildren(in); });
      default:
        return;
    }
  }

  void ReadChildren(AvroReader& in) {
    for (ColumnDecoder& child : children_) child.Read(in);
  }

  /// A null, or beneath a null record the zero value of a field that cannot be null.
  void AppendAbsent() {
    if (room_ < 0) return;
    if (type_.kind == Kind::kBoolean) AppendBit(false, values_);
    if (width_ > 0) values_.AppendZeros(width_);
    if (type_.kind == Kind::kRecord) {
      for (ColumnDecoder& child : children_) child.AppendAbsent();
    }
    EndRow(!field_.nullable());
  }

  void AppendBit(bool bit, ByteBuffer& bitmap) const {
    if (length_ % 8 == 0) bitmap.AppendByte(0);
    if (bit) bitmap.As<uint8_t>().back() |= 1U << (length_ % 8);
  }

  /// False if the row's end does not fit an offset.
  bool EndRow(bool is_valid) {
    AppendBit(is_valid, validity_);
    null_count_ += is_valid ? 0 : 1;
    ++length_;
    room_ -= std::max<int>(width_, sizeof(int32_t));
    if (!has_offsets_) return true;
    const int64_t end = children_.empty() ? std::ssize(values_) : children_[0].length_;
    offsets_.AppendValue(static_cast<int32_t>(end));
    return end <= std::numeric_limits<int32_t>::max();
  }

  int64_t& room_;
  const AvroType& type_;
  const arrow::Field& field_;
  size_t branch_count_;
  int null_branch_;
  bool is_decimal_;
  int width_;
  bool has_offsets_;

  int64_t length_ = 0;
  int64_t null_count_ = 0;
  ByteBuffer validity_;
  ByteBuffer offsets_;
  ByteBuffer values_;
  std::vector<ColumnDecoder> children_;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> DecodeAvroBlock(std::string_view content,
                                                            std::string_view schema_json) {
  ARROW_ASSIGN_OR_RAISE(const auto record, ParseAvroSchema(schema_json));
  ARROW_ASSIGN_OR_RAISE(const auto schema, AvroToArrowStorage(*record));
  const arrow::Field row("row", arrow::struct_(schema->fields()), false);
  int64_t room = kLeastRoom + kRoomPerByte * std::ssize(content);
  ColumnDecoder rows(*record, row, room);

  ByteReader in(content);
  const auto version = in.BigEndian<int32_t>();
  const auto row_count = in.BigEndian<uint32_t>();
  ARROW_RETURN_NOT_OK(in.status());
  if (version < 1 || version > 3) return Status::NotImplemented("Avro block version ", version);
  for (uint32_t i = 0; i < row_count; ++i) {
    AvroReader datum(in.Take(in.BigEndian<int32_t>()));
    rows.Read(datum);
    ARROW_RETURN_NOT_OK(WithContext(in.ok() ? datum.Finish() : in.status(), "record ", i));
  }
  ARROW_RETURN_NOT_OK(in.Finish());

  auto batch = arrow::RecordBatch::Make(schema, row_count, rows.Finish()->child_data);
  // Finds text that is not UTF-8, and decimals beyond their precision.
  ARROW_RETURN_NOT_OK(batch->ValidateFull());
  return batch;
}

}  // namespace varlake::hudi
