#include "varlake/hudi/delete_block.h"

#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include "varlake/hudi/avro_binary.h"

namespace varlake::hudi {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

constexpr int32_t kAvroVersion = 3;
constexpr int kDecimalPrecision = 30;
constexpr int kDecimalScale = 15;

/// The branches of the ordering value's union. Each wraps one value in a record, which adds no
/// byte.
enum Branch : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kDate,
  kDecimal,
  kTime,
  kTimestamp,
  kSeveral,  ///< Inside its own array, this branch is a date.
  kBranchCount,
};

ScalarPtr ReadValue(size_t branch, AvroReader& in) {
  static const auto decimal = arrow::decimal128(kDecimalPrecision, kDecimalScale);
  static const auto time = arrow::time64(arrow::TimeUnit::MICRO);
  static const auto timestamp = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  switch (branch) {
    case kBoolean:
      return arrow::MakeScalar(in.Boolean());
    case kInt:
      return arrow::MakeScalar(in.Int());
    case kLong:
      return arrow::MakeScalar(in.Long());
    case kFloat:
      return arrow::MakeScalar(in.LittleEndian<float>());
    case kDouble:
      return arrow::MakeScalar(in.LittleEndian<double>());
    case kBytes:
      return std::make_shared<arrow::BinaryScalar>(std::string(in.Bytes()));
    case kString:
      return arrow::MakeScalar(std::string(in.Bytes()));
    case kDate:
    case kSeveral:
      return std::make_shared<arrow::Date32Scalar>(in.Int());
    case kDecimal: {
      const Int128 unscaled = in.Unscaled(in.Bytes());
      const arrow::Decimal128 value(static_cast<int64_t>(unscaled >> 64),
                                    static_cast<uint64_t>(unscaled));
      return std::make_shared<arrow::Decimal128Scalar>(value, decimal);
    }
    case kTime:
      return std::make_shared<arrow::Time64Scalar>(in.Long(), time);
    case kTimestamp:
      return std::make_shared<arrow::TimestampScalar>(in.Long(), timestamp);
    default:
      return std::make_shared<arrow::NullScalar>();
  }
}

bool IsIntZero(const arrow::Scalar& value) {
  return value.type->id() == arrow::Type::INT32 &&
         static_cast<const arrow::Int32Scalar&>(value).value == 0;
}

Result<ScalarPtr> ReadOrdering(AvroReader& in) {
  const size_t branch = in.Index(kBranchCount);
  if (branch == kNull) return nullptr;
  if (branch != kSeveral) {
    ScalarPtr value = ReadValue(branch, in);
    return IsIntZero(*value) ? nullptr : value;
  }
  if (in.Index(2) == 0) return nullptr;
  arrow::ScalarVector values;
  std::vector<std::string> names;
  in.ForEachItem([&] {
    names.push_back(std::to_string(values.size()));
    values.push_back(ReadValue(in.Index(kBranchCount), in));
  });
  return arrow::StructScalar::Make(std::move(values), std::move(names));
}

template <typename Scalar>
auto ValueOf(const arrow::Scalar& scalar) {
  return static_cast<const Scalar&>(scalar).value;
}

Status WriteInteger(Branch branch, int64_t value, AvroWriter& out) {
  out.Long(branch);
  out.Long(value);
  return Status::OK();
}

Status WriteDecimal(const arrow::Scalar& scalar, AvroWriter& out) {
  const int scale = static_cast<const arrow::DecimalType&>(*scalar.type).scale();
  const auto value = ValueOf<arrow::Decimal128Scalar>(scalar).Rescale(scale, kDecimalScale);
  if (!value.ok() || !value->FitsInPrecision(kDecimalPrecision)) {
    return Status::Invalid("the ordering value ", scalar.ToString(),
                           " does not fit the decimal(30, 15) of a delete block");
  }
  std::string bytes;
  AppendBigEndian(value->high_bits(), bytes);
  AppendBigEndian(value->low_bits(), bytes);
  out.Long(kDecimal);
  out.Bytes(bytes);
  return Status::OK();
}

Status WriteValue(const arrow::Scalar& value, AvroWriter& out) {
  if (!value.is_valid) {
    out.Long(kNull);
    return Status::OK();
  }
  const arrow::Type::type id = value.type->id();
  switch (id) {
    case arrow::Type::INT32:
      return WriteInteger(kInt, ValueOf<arrow::Int32Scalar>(value), out);
    case arrow::Type::INT64:
      return WriteInteger(kLong, ValueOf<arrow::Int64Scalar>(value), out);
    case arrow::Type::DATE32:
      return WriteInteger(kDate, ValueOf<arrow::Date32Scalar>(value), out);
    case arrow::Type::DECIMAL128:
      return WriteDecimal(value, out);
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP: {
      const bool is_time = id == arrow::Type::TIME64;
      const auto unit = is_time ? static_cast<const arrow::TimeType&>(*value.type).unit()
                                : static_cast<const arrow::TimestampType&>(*value.type).unit();
      if (unit != arrow::TimeUnit::MICRO) break;
      return is_time ? WriteInteger(kTime, ValueOf<arrow::Time64Scalar>(value), out)
                     : WriteInteger(kTimestamp, ValueOf<arrow::TimestampScalar>(value), out);
    }
    case arrow::Type::BOOL:
      out.Long(kBoolean);
      out.Boolean(ValueOf<arrow::BooleanScalar>(value));
      return Status::OK();
    case arrow::Type::FLOAT:
      out.Long(kFloat);
      out.Raw(BytesOf(ValueOf<arrow::FloatScalar>(value)));
      return Status::OK();
    case arrow::Type::DOUBLE:
      out.Long(kDouble);
      out.Raw(BytesOf(ValueOf<arrow::DoubleScalar>(value)));
      return Status::OK();
    case arrow::Type::BINARY:
    case arrow::Type::STRING:
      out.Long(id == arrow::Type::STRING ? kString : kBytes);
      out.Bytes(static_cast<const arrow::BaseBinaryScalar&>(value).view());
      return Status::OK();
    default:
      break;
  }
  return Status::NotImplemented("a delete block cannot hold an ordering value of type ",
                                value.type->ToString());
}

Status WriteOrdering(const ScalarPtr& ordering, AvroWriter& out) {
  if (ordering == nullptr || !ordering->is_valid) return WriteInteger(kInt, 0, out);
  if (ordering->type->id() != arrow::Type::STRUCT) return WriteValue(*ordering, out);
  out.Long(kSeveral);
  out.Long(1);  // The array is present.
  return out.Items(static_cast<const arrow::StructScalar&>(*ordering).value,
                   [&](const ScalarPtr& value) { return WriteValue(*value, out); });
}

}  // namespace

Result<std::vector<DeletedKey>> DecodeDeletes(std::string_view content) {
  ByteReader block(content);
  const auto version = block.BigEndian<int32_t>();
  AvroReader in(block.Take(block.BigEndian<int32_t>()));
  ARROW_RETURN_NOT_OK(block.Finish());
  if (version != kAvroVersion) {
    return Status::NotImplemented("delete block version ", version,
                                  " is not supported; compact the table with Java Hudi first");
  }
  std::vector<DeletedKey> deletes;
  Status status;
  in.ForEachItem([&] {
    if (in.Index(2) == 0) return in.Fail("a delete has no record key");
    DeletedKey& entry = deletes.emplace_back(DeletedKey{.key = std::string(in.Bytes())});
    if (in.Index(2) == 1) in.Bytes();  // The partition, which is the file's.
    status &= ReadOrdering(in).Value(&entry.ordering);
  });
  ARROW_RETURN_NOT_OK(in.Finish() & status);
  return deletes;
}

Result<std::string> EncodeDeletes(std::span<const DeletedKey> deletes, std::string_view partition) {
  AvroWriter out;
  ARROW_RETURN_NOT_OK(out.Items(deletes, [&](const DeletedKey& entry) {
    for (const std::string_view text : {std::string_view(entry.key), partition}) {
      out.Long(1);  // Not null.
      out.Bytes(text);
    }
    return WriteOrdering(entry.ordering, out);
  }));
  const std::string datum = out.Finish();
  if (!std::in_range<int32_t>(datum.size())) {
    return Status::CapacityError("a delete block cannot exceed 2 GiB");
  }
  std::string content;
  AppendBigEndian(kAvroVersion, content);
  AppendBigEndian(static_cast<int32_t>(datum.size()), content);
  return content + datum;
}

}  // namespace varlake::hudi
