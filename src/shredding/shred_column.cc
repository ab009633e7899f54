#include "varlake/shredding/shred_column.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <limits>
#include <optional>

namespace varlake {
namespace {

using ArrayDataResult = Result<std::shared_ptr<arrow::ArrayData>>;

struct ScalarJob {
  const std::shared_ptr<arrow::DataType>& type;
  std::span<const ShredItem> items;
  int64_t length;
  SparseBinary& residual;

  /// `store(item)` puts the item into the typed column, or says that it does not fit.
  template <typename StoreItem>
  void Distribute(StoreItem store) const {
    for (const ShredItem& item : items) {
      if (!store(item)) residual.Open(item.slot).Append(item.value.bytes());
    }
  }

  /// `fit(value)` gives an optional<T>.
  template <typename T, typename Fit>
  ArrayDataResult FixedWidth(Fit fit) const {
    SparseValidity validity;
    validity.Reset(length);
    ByteBuffer values;
    values.AppendZeros(length * sizeof(T));
    Distribute([&](const ShredItem& item) {
      const std::optional<T> value = fit(item.value);
      if (!value) return false;
      Store(values.data() + item.slot * sizeof(T), *value);
      validity.Set(item.slot);
      return true;
    });
    return validity.Finish(type, {values.Finish()});
  }

  /// For a type whose payload is what the column stores.
  template <typename T>
  ArrayDataResult Payloads(VariantType wanted) const {
    return FixedWidth<T>([wanted](VariantValue value) {
      return value.type() == wanted ? std::optional(Load<T>(&value.bytes()[1])) : std::nullopt;
    });
  }

  template <typename T>
  ArrayDataResult Integers() const {
    return FixedWidth<T>([](VariantValue value) -> std::optional<T> {
      if (!IsInteger(value.type()) || !std::in_range<T>(value.AsInt())) return std::nullopt;
      return static_cast<T>(value.AsInt());
    });
  }

  ArrayDataResult Decimals() const {
    const auto& decimal_type = static_cast<const arrow::DecimalType&>(*type);
    const int precision = decimal_type.precision();
    const int scale = decimal_type.scale();
    return FixedWidth<Int128>([=](VariantValue value) -> std::optional<Int128> {
      if (!IsDecimal(value.type())) return std::nullopt;
      const Decimal decimal = value.AsDecimal();
      const int added = scale - decimal.scale;
      if (added >= 0) {
        if (!FitsDigits(decimal.unscaled, precision - added)) return std::nullopt;
        return decimal.unscaled * kPowersOfTen[added];
      }
      const Int128 shortened = decimal.unscaled / kPowersOfTen[-added];
      const bool exact = shortened * kPowersOfTen[-added] == decimal.unscaled;
      return exact && FitsDigits(shortened, precision) ? std::optional(shortened) : std::nullopt;
    });
  }

  ArrayDataResult Booleans() const {
    SparseValidity validity;
    validity.Reset(length);
    ByteBuffer bits;
    bits.AppendZeros((length + 7) / 8);
    Distribute([&](const ShredItem& item) {
      if (!IsBoolean(item.value.type())) return false;
      const unsigned bit = item.value.type() == VariantType::kTrue ? 1 : 0;
      bits.As<uint8_t>()[item.slot >> 3] |= bit << (item.slot & 7);
      validity.Set(item.slot);
      return true;
    });
    return validity.Finish(type, {bits.Finish()});
  }

  ArrayDataResult Bytes(VariantType wanted) const {
    size_t most_bytes = 0;
    for (const ShredItem& item : items) most_bytes += item.value.bytes().size();
    SparseBinary column;
    column.Reset(length);
    column.bytes().Reserve(most_bytes);
    Distribute([&](const ShredItem& item) {
      if (item.value.type() != wanted) return false;
      column.Open(item.slot).Append(item.value.AsBytes());
      return true;
    });
    return column.Finish(type);
  }
};

}  // namespace

void SparseValidity::Set(std::span<const int32_t> slots) {
  if (slots.empty() || slots.back() - slots.front() >= std::ssize(slots)) {
    for (const int32_t slot : slots) Set(slot);
    return;
  }
  arrow::bit_util::SetBitsTo(bits_.As<uint8_t>().data(), slots.front(), std::ssize(slots), true);
  valid_ += std::ssize(slots);
}

std::shared_ptr<arrow::ArrayData> SparseValidity::Finish(std::shared_ptr<arrow::DataType> type,
                                                         arrow::BufferVector buffers) {
  buffers.insert(buffers.begin(), FinishBitmap());
  return arrow::ArrayData::Make(std::move(type), length_, std::move(buffers), length_ - valid_);
}

ArrayDataResult SparseBinary::Finish(std::shared_ptr<arrow::DataType> type) {
  const size_t size = bytes_.size();
  if (size > std::numeric_limits<int32_t>::max()) {
    return Status::CapacityError("one shredded column exceeds 2 GiB; shred fewer rows at once");
  }
  return validity_.Finish(std::move(type), {offsets_.Finish(size), bytes_.Finish()});
}

ArrayDataResult ShredScalars(const std::shared_ptr<arrow::DataType>& type,
                             std::span<const ShredItem> items, int64_t length,
                             SparseBinary& residual) {
  const ScalarJob job{.type = type, .items = items, .length = length, .residual = residual};
  switch (type->id()) {
    case arrow::Type::BOOL:
      return job.Booleans();
    case arrow::Type::INT8:
      return job.Integers<int8_t>();
    case arrow::Type::INT16:
      return job.Integers<int16_t>();
    case arrow::Type::INT32:
      return job.Integers<int32_t>();
    case arrow::Type::INT64:
      return job.Integers<int64_t>();
    case arrow::Type::FLOAT:
      return job.Payloads<float>(VariantType::kFloat);
    case arrow::Type::DOUBLE:
      return job.Payloads<double>(VariantType::kDouble);
    case arrow::Type::DECIMAL128:
      return job.Decimals();
    case arrow::Type::DATE32:
      return job.Payloads<int32_t>(VariantType::kDate);
    case arrow::Type::TIMESTAMP:
      return job.Payloads<int64_t>(
          static_cast<const arrow::TimestampType&>(*type).timezone().empty()
              ? VariantType::kTimestampNtz
              : VariantType::kTimestamp);
    case arrow::Type::STRING:
      return job.Bytes(VariantType::kString);
    case arrow::Type::BINARY:
      return job.Bytes(VariantType::kBinary);
    default:
      return Status::NotImplemented("a Variant cannot be shredded as ", *type);
  }
}

}  // namespace varlake
