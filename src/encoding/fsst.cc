#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/text.h"

namespace varlake::lazy {
namespace {

constexpr uint8_t kEscape = 255;
constexpr int64_t kLongestSymbol = 8;

Status WrongLength() {
  return Status::Invalid("FSST codes do not decode to the length that is declared for their row");
}

class SymbolTable {
 public:
  /// Stands for the position after an escape, where no row may end.
  static constexpr uint32_t kInsideEscape = UINT32_MAX;

  static Result<std::shared_ptr<const SymbolTable>> Make(const arrow::Buffer& symbols,
                                                         const arrow::Buffer& lengths) {
    if (lengths.size() > kEscape || symbols.size() != lengths.size() * kLongestSymbol) {
      return Status::Invalid("an FSST table has ", symbols.size(), " bytes of symbols and ",
                             lengths.size(), " lengths");
    }
    auto table = std::make_shared<SymbolTable>();
    table->count_ = lengths.size();
    for (int code = 0; code < table->count_; ++code) {
      const int length = lengths.data()[code];
      if (length == 0 || length > kLongestSymbol) {
        return Status::Invalid("an FSST symbol has a length of ", length);
      }
      table->symbols_[code] = Load<uint64_t>(symbols.data() + code * kLongestSymbol);
      table->lengths_[code] = length;
    }
    return table;
  }

  /// Decodes the codes of many rows as one run, which spares a missed branch for each row, and
  /// notes in `positions` where the output stood before each code and after the last. Fails soon
  /// after passing `end`, and writes less than kSlack beyond.
  Status Decode(std::span<const uint8_t> codes, uint8_t* out, uint32_t position, uint32_t end,
                uint32_t* positions) const {
    using Eight [[gnu::vector_size(8)]] = uint8_t;
    const uint8_t count = count_;
    const auto emit = [&](size_t i, uint8_t code) {
      positions[i] = position;
      Store(out + position, symbols_[code]);
      position += lengths_[code];
    };
    for (size_t i = 0; i < codes.size();) {
      if (position > end) return WrongLength();
      if (codes.size() - i >= 8) {
        // Eight at once. If one is not a symbol, those after it are done again.
        const auto eight = Load<uint64_t>(&codes[i]);
        const auto others = std::bit_cast<uint64_t>(std::bit_cast<Eight>(eight) >= count);
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; ++j) emit(i + j, eight >> 8 * j);
        if (others == 0) {
          i += 8;
          continue;
        }
        i += std::countr_zero(others) / 8;
        position = positions[i];
      } else if (codes[i] < count) {
        emit(i, codes[i]);
        ++i;
        continue;
      }
      if (codes[i] != kEscape || i + 1 == codes.size()) return BadCode(codes[i]);
      positions[i] = position;
      positions[i + 1] = kInsideEscape;
      out[position++] = codes[i + 1];
      i += 2;
    }
    positions[codes.size()] = position;
    return Status::OK();
  }

  /// Reads each row's codes only up to the first that differs. Unlike coding the constant, that
  /// does not rely on the writer's choice among the ways to spell a text.
  Result<ArrayPtr> Compare(const arrow::LargeBinaryArray& rows, const TextProbe& probe) const {
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(rows));
    std::optional<uint8_t> bad_code;
    const auto test = [&, codes = rows.raw_data(), starts = rows.raw_value_offsets()](int64_t row) {
      size_t matched = 0;
      int order = 0;
      for (int64_t i = starts[row], end = starts[row + 1]; i < end && order == 0; ++i) {
        const uint8_t code = codes[i];
        if (code < count_) {
          order = probe.Order(symbols_[code], lengths_[code], matched);
        } else if (code == kEscape && ++i < end) {
          order = probe.Order(codes[i], 1, matched);
        } else if (IsSet(validity, row)) {
          bad_code = code;
        }
      }
      return probe.Answer(order, matched);
    };
    ARROW_ASSIGN_OR_RAISE(BufferPtr bits, MakeBits(rows.length(), test));
    if (bad_code) return BadCode(*bad_code);
    return MakeFlat(arrow::boolean(), rows.length(), std::move(validity), std::move(bits));
  }

 private:
  Status BadCode(uint8_t code) const {
    if (code == kEscape) return Status::Invalid("a row's FSST codes end with an escape");
    return Status::Invalid("FSST code ", int{code}, " is outside a table of ", int{count_});
  }

  std::array<uint64_t, 256> symbols_{};
  std::array<uint8_t, 256> lengths_{};
  uint8_t count_ = 0;
};

class FsstArray final : public LazyArray {
 public:
  /// `codes` are large binary, and NULL where the row is.
  FsstArray(const TypePtr& type, std::shared_ptr<const SymbolTable> table, LazyArrayPtr codes,
            LazyArrayPtr lengths)
      : LazyArray(Encoding::kFsst, type, codes->length()),
        table_(std::move(table)),
        codes_(std::move(codes)),
        lengths_(std::move(lengths)) {}

 private:
  /// Where each row ends once decoded, after a first 0. A NULL row is empty.
  static Result<BufferPtr> OffsetsOf(const arrow::LargeBinaryArray& codes,
                                     const Integers& lengths) {
    ARROW_ASSIGN_OR_RAISE(BufferPtr buffer, Allocate((codes.length() + 1) * sizeof(int64_t)));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr validity, ValidityOf(codes));
    const uint8_t* valid = validity != nullptr ? validity->data() : nullptr;
    auto* offsets = buffer->mutable_data_as<uint64_t>();
    uint64_t total = offsets[0] = 0;
    uint64_t all_bits = 0;
    for (size_t i = 0; i < lengths.values.size(); ++i) {
      const uint64_t length = lengths[i] * (valid == nullptr || arrow::bit_util::GetBit(valid, i));
      all_bits |= length;
      offsets[i + 1] = total += length;
    }
    if (all_bits > INT32_MAX ||
        std::cmp_greater(total, kLongestSymbol * codes.total_values_length())) {
      return WrongLength();
    }
    if (total > INT32_MAX) return Status::CapacityError("the rows decode to more than 2 GiB");
    return buffer;
  }

  Result<ArrayPtr> Decode(const arrow::Array& encoded, const arrow::Array& declared) const {
    // So that the positions stay in the nearest cache.
    constexpr int64_t kCodesAtOnce = 4096;
    const auto& codes = static_cast<const arrow::LargeBinaryArray&>(encoded);
    ARROW_ASSIGN_OR_RAISE(const Integers lengths, Integers::Of(declared));
    ARROW_ASSIGN_OR_RAISE(const BufferPtr offset_buffer, OffsetsOf(codes, lengths));
    const auto offsets = offset_buffer->span_as<int64_t>();
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, Allocate(offsets.back()));
    const std::span starts(codes.raw_value_offsets(), offsets.size());
    std::vector<uint32_t> positions;
    for (int64_t row = 0; row < codes.length();) {
      const int64_t first = starts[row];
      const int64_t end =
          std::lower_bound(starts.begin() + row + 1, starts.end() - 1, first + kCodesAtOnce) -
          starts.begin();
      const auto count = static_cast<size_t>(starts[end] - first);
      if (count >= positions.size()) positions.resize(count + 1);
      ARROW_RETURN_NOT_OK(table_->Decode({codes.raw_data() + first, count}, bytes->mutable_data(),
                                         offsets[row], offsets[end], positions.data()));
      int64_t mismatch = 0;
      for (; row < end; ++row) mismatch |= positions[starts[row + 1] - first] ^ offsets[row + 1];
      if (mismatch != 0) return WrongLength();
    }
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(codes));
    ARROW_RETURN_NOT_OK(CheckUtf8(*type(), offsets, bytes, validity));
    return MakeText(type(), offsets, bytes, std::move(validity));
  }

  /// Writers leave NULL rows without codes, but need not.
  Result<ArrayPtr> DecodeValid(const ArrayPtr& codes, const ArrayPtr& lengths) const {
    Result<ArrayPtr> rows = Decode(*codes, *lengths);
    if (rows.ok() || codes->null_count() == 0) return rows;
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr only_valid, InLayout(codes->type(), codes));
    return Decode(*only_valid, *lengths);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr codes, codes_->Flatten(offset, length));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr lengths, lengths_->Flatten(offset, length));
    return DecodeValid(codes, lengths);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr codes, codes_->Take(rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr lengths, lengths_->Take(rows));
    return DecodeValid(codes, lengths);
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes, FilterRows(*codes_, rows));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr lengths, FilterRows(*lengths_, rows));
    return std::make_shared<FsstArray>(type(), table_, std::move(codes), std::move(lengths));
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    const auto* comparison = function.target<CompareWith>();
    if (comparison == nullptr) return LazyArray::DoMap(type, function);
    return codes_->Map(
        type, [table = table_, probe = TextProbe(*comparison)](const ArrayPtr& codes) {
          return table->Compare(static_cast<const arrow::LargeBinaryArray&>(*codes), probe);
        });
  }

  Status DoReadLengths(int64_t offset, std::span<int64_t> out) const override {
    ARROW_RETURN_NOT_OK(codes_->ReadLengths(offset, out));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr declared, lengths_->Flatten(offset, std::ssize(out)));
    ARROW_ASSIGN_OR_RAISE(const Integers lengths, Integers::Of(*declared));
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      if (out[i] == kNullLength) continue;
      if (lengths[i] < out[i] / 2 || lengths[i] > out[i] * kLongestSymbol) return WrongLength();
      out[i] = lengths[i];
    }
    return Status::OK();
  }

  std::shared_ptr<const SymbolTable> table_;
  LazyArrayPtr codes_;
  LazyArrayPtr lengths_;
};

}  // namespace

Made Fsst(const TypePtr& type, FsstParts parts) {
  ARROW_RETURN_NOT_OK(CheckTextOrBytes(*type));
  ARROW_RETURN_NOT_OK(CheckIntegers(parts.lengths, "FSST lengths"));
  ARROW_ASSIGN_OR_RAISE(auto table,
                        SymbolTable::Make(*OrEmpty(parts.symbols), *OrEmpty(parts.symbol_lengths)));
  ARROW_ASSIGN_OR_RAISE(
      LazyArrayPtr codes,
      VarBinary(arrow::large_binary(), std::move(parts.code_offsets), std::move(parts.codes),
                std::move(parts.validity), parts.lengths->length()));
  return std::make_shared<FsstArray>(type, std::move(table), std::move(codes),
                                     std::move(parts.lengths));
}

}  // namespace varlake::lazy
