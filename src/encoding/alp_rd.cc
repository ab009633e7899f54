#include <bit>
#include <compare>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/comparison.h"
#include "varlake/encoding/patches.h"
#include "varlake/encoding/simd.h"
#include "varlake/encoding/wrappers.h"

// The bits of a float, cut in two. The left part comes from a small dictionary, or from a patch.

namespace varlake::lazy {
namespace {

/// What a left part alone says of a comparison.
enum Verdict : uint8_t { kFails, kPasses, kDependsOnRight };

/// The floats that share a left part have one sign, and are in the order of their right parts, with
/// any NaNs last. So if the first and the last compare alike, all do.
template <typename Float, typename Bits>
Verdict Judge(uint16_t left, int shift, const CompareWith& comparison) {
  const auto constant = Load<Float>(ValuesOf(*comparison.constant, sizeof(Float)));
  const Bits leading = Bits{left} << shift;
  const auto first = std::bit_cast<Float>(leading);
  const auto last = std::bit_cast<Float>(leading | ~(~Bits{0} << shift));
  if ((first <=> constant) != (last <=> constant)) return kDependsOnRight;
  return comparison.answers(first, constant) ? kPasses : kFails;
}

Result<ArrayPtr> JudgeEach(const arrow::Array& parts, int shift, const CompareWith& comparison) {
  const auto judge = comparison.constant->type_id() == arrow::Type::FLOAT ? Judge<float, uint32_t>
                                                                          : Judge<double, uint64_t>;
  ARROW_ASSIGN_OR_RAISE(BufferPtr verdicts, Allocate(parts.length()));
  const auto* left = parts.data()->GetValues<uint16_t>(1);
  for (int64_t i = 0; i < parts.length(); ++i) {
    verdicts->mutable_data()[i] = judge(left[i], shift, comparison);
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(parts));
  return MakeFlat(arrow::uint8(), parts.length(), std::move(validity), std::move(verdicts));
}

/// The answers of a comparison. Only rows whose left parts leave it open are decoded.
class LeftFirst final : public LazyArray {
 public:
  LeftFirst(LazyArrayPtr verdicts, LazyArrayPtr decoded_answers)
      : LazyArray(Encoding::kAlpRd, arrow::boolean(), verdicts->length()),
        verdicts_(std::move(verdicts)),
        decoded_answers_(std::move(decoded_answers)) {}

 private:
  template <typename RowAt>
  Result<ArrayPtr> Settle(const Result<ArrayPtr>& verdicts, RowAt row_at) const {
    ARROW_RETURN_NOT_OK(verdicts.status());
    ARROW_ASSIGN_OR_RAISE(ArrayPtr answers, IntegerRange({kPasses, kPasses})(*verdicts));
    ARROW_ASSIGN_OR_RAISE(ArrayPtr is_open,
                          IntegerRange({kDependsOnRight, kDependsOnRight})(*verdicts));
    ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> rows, Plain(std::move(is_open))->TrueRows());
    const std::vector<uint64_t> places(rows.begin(), rows.end());
    for (int64_t& row : rows) row = row_at(row);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr settled, decoded_answers_->Take(rows));
    return Overlay(std::move(answers), {places}, *settled);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Settle(verdicts_->Flatten(offset, length), [=](int64_t i) { return offset + i; });
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    return Settle(verdicts_->Take(rows), [=](int64_t i) { return rows[i]; });
  }

  LazyArrayPtr verdicts_;
  LazyArrayPtr decoded_answers_;
};

class AlpRdArray final : public LazyArray {
 public:
  /// `unpatched` and `patches` have the leading bits themselves, as uint16.
  AlpRdArray(const TypePtr& type, LazyArrayPtr unpatched, PatchIndex patches, LazyArrayPtr right,
             int shift)
      : LazyArray(Encoding::kAlpRd, type, right->length()),
        unpatched_(std::move(unpatched)),
        patches_(std::move(patches)),
        left_(WithPatches(unpatched_, patches_)),
        right_(std::move(right)),
        shift_(shift) {}

 private:
  template <typename Bits>
  void JoinBits(const uint16_t* left, arrow::ArrayData& right) const {
    Vectorized([left, shift = shift_, out = right.GetMutableValues<Bits>(1), count = right.length] {
      const Bits mask = ~(~Bits{0} << shift);
      for (int64_t i = 0; i < count; ++i) out[i] = Bits{left[i]} << shift | (out[i] & mask);
    });
  }

  Result<ArrayPtr> Combine(const Result<ArrayPtr>& left, Result<ArrayPtr> right) const {
    ARROW_RETURN_NOT_OK(left.status());
    ARROW_RETURN_NOT_OK(right.status());
    ARROW_ASSIGN_OR_RAISE(const DataPtr data, Writable(right.MoveValueUnsafe()));
    const auto* leading = (*left)->data()->GetValues<uint16_t>(1);
    if (type()->id() == arrow::Type::FLOAT) {
      JoinBits<uint32_t>(leading, *data);
    } else {
      JoinBits<uint64_t>(leading, *data);
    }
    ARROW_ASSIGN_OR_RAISE(BufferPtr validity, ValidityOf(**left));
    return MakeFlat(type(), data->length, std::move(validity), data->buffers[1]);
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Combine(left_->Flatten(offset, length), right_->Flatten(offset, length));
  }
  Result<ArrayPtr> DoTake(Rows rows) const override {
    return Combine(left_->Take(rows), right_->Take(rows));
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr decoded, LazyArray::DoMap(type, function));
    const auto* found = function.target<CompareWith>();
    if (found == nullptr) return decoded;
    const auto judge = [shift = shift_, comparison = *found](const ArrayPtr& parts) {
      return JudgeEach(*parts, shift, comparison);
    };
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr verdicts, unpatched_->Map(arrow::uint8(), judge));
    if (patches_.values() != nullptr) {
      ARROW_ASSIGN_OR_RAISE(LazyArrayPtr patched, patches_.values()->Map(arrow::uint8(), judge));
      verdicts = WithPatches(std::move(verdicts), patches_.WithValues(std::move(patched)));
    }
    return std::make_shared<LeftFirst>(std::move(verdicts), std::move(decoded));
  }

  LazyArrayPtr unpatched_;
  PatchIndex patches_;
  LazyArrayPtr left_;
  LazyArrayPtr right_;
  int shift_;
};

}  // namespace

Made AlpRd(LazyArrayPtr left, std::vector<uint16_t> dictionary, LazyArrayPtr right,
           int right_bit_width, const Patches& patches) {
  ARROW_RETURN_NOT_OK(CheckIntegers(left, "ALP-RD left parts"));
  ARROW_RETURN_NOT_OK(CheckLength(right, left->length(), "ALP-RD right parts"));
  const arrow::Type::type id = right->type()->id();
  if (id != arrow::Type::UINT32 && id != arrow::Type::UINT64) {
    return Status::TypeError("the ALP-RD right parts are ", *right->type(),
                             ", not uint32 or uint64");
  }
  const TypePtr type = id == arrow::Type::UINT32 ? arrow::float32() : arrow::float64();
  if (right_bit_width < 0 || right_bit_width >= type->bit_width()) {
    return Status::Invalid("a ", *type, " cannot have a right part of ", right_bit_width, " bits");
  }
  Patches exceptions = patches;
  if (patches.values != nullptr) {
    ARROW_ASSIGN_OR_RAISE(exceptions.values, As(arrow::uint16(), patches.values));
  }
  ARROW_ASSIGN_OR_RAISE(PatchIndex index,
                        PatchIndex::Make(arrow::uint16(), exceptions, left->length()));
  const int64_t count = std::ssize(dictionary);
  LazyArrayPtr entries = Plain(
      MakeFlat(arrow::uint16(), count, nullptr, arrow::Buffer::FromVector(std::move(dictionary))));
  left = Lookup(Encoding::kDictionary, std::move(left), std::move(entries));
  return std::make_shared<AlpRdArray>(type, std::move(left), std::move(index), std::move(right),
                                      right_bit_width);
}

}  // namespace varlake::lazy
