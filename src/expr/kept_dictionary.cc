#include "varlake/expr/kept_dictionary.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "varlake/expr/encoded_input.h"

namespace varlake {
namespace {

using expr::ArrayPtr;

/// A consumer pays for each entry in each batch, and finds flat text faster than scattered entries.
bool IsSmall(int64_t entries, int64_t rows) { return entries <= std::max<int64_t>(256, rows / 8); }

class KeptDictionary final : public Expression {
 public:
  KeptDictionary(ExpressionPtr text, ColumnUse use)
      : text_(std::move(text)), use_(std::move(use)) {}

  const std::shared_ptr<arrow::Field>& field() const override { return text_->field(); }
  void CollectUses(std::vector<ColumnUse>& uses) const override { text_->CollectUses(uses); }

  Result<ArrayPtr> Evaluate(const arrow::RecordBatch& stored, const RowSelection& rows,
                            const UnshredOptions& options,
                            std::span<const EncodedColumn> encoded) const override {
    const auto coded = expr::FindDictionary(stored, use_);
    const ArrayPtr entries = coded != nullptr && IsSmall(coded->dictionary()->length(), rows.size())
                                 ? EntriesFor(*coded, options)
                                 : nullptr;
    if (entries == nullptr) return text_->Evaluate(stored, rows, options, encoded);
    ARROW_ASSIGN_OR_RAISE(ArrayPtr codes, rows.Take(coded->indices()));
    return std::make_shared<arrow::DictionaryArray>(
        arrow::dictionary(arrow::int32(), arrow::utf8()), std::move(codes), entries);
  }

 private:
  /// Null unless the stored codes serve as they are. An error may be that of an unused entry.
  ArrayPtr EntriesFor(const arrow::DictionaryArray& coded, const UnshredOptions& options) const {
    const auto evaluate = [&](const ArrayPtr& values) -> Result<ArrayPtr> {
      ARROW_ASSIGN_OR_RAISE(const auto batch, expr::BatchOf(use_, values));
      return text_->Evaluate(*batch, RowSelection::All(values->length()), options);
    };
    if (coded.indices()->type_id() != arrow::Type::INT32) return nullptr;
    if (coded.null_count() != 0) {
      const auto of_null = arrow::MakeArrayOfNull(coded.dictionary()->type(), 1).Map(evaluate);
      if (!of_null.ok() || (*of_null)->IsValid(0)) return nullptr;
    }
    const Result<ArrayPtr> entries = evaluate(coded.dictionary());
    return entries.ok() && (*entries)->null_count() == 0 ? *entries : nullptr;
  }

  ExpressionPtr text_;
  ColumnUse use_;
};

}  // namespace

ExpressionPtr KeepingDictionaries(ExpressionPtr expression) {
  std::vector<ColumnUse> uses;
  expression->CollectUses(uses);
  if (uses.size() != 1 || expression->field()->type()->id() != arrow::Type::STRING) {
    return expression;
  }
  return std::make_shared<KeptDictionary>(std::move(expression), std::move(uses[0]));
}

}  // namespace varlake
