#include "varlake/parquet/leaf_picker.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "varlake/shredding/shred_column.h"

namespace varlake {
namespace {

constexpr int32_t kWindow = 2048;

// An output takes runs of values with their ascending rows, and makes an array of them.

template <typename Stored>
class FixedOutput {
 public:
  void Reset(int64_t rows) {
    validity_.Reset(rows);
    values_.AppendZeros(std::is_same_v<Stored, bool> ? (rows + 7) / 8 : rows * sizeof(Stored));
  }

  template <typename Physical>
  void Add(std::span<const int32_t> rows, const Physical* values) {
    validity_.Set(rows);
    auto* out = reinterpret_cast<uint8_t*>(values_.data());
    for (size_t i = 0; i < rows.size(); ++i) {
      if constexpr (std::is_same_v<Stored, bool>) {
        arrow::bit_util::SetBitTo(out, rows[i], values[i]);
      } else {
        Store(out + rows[i] * sizeof(Stored), static_cast<Stored>(values[i]));
      }
    }
  }

  Result<std::shared_ptr<arrow::ArrayData>> Finish(std::shared_ptr<arrow::DataType> type) {
    return validity_.Finish(std::move(type), {values_.Finish()});
  }

 private:
  SparseValidity validity_;
  ByteBuffer values_;
};

class BytesOutput {
 public:
  void Reset(int64_t rows) {
    column_.Reset(rows);
    column_.bytes().Reserve(last_size_ + last_size_ / 16);
  }

  void Add(std::span<const int32_t> rows, const parquet::ByteArray* values) {
    for (size_t i = 0; i < rows.size(); ++i)
      column_.Open(rows[i]).Append(std::string_view(values[i]));
  }

  Result<std::shared_ptr<arrow::ArrayData>> Finish(std::shared_ptr<arrow::DataType> type) {
    last_size_ = column_.bytes().size();
    return column_.Finish(std::move(type));
  }

 private:
  SparseBinary column_;
  size_t last_size_ = 0;
};

template <typename Physical, typename Output>
class TypedPicker : public LeafPicker {
 public:
  TypedPicker(std::shared_ptr<parquet::ColumnReader> column, std::shared_ptr<arrow::DataType> type,
              std::span<const uint32_t> indices)
      : column_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(column))),
        type_(std::move(type)),
        defined_(column_->descr()->max_definition_level()),
        in_lists_(!indices.empty()) {
    std::ranges::copy(indices, wanted_.begin());
  }

  Result<Picked> Next(int64_t rows) override {
    output_.Reset(rows);
    reached_.Reset(in_lists_ ? rows : 0);
    rows_ = static_cast<int32_t>(rows);
    started_ = 0;
    // Under lists, only the start of the next row shows that one has ended.
    while (in_lists_ || started_ < rows_) {
      if (entry_ == entries_ && !Refill()) break;
      if (!in_lists_) {
        PickFlat();
      } else if (started_ == 0 && repetition_[entry_] != 0) {
        return Status::Invalid("a column begins in the middle of a row");
      } else if (!PickInLists()) {
        break;
      }
    }
    if (started_ != rows_) return Status::Invalid("a column has fewer rows than the footer says");
    ARROW_ASSIGN_OR_RAISE(auto values, output_.Finish(type_));
    return Picked{std::move(values), reached_.FinishBitmap()};
  }

 private:
  bool Refill() {
    int64_t values = 0;
    entries_ = static_cast<int32_t>(column_->ReadBatch(
        kWindow, definition_.data(), repetition_.data(), values_.data(), &values));
    values_left_ = static_cast<int32_t>(values);
    entry_ = value_ = 0;
    // Some of Arrow's decoders give fewer values than asked for without a word.
    if (std::count(definition_.begin(), definition_.begin() + entries_, defined_) != values) {
      throw parquet::ParquetException("a page has fewer values than its levels say");
    }
    return entries_ != 0;
  }

  void PickFlat() {
    const int32_t count = std::min(entries_ - entry_, rows_ - started_);
    int32_t picked = 0;
    if (values_left_ == entries_ - entry_) {
      picked = count;
      std::iota(picked_rows_.begin(), picked_rows_.begin() + count, started_);
    } else if (values_left_ != 0) {
      const int32_t first_row = started_;
      const int16_t* definition = &definition_[entry_];
      for (int32_t i = 0; i < count; ++i) {
        picked_rows_[picked] = first_row + i;
        picked += static_cast<int32_t>(definition[i] == defined_);
      }
    }
    output_.Add(std::span(picked_rows_).first(picked), values_.data() + value_);
    entry_ += count;
    started_ += count;
    value_ += picked;
    values_left_ -= picked;
  }

  /// How many entries from `first`, up to `most`, begin a row and fall short of the leaf's parent.
  /// Most do in a sparse column, so they are taken four to a word.
  int32_t CountBareRows(int32_t first, int32_t most) const {
    constexpr uint64_t kLanes = 0x0001000100010001;
    const uint64_t carry_if_reached = kLanes * (0x8000 - (defined_ - 1));
    int32_t count = 0;
    for (; count + 4 <= most; count += 4) {
      const uint64_t others =
          Load<uint64_t>(&repetition_[first + count]) |
          ((Load<uint64_t>(&definition_[first + count]) + carry_if_reached) & kLanes << 15);
      if (others != 0) return count + std::countr_zero(others) / 16;
    }
    return count;
  }

  /// False once the batch is full.
  bool PickInLists() {
    // Picked values move to the front of those not yet used.
    auto* const picked_values = values_.data() + value_;
    int32_t picked = 0;
    int32_t entry = entry_;
    int32_t started = started_;
    const int16_t parent_level = defined_ - 1;
    const int32_t entries = entries_;
    const int32_t rows = rows_;
    for (; entry < entries; ++entry) {
      if (const int32_t bare = CountBareRows(entry, std::min(entries - entry - 1, rows - started));
          bare != 0) {
        entry += bare;
        started += bare;
        position_ = {};
      }
      if (const int16_t depth = repetition_[entry]; depth == 0) {
        if (started == rows) break;
        ++started;
        position_ = {};
      } else {
        ++position_[depth - 1];
        std::fill(position_.begin() + depth, position_.end(), 0);
      }
      if (definition_[entry] < parent_level) continue;
      const bool has_value = definition_[entry] == defined_;
      if (position_ == wanted_) {
        reached_.Set(started - 1);
        if (has_value) {
          picked_rows_[picked] = started - 1;
          picked_values[picked++] = values_[value_];
        }
      }
      value_ += static_cast<int32_t>(has_value);
    }
    output_.Add(std::span(picked_rows_).first(picked), picked_values);
    entry_ = entry;
    started_ = started;
    return entry_ == entries_;
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> column_;
  std::shared_ptr<arrow::DataType> type_;
  const int16_t defined_;
  const bool in_lists_;
  std::array<uint32_t, kMostLists> wanted_{};
  std::array<uint32_t, kMostLists> position_{};

  /// A window of the current page, and how much of it is used.
  std::array<int16_t, kWindow> definition_{};
  std::array<int16_t, kWindow> repetition_{};
  std::array<typename Physical::c_type, kWindow> values_{};
  int32_t entries_ = 0;
  int32_t entry_ = 0;
  int32_t value_ = 0;
  int32_t values_left_ = 0;

  /// The batch, and how many of its rows have begun.
  int32_t rows_ = 0;
  int32_t started_ = 0;
  std::array<int32_t, kWindow + 1> picked_rows_{};
  Output output_;
  SparseValidity reached_;
};

using Factory = std::unique_ptr<LeafPicker> (*)(std::shared_ptr<parquet::ColumnReader>,
                                                std::shared_ptr<arrow::DataType>,
                                                std::span<const uint32_t>);

template <typename Physical, typename Output>
Factory FactoryIf(int physical_type) {
  if (physical_type != Physical::type_num) return nullptr;
  return [](std::shared_ptr<parquet::ColumnReader> column, std::shared_ptr<arrow::DataType> type,
            std::span<const uint32_t> indices) -> std::unique_ptr<LeafPicker> {
    return std::make_unique<TypedPicker<Physical, Output>>(std::move(column), std::move(type),
                                                           indices);
  };
}

Factory FindFactory(const arrow::DataType& type, int physical) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return FactoryIf<parquet::BooleanType, FixedOutput<bool>>(physical);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return FactoryIf<parquet::Int32Type, FixedOutput<int32_t>>(physical);
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      return FactoryIf<parquet::Int64Type, FixedOutput<int64_t>>(physical);
    case arrow::Type::DECIMAL128:
      return FactoryIf<parquet::Int64Type, FixedOutput<Int128>>(physical);
    case arrow::Type::DOUBLE:
      return FactoryIf<parquet::DoubleType, FixedOutput<double>>(physical);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return FactoryIf<parquet::ByteArrayType, BytesOutput>(physical);
    default:
      return nullptr;
  }
}

}  // namespace

bool LeafPicker::Supports(const arrow::DataType& type, int physical_type) {
  return FindFactory(type, physical_type) != nullptr;
}

std::unique_ptr<LeafPicker> LeafPicker::Make(std::shared_ptr<parquet::ColumnReader> column,
                                             std::shared_ptr<arrow::DataType> type,
                                             std::span<const uint32_t> indices) {
  const Factory factory = FindFactory(*type, column->type());
  return factory(std::move(column), std::move(type), indices);
}

}  // namespace varlake
