#include "varlake/expr/answer_memo.h"

#include <arrow/array.h>

#include <algorithm>
#include <utility>

namespace varlake::expr {
namespace {

/// Fewer values are quick to test again.
constexpr int64_t kFewestValues = 64;
constexpr size_t kMostEntries = 64;

}  // namespace

bool AnswerMemo::Entry::IsOf(const arrow::ArrayData& values) const {
  // By owner, which unlike an address is not given out again while a weak pointer remains.
  const auto same = [](const auto& left, const auto& right) {
    return !left.owner_before(right) && !right.owner_before(left);
  };
  return offset == values.offset && answers->length() == values.length &&
         std::ranges::equal(buffers, values.buffers, same) && type->Equals(values.type);
}

std::shared_ptr<arrow::Array> AnswerMemo::Find(const arrow::ArrayData& values) {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& e) { return e.IsOf(values); });
  return entry != entries_.end() ? entry->answers : nullptr;
}

void AnswerMemo::Add(const arrow::ArrayData& values, std::shared_ptr<arrow::Array> answers) {
  const bool is_flat =
      values.buffers.size() >= 2 && values.child_data.empty() && !values.dictionary;
  if (values.length < kFewestValues || !is_flat) return;
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [](const Entry& entry) { return entry.buffers[1].expired(); });
  if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
  entries_.push_back({values.type,
                      values.offset,
                      {values.buffers.begin(), values.buffers.end()},
                      std::move(answers)});
}

}  // namespace varlake::expr
