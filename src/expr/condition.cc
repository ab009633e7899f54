#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/bitmap_reader.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/simd.h"
#include "varlake/expr/encoded_input.h"
#include "varlake/expr/node.h"

// What all conditions share. Their kinds are in conditions.cc.

namespace varlake::expr {
namespace {

int64_t CountOf(std::span<const Truth> truths, Truth wanted) {
  return Vectorized([=] {
    uint32_t count = 0;
    for (const Truth truth : truths) count += truth == wanted;
    return count;
  });
}

Result<ArrayPtr> ToBooleans(const Truths& truths) {
  const int64_t rows = std::ssize(truths);
  const Truth* each = truths.data();
  ARROW_ASSIGN_OR_RAISE(auto bits,
                        lazy::MakeBits(rows, [=](int64_t i) { return each[i] == Truth::kTrue; }));
  lazy::BufferPtr validity;
  if (CountOf(truths, Truth::kNull) != 0) {
    ARROW_ASSIGN_OR_RAISE(validity,
                          lazy::MakeBits(rows, [=](int64_t i) { return each[i] != Truth::kNull; }));
  }
  return lazy::MakeFlat(arrow::boolean(), rows, std::move(validity), std::move(bits));
}

Truths ToTruths(const arrow::Array& booleans) {
  Truths truths(booleans.length(), Truth::kTrue);
  if (truths.empty()) return truths;
  const arrow::ArrayData& data = *booleans.data();
  OverwriteWhereClear(data.buffers[1]->data(), data.offset, Truth::kFalse, truths);
  if (data.MayHaveNulls()) {
    OverwriteWhereClear(data.buffers[0]->data(), data.offset, Truth::kNull, truths);
  }
  return truths;
}

RowSelection WhereTrue(const Truths& truths, const RowSelection& rows) {
  constexpr uint64_t kTrueInEachByte = 0x0101010101010101 * static_cast<uint8_t>(Truth::kTrue);
  const int64_t total = CountOf(truths, Truth::kTrue);
  if (total == rows.size()) return rows;
  std::vector<int32_t> kept(total + 1);
  for (int64_t start = 0, count = 0; count < total; start += 8) {
    const int64_t end = std::min(start + 8, rows.size());
    if (end - start == 8 && (Load<uint64_t>(&truths[start]) & kTrueInEachByte) == 0) continue;
    for (int64_t i = start; i < end; ++i) {
      kept[count] = static_cast<int32_t>(rows[i]);
      count += truths[i] == Truth::kTrue;
    }
  }
  kept.pop_back();
  return rows.Narrow(std::move(kept));
}

/// The same from booleans for all rows of the batch, without a branch for each.
Result<RowSelection> WhereTrue(const LazyArray& mask, const RowSelection& rows) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr booleans, mask.Flatten());
  ARROW_ASSIGN_OR_RAISE(const lazy::BufferPtr set, lazy::TrueBitsOf(*booleans));
  const uint8_t* bits = set->data();
  const int64_t total = arrow::internal::CountSetBits(bits, 0, mask.length());
  if (total == mask.length()) return rows;
  std::vector<int32_t> kept(std::min(total, rows.size()) + 1);
  int32_t* next = kept.data();
  if (!rows.is_all()) {
    for (int64_t i = 0, size = rows.size(); i < size; ++i) {
      const auto row = static_cast<uint32_t>(rows[i]);
      *next = static_cast<int32_t>(row);
      next += bits[row / 8] >> row % 8 & 1;
    }
  } else {
    arrow::internal::BitmapUInt64Reader words(bits, 0, mask.length());
    for (int32_t first = 0; first < mask.length(); first += 64) {
      uint64_t word = words.NextWord();
      for (; word != 0; word &= word - 1) *next++ = first + std::countr_zero(word);
    }
  }
  kept.resize(next - kept.data());
  return rows.Narrow(std::move(kept));
}

}  // namespace

Condition::Condition(std::vector<NodePtr> operands)
    : Node(arrow::field("", arrow::boolean()), std::move(operands)) {
  Node::CollectUses(uses_);
}

LazyArrayPtr Condition::OnEncoded(const Input& input) const {
  const auto column = uses_.size() == 1 ? FindRepetitive(input, uses_[0]) : std::nullopt;
  if (!column) return nullptr;
  const auto test = [this, use = column->use,
                     &options = input.options](const ArrayPtr& values) -> Result<ArrayPtr> {
    if (ArrayPtr known = memo_.Find(*values->data())) return known;
    ARROW_ASSIGN_OR_RAISE(const auto batch, BatchOf(use, values));
    const Input flat{*batch, RowSelection::All(values->length()), options};
    ARROW_ASSIGN_OR_RAISE(ArrayPtr answers, TestEachRow(flat).Map(ToBooleans));
    memo_.Add(*values->data(), answers);
    return answers;
  };
  return column->values->Map(arrow::boolean(), test).ValueOr(nullptr);
}

Result<Truths> Condition::Test(const Input& input) const {
  if (const LazyArrayPtr mask = OnEncoded(input)) {
    if (const auto booleans = SelectedRows(*mask, input.rows); booleans.ok()) {
      return ToTruths(**booleans);
    }
  }
  return TestEachRow(input);
}

Result<RowSelection> Condition::Select(const Input& input) const {
  // Looking up each selected row costs several times as much as passing over one.
  const bool is_dense = input.rows.size() >= input.stored.num_rows() / 4;
  if (const LazyArrayPtr mask = is_dense ? OnEncoded(input) : nullptr) {
    if (!input.rows.is_all() || mask->encoding() == LazyArray::Encoding::kDictionary) {
      if (auto rows = WhereTrue(*mask, input.rows); rows.ok()) return rows;
    } else if (const auto rows = mask->TrueRows(); rows.ok()) {
      return input.rows.Narrow({rows->begin(), rows->end()});
    }
  }
  ARROW_ASSIGN_OR_RAISE(const Truths truths, is_dense ? TestEachRow(input) : Test(input));
  return WhereTrue(truths, input.rows);
}

Result<ArrayPtr> Condition::Evaluate(const Input& input) const {
  return Test(input).Map(ToBooleans);
}

}  // namespace varlake::expr
